"""From a model's predictions to the rows of a table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark._util.text import name_key
from earmark._util.types import Mask
from earmark.corpus.tags import Labels, Tag
from earmark.learning.base import Prediction
from earmark.tagfiles.embedded import Embedded
from earmark.tagfiles.marks import REPLACEABLE

# The letter keeps a spreadsheet from seeing a number or a date.
_STATE = re.compile(r"s([0-9a-f]*)-([0-9a-f]*)(?:-([0-9a-f]+))?")


class PredictionRow(NamedTuple):
    """A row of the table. An empty tag says that the model gives the song none in that category."""

    path: str  # in the form of `path_text`
    category: str
    tag: str
    probability: float | None = None
    file_state: str = ""  # see `FileState`


class FileState(NamedTuple):
    """What a file was like when it was predicted for. It travels in the table, so any copy of a row can be checked."""

    audio: str  # the start of its fingerprint
    signature: str  # of its field that is named like the row's category
    table: str = ""  # in a results folder, which of the tables that were published there the row is from

    @classmethod
    def of(cls, fingerprint: str, signature: str) -> "FileState":
        return cls(fingerprint.rpartition(":")[2][:16], signature)

    @classmethod
    def parse(cls, text: str) -> "FileState | None":
        match = _STATE.fullmatch(text)
        return cls(match[1], match[2], match[3] or "") if match else None

    def __str__(self) -> str:
        return f"s{self.audio}-{self.signature}" + (self.table and f"-{self.table}")


@dataclass(frozen=True)
class FileStates:
    """The states of some songs' files."""

    fingerprints: list[str]
    signatures: dict[str, list[str]]  # by the `name_key` of a category, if any file has such a field

    @classmethod
    def of(cls, fingerprints: list[str], tags: Sequence[Embedded], categories: Iterable[str]) -> "FileStates":
        used = {name_key(name) for name in {name for each in tags for name in (*each.fields, *each.marks)}}
        keys = sorted(used.intersection(map(name_key, categories)))
        return cls(fingerprints, {key: [each.signature(key) for each in tags] for key in keys})

    def text(self, row: int, category: str) -> str:
        """Return a cell of the table, which is empty for a song without audio."""
        signatures, audio = self.signatures.get(name_key(category)), self.fingerprints[row]
        return str(FileState.of(audio, signatures[row] if signatures else "")) if audio else ""


def renamed(tags: Sequence[Tag | None], prediction: Prediction) -> tuple[Labels, Prediction]:
    """Give a prediction's columns new tags. One with None is dropped, and of those with one tag, the highest counts."""
    columns: dict[Tag, list[int]] = {}
    for column, tag in enumerate(tags):
        if tag:
            columns.setdefault(tag, []).append(column)
    firsts = [first for first, *_ in columns.values()]
    scores, decisions = prediction.scores[:, firsts], prediction.decisions[:, firsts]
    for column, merged in enumerate(columns.values()):
        if merged[1:]:
            scores[:, column], decisions[:, column] = (array[:, merged].max(axis=1) for array in prediction)
    return Labels(list(columns), np.zeros((0, len(columns)), dtype=np.int8)), Prediction(scores, decisions)


def prediction_rows(
    paths: Sequence[str],
    labels: Labels,
    prediction: Prediction,
    asked: Mask,
    tags: Sequence[Embedded],
    states: FileStates,
    *,
    top: int | None = None,
    min_probability: float = 0,
) -> Iterator[list[PredictionRow]]:
    """Yield each song's rows, the likeliest first within a category. A song may have none.

    They are each category's `top` tags if that is given, and else those that apply, less any under `min_probability`
    or outside `asked`, which is (songs, tags). Where a file's `tags` hold a guess in a category in which it now gets
    none, a row with an empty tag says so, unless the song could not be judged.
    """
    categories, is_scored = labels.categories, ~np.isnan(prediction.scores)
    candidates, is_judged = (is_scored if top else prediction.decisions) & asked, is_scored | ~asked
    for row, (path, scores, wanted) in enumerate(zip(paths, prediction.scores, candidates, strict=True)):
        rows, guessed = [], _guessed_categories(tags[row])
        for category, columns in categories.items() if guessed or wanted.any() else ():
            ranked = sorted(columns[wanted[columns]].tolist(), key=lambda column: -scores[column])[:top]
            found = [
                PredictionRow(path, category, labels.tags[column].name, probability, states.text(row, category))
                for column in ranked
                if (probability := round(float(scores[column]), 6)) >= min_probability
            ]
            if not found and guessed & {"", name_key(category)} and is_judged[row, columns].all():
                found = [PredictionRow(path, category, "", None, states.text(row, category))]
            rows += found
        yield rows


def _guessed_categories(tags: Embedded) -> set[str]:
    """Return their `name_key`s. An empty one may be any."""
    written = (each for mark in tags.marks.values() for each in mark.written.values()) if tags.mark_text else ()
    return {name_key(category) for category, standing, _ in written if standing in REPLACEABLE}
