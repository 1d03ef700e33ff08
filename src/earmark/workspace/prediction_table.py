"""Predictions as a table: its rows, and reading it as earmark wrote it or as a spreadsheet saved it again."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from earmark._util.text import name_key, split_values, tidy
from earmark._util.types import Mask
from earmark.corpus.songs import Song
from earmark.corpus.table import read_table
from earmark.corpus.table_formats import TableError
from earmark.labels.predictions import Predictions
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
    def of(cls, song: Song, category: str = "") -> "FileState":
        return cls(song.fingerprint.rpartition(":")[2][:16], song.embedded.signature(name_key(category)))

    @classmethod
    def parse(cls, text: str) -> "FileState | None":
        match = _STATE.fullmatch(text)
        return cls(match[1], match[2], match[3] or "") if match else None

    def __str__(self) -> str:
        """Return a cell of the table, which is empty if there is nothing to say, as of a song without audio."""
        return f"s{self.audio}-{self.signature}" + (self.table and f"-{self.table}") if self.audio or self.table else ""


def prediction_rows(
    songs: Sequence[Song], predictions: Predictions, asked: Mask, *, top: int | None = None, min_probability: float = 0
) -> Iterator[list[PredictionRow]]:
    """Yield each song's rows under its id, the likeliest first within a category. A song may have none.

    They are each category's `top` tags if that is given, and else those that apply, less any under `min_probability`
    or outside `asked`, which is (songs, tags). Where a file holds a guess in a category in which it now gets none, a
    row with an empty tag says so, unless the song could not be judged.
    """
    categories, is_scored = predictions.categories, ~np.isnan(predictions.scores)
    candidates, is_judged = (is_scored if top else predictions.decisions) & asked, is_scored | ~asked
    for song, scores, wanted, judged in zip(songs, predictions.scores, candidates, is_judged, strict=True):
        rows, guessed = [], _guessed_categories(song.embedded)
        for category, columns in categories.items() if guessed or wanted.any() else ():
            ranked = sorted(columns[wanted[columns]].tolist(), key=lambda column: -scores[column])[:top]
            found: list[tuple[str, float | None]] = [
                (predictions.tags[column].name, probability)
                for column in ranked
                if (probability := round(float(scores[column]), 6)) >= min_probability
            ]
            if not found and guessed & {"", name_key(category)} and judged[columns].all():
                found = [("", None)]
            rows += [PredictionRow(song.id, category, *each, str(FileState.of(song, category))) for each in found]
        yield rows


def _guessed_categories(tags: Embedded) -> set[str]:
    """Return their `name_key`s. An empty one may be any."""
    written = (each for mark in tags.marks.values() for each in mark.written.values()) if tags.mark_text else ()
    return {name_key(category) for category, standing, _ in written if standing in REPLACEABLE}


def read_predictions(table: str | Path | IO[bytes], *, needs_probabilities: bool = False) -> list[PredictionRow]:
    """Return the rows of a file or a stream."""
    if isinstance(table, str | Path):
        return _read(Path(table), needs_probabilities)
    with tempfile.NamedTemporaryFile(prefix="earmark-") as file:
        shutil.copyfileobj(table, file)
        file.flush()
        try:
            return _read(Path(file.name), needs_probabilities)
        except TableError as error:
            raise TableError("standard input", error.cause, error.row) from None


def _read(path: Path, needs_probabilities: bool) -> list[PredictionRow]:
    table = read_table(path, key_columns=["path"])
    columns = [table.column(name) for name in ("path", "category", "tag")]
    probabilities = table.column("probability") if needs_probabilities else table.find("probability")
    states, rows = table.find("file_state"), []
    for number, cells in table.rows:
        file, category, tags = (cells[column] for column in columns)
        if tags and file and not category:
            raise table.error("the category is empty", number)
        if not file or not category:  # A song known only by its id has predictions but no file.
            continue
        text, state = ("" if column is None else cells[column] for column in (probabilities, states))
        probability = _probability(text)
        if needs_probabilities and probability is None and text:
            raise table.error(f"the probability {text!r} is not a number from 0 to 1", number)
        names = split_values(tidy(tags.replace("\0", ";"))) or [""]
        rows += [PredictionRow(file, tidy(category), name, probability, state) for name in names]
    return rows


def _probability(text: str) -> float | None:
    with suppress(ValueError):
        number = float(text.replace(",", ".").removesuffix("%"))
        number = round(number / 100, 12) if text.endswith("%") else number
        return number if 0 <= number <= 1 else None
    return None
