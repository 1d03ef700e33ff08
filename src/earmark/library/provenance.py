"""What each file was like when it was predicted for, so that a prediction that no longer holds is not written.

A table has no room for that, and may be piped, copied or edited. So each batch of predictions leaves a file in the
user's cache folder, and a table's rows are traced to their batch by their own content.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import platformdirs

from earmark._util.digests import file_stat
from earmark._util.files import write_atomically
from earmark._util.text import folded, name_key, split_values
from earmark.corpus.cells import text_path
from earmark.corpus.listing import absolute
from earmark.library.predictions import Prediction
from earmark.metadata.embedded import Embedded, read_embedded

if TYPE_CHECKING:
    from earmark.audio.decode import Span

MAX_BYTES = 256 * 2**20  # of all batches; the oldest go first
_MIN_BATCH_BYTES = 2**16  # what a batch counts for at least, which limits their number
_LABEL_FIELDS = ("genre", "mood", "grouping", "comment")


class FileState(NamedTuple):
    """What a prediction was made from."""

    stat: Sequence[int]  # size, mtime and ctime, from before the file was read
    audio_key: str | None  # None if the audio was not used
    embedded: Embedded


class Origin(NamedTuple):
    """One file's line in a batch."""

    stat: list[int]
    audio_key: str | None
    labels: dict[str, list[str]] | None  # of the watched fields that have values; None after a read error
    rows: list[list[Any]]  # category, tag, probability
    span: Any
    watched: list[str]


def record_predictions(
    rows: Iterable[Sequence[Any]], files: Mapping[str, FileState], span: "Span", categories: Iterable[str]
) -> None:
    """Remember what the rows `path, category, tag, probability` were predicted from. May raise `OSError`.

    `files` has the rows' `path` cells as its keys, and `span` is that of the audio keys.
    """
    watched = sorted({*map(name_key, categories), *_LABEL_FIELDS})
    by_path: dict[str, list[Sequence[Any]]] = {}
    for row in rows:
        if row[0] in files:
            by_path.setdefault(row[0], []).append(row[1:4])
    if not by_path:
        return
    here, keys = str(Path.cwd()), _NameKeys()
    lines = [json.dumps([span, watched])]
    for path, own_rows in by_path.items():
        stat, audio_key, embedded = files[path]
        state = [
            list(map(int, stat)),
            audio_key,
            None if embedded.problem else _labels(embedded, watched, keys),
            own_rows,
        ]
        lines.append(f"{json.dumps(absolute(text_path(path), here))}\t{json.dumps(state, default=float)}")
    write_atomically(_folder() / f"{time.time_ns():020}-{os.getpid()}.tsv", "\n".join(lines).encode())
    total = 0
    for batch in _batches()[1:]:
        with suppress(FileNotFoundError):  # Another process may be pruning too.
            if (total := total + max(batch.stat().st_size, _MIN_BATCH_BYTES)) > MAX_BYTES:
                batch.unlink()


def find_origins(rows: Mapping[str, list[Prediction]]) -> dict[str, Origin]:
    """Return, by absolute path, the record of each file whose rows can be traced to a batch."""
    exact: dict[str, Origin] = {}
    neighbours: dict[str, Origin] = {}  # of rows that were traced, in the same batch
    alike: dict[str, Origin] = {}
    paths = {json.dumps(path): path for path in rows}
    for batch in _batches():
        if len(exact) == len(rows):
            break
        origins = {path: origin for path, origin in _read(batch, paths) if path not in exact}
        traced = {path: origin for path, origin in origins.items() if _has_probability(origin, rows[path])}
        exact |= traced
        neighbours = origins | neighbours if traced else neighbours
        alike = {path: origin for path, origin in origins.items() if _has_tag(origin, rows[path])} | alike
    return alike | neighbours | exact


def change_since(origin: Origin, path: Path, *, labels: bool = True) -> str:
    """Say what has changed in a file since its prediction, or nothing. Raises `Missing` if it cannot be read."""
    if list(file_stat(path)) == origin.stat:
        return ""
    if labels and origin.labels is not None and not (embedded := read_embedded(path)).problem:
        now = _labels(embedded, origin.watched, _NameKeys())
        for name in origin.watched:
            if _value_set(now.get(name, [])) != _value_set(origin.labels.get(name, [])):
                return f"its {name} has been edited since the prediction"
    if origin.audio_key:
        from earmark.audio.decode import audio_key  # here, as unchanged files need no FFmpeg

        if audio_key(path, origin.span) != origin.audio_key:
            return "its audio has changed since the prediction"
    return ""


class _NameKeys(dict[str, str]):
    """A library has few names of fields, and many songs."""

    def __missing__(self, name: str) -> str:
        self[name] = name_key(name)
        return self[name]


def _labels(embedded: Embedded, watched: list[str], keys: _NameKeys) -> dict[str, list[str]]:
    return {keys[name]: texts for name, texts in embedded.fields.items() if keys[name] in watched}


def _value_set(texts: list[str]) -> set[str]:
    return {folded(value) for text in texts for value in split_values(text)}


def _has_probability(origin: Origin, rows: list[Prediction]) -> bool:
    """Four decimals tell one prediction from another even if its tag was corrected. Fewer do so with the tag."""
    return any(
        row.probability is not None
        and probability is not None
        and abs(row.probability - probability) < 1e-7
        and (row.tag == tag or round(probability, 3) != probability)
        for row in rows
        for _, tag, probability in origin.rows
    )


def _has_tag(origin: Origin, rows: list[Prediction]) -> bool:
    """Say whether a row is the record's with its probability rounded or deleted."""
    return any(
        row.probability is None or any(round(probability, digits) == row.probability for digits in range(6))
        for row in rows
        for _, tag, probability in origin.rows
        if tag and probability is not None and row.tag == tag
    )


def _folder() -> Path:
    return platformdirs.user_cache_path("earmark", appauthor=False) / "predictions-v1"


def _batches() -> list[Path]:
    """Return the batches, newest first."""
    return sorted(_folder().glob("*.tsv"), key=lambda batch: batch.name, reverse=True)


def _read(batch: Path, paths: dict[str, str]) -> Iterator[tuple[str, Origin]]:
    with suppress(FileNotFoundError, ValueError), batch.open(encoding="ascii") as lines:
        span, watched = json.loads(lines.readline())
        for line in lines:
            key, _, state = line.partition("\t")
            if key in paths:
                stat, audio_key, labels, rows = json.loads(state)
                yield paths[key], Origin(stat, audio_key, labels, rows, span, watched)
