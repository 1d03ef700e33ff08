"""The table of predictions in a results folder, beside a record of how it was published."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from earmark._util.files import write_atomically
from earmark._util.text import name_key
from earmark.corpus.answers import DISMISSED, PICKED, StoredAnswer, now
from earmark.corpus.cells import text_path
from earmark.corpus.identity import Identity
from earmark.corpus.songs import Tag
from earmark.corpus.tag_names import tag_key
from earmark.errors import UserError
from earmark.experiment.prediction_rows import FileState, PredictionRow
from earmark.library.predictions import read_predictions
from earmark.library.results_folder import PREDICTIONS, ResultsFolder


class PredictedSong(NamedTuple):
    """The song behind a `path` cell. `file` starts at the working folder if it lies there, and moves with it."""

    id: str
    audio: str
    title: str
    artist: str
    file: str

    @property
    def identity(self) -> Identity:
        return Identity(self.id, self.audio, self.title)


class PublishedTable:
    """The record tells which song each row was meant for, and what the user has since done to the table."""

    def __init__(self, results: ResultsFolder) -> None:
        self.file = results.path / PREDICTIONS
        self._results = results
        self._record = results.records / "predictions.json"

    def is_at(self, path: str | Path) -> bool:
        """Say whether a path names this table."""
        return os.path.realpath(path) == os.path.realpath(self.file)

    def forget(self) -> None:
        """Call before the table is replaced, so that no kill leaves it beside the record of another."""
        self._record.unlink(missing_ok=True)

    def note(self, rows: Iterable[PredictionRow], songs: Mapping[str, PredictedSong]) -> None:
        """Record the table that was just published. `songs` are by `path` cell."""
        write_atomically(self._record, json.dumps([songs, [row[:4] for row in rows if row.tag]]).encode())

    def songs(self) -> dict[str, PredictedSong]:
        """Return the song of each `path` cell, as far as there is a record."""
        return self._read()[0]

    def edits(self) -> list[StoredAnswer] | None:
        """Return what the user's edits say: a deleted row is dismissed, and a typed or corrected one is a yes.

        Return None if that cannot be told, as when another table has taken this one's place.
        """
        if not (self.file.exists() and self._results.is_edited(self.file)):
            return []
        songs, published = self._read()
        try:
            rows = [row for row in read_predictions(self.file) if row.tag]
        except UserError:
            return None
        # A row is still known by its audio if its path was changed.
        paths = {FileState.of(song.audio, "").audio: path for path, song in songs.items() if song.audio}
        for number, row in enumerate(rows):
            if row.path not in songs and (state := FileState.parse(row.file_state)) and state.audio in paths:
                rows[number] = row._replace(path=paths[state.audio])
        before, after = ({(row.path, tag_key(Tag(*row[1:3]))): row for row in each} for each in (published, rows))
        deleted = [row for cell, row in before.items() if cell not in after]
        vacated = {(row.path, name_key(row.category), row.probability) for row in deleted}
        typed, foreign = [], 0
        for cell, row in after.items():
            if cell in before:
                foreign += not _is_rounded(before[cell].probability, row.probability)
            elif row.probability is None or (row.path, cell[1].category, row.probability) in vacated:
                typed.append(row)
            else:  # With a probability of its own, it is some model's guess.
                foreign += 1
        if not self._record.exists() or 2 * foreign > len(after):
            return None
        answers = (
            _answer(row, songs.get(row.path) or _unlisted(row.path), *verdict)
            for verdict, edited in ((("no", DISMISSED), deleted), (("yes", PICKED), typed))
            for row in edited
        )
        return [answer for answer in answers if answer.song]

    def _read(self) -> tuple[dict[str, PredictedSong], list[PredictionRow]]:
        with suppress(FileNotFoundError):
            songs, rows = json.loads(self._record.read_bytes())
            return {path: PredictedSong(*song) for path, song in songs.items()}, [PredictionRow(*row) for row in rows]
        return {}, []


def _is_rounded(exact: float | None, shown: float | None) -> bool:
    return exact is None or shown is None or any(round(exact, digits) == shown for digits in range(7))


def _unlisted(path: str) -> PredictedSong:
    """Return a song that the user added to the table, which has no id if it has no audio."""
    from earmark.audio.fingerprint import fingerprint

    audio = fingerprint(Path(text_path(path)).expanduser())
    return PredictedSong(path if audio else "", audio, "", "", path)


def _answer(row: PredictionRow, song: PredictedSong, answer: str, how: str) -> StoredAnswer:
    return StoredAnswer(row.category, row.tag, answer, how, song.artist, song.title, song.id, song.audio, now())
