"""The table of predictions in a results folder, beside records of how it was published."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from earmark._util.digests import digest, file_stat
from earmark._util.files import write_atomically
from earmark._util.text import tidy
from earmark.corpus.listing import Listings
from earmark.corpus.songs import Song
from earmark.corpus.tags import Tag
from earmark.errors import UserError
from earmark.labels.answers import DISMISSED, PICKED, StoredAnswer, now
from earmark.labels.tag_names import tag_key
from earmark.settings.sources import short_path
from earmark.workspace.prediction_table import FileState, PredictionRow, read_predictions
from earmark.workspace.results import PREDICTIONS, ResultsFolder

KEPT_RECORDS = 5
LEAST_REPLACED = 3  # rows; fewer may each have been corrected by ear


class PublishedTable:
    """Each row names its publication, so a table that lay open in a spreadsheet over a `learn` is still understood."""

    def __init__(self, results: ResultsFolder) -> None:
        self.file = results.path / PREDICTIONS
        self._results = results

    def is_at(self, path: str | Path) -> bool:
        """Say whether a path names this table."""
        return os.path.realpath(path) == os.path.realpath(self.file)

    def note(self, rows: Sequence[PredictionRow], songs: Mapping[str, Song]) -> list[PredictionRow]:
        """Record a table that is about to be published, and return its rows as they are to be. `songs` are by path."""
        noted = {
            path: (song.id, song.fingerprint, song.title, song.artist, short_path(song.path))
            for path, song in songs.items()
        }
        content = json.dumps([noted, [row[:4] for row in rows if row.tag]]).encode()
        name = digest(content)[:6]
        write_atomically(self._results.records / f"predictions-{name}.json", content)
        for old in self._records()[KEPT_RECORDS:]:
            old.unlink()
        return [row._replace(file_state=f"{row.file_state or 's-'}-{name}") for row in rows]  # see `FileState`

    def songs(self, rows: Sequence[PredictionRow]) -> dict[str, Song]:
        """Return the song of each `path` cell in the table that these rows are from, if that was published here.

        Its path starts at the working folder if it lies there, so that the two can move together.
        """
        return (self._read(rows) or ({}, []))[0]

    def edits(self) -> list[StoredAnswer] | None:
        """Return what the user's edits say: a deleted row is dismissed, and a typed or corrected one is a yes.

        Return None if that cannot be told, as when another table has taken this one's place.
        """
        if not (self.file.exists() and self._results.is_edited(self.file)):
            return []
        try:
            rows = read_predictions(self.file)
        except UserError:
            return None
        if (record := self._read(rows)) is None:
            return None
        songs, published = record
        deleted, typed = _differences(published, _as_published(rows, songs, published))
        answers = [_answer(row, songs[row.path], "no", DISMISSED) for row in deleted]
        answers += [_answer(row, songs.get(row.path) or _unlisted(row.path), "yes", PICKED) for row in typed]
        return answers

    def _records(self) -> list[Path]:
        return sorted(self._results.records.glob("predictions-*.json"), key=lambda file: -file_stat(file)[1])

    def _read(self, rows: Sequence[PredictionRow]) -> tuple[dict[str, Song], list[PredictionRow]] | None:
        """Return the publication that most of the rows name. Without that column, they are the last one's."""
        names = Counter(state.table for row in rows if (state := FileState.parse(row.file_state)))
        wanted = f"predictions-{names.most_common(1)[0][0]}.json" if names else ""
        if (file := next((each for each in self._records() if wanted in ("", each.name)), None)) is None:
            return None
        songs, stored = json.loads(file.read_bytes())
        published = [PredictionRow(*row) for row in stored]
        known = {row[:3] for row in published}
        if not names and rows and 2 * sum(row[:3] in known for row in rows) < len(rows):
            return None
        return {
            path: Song(id_, file, title, artist, fingerprint=audio)
            for path, (id_, audio, title, artist, file) in songs.items()
        }, published


def _as_published(
    rows: Iterable[PredictionRow], songs: Mapping[str, Song], published: list[PredictionRow]
) -> Iterator[PredictionRow]:
    """Undo what is no edit: a changed path, and the letters that Excel garbles as it takes UTF-8 for Windows-1252."""
    paths = {FileState.of(song).audio: path for path, song in songs.items() if song.fingerprint}
    names = {name for row in published for name in row[1:3]}
    ungarbled = {tidy(name.encode().decode("cp1252", "ignore")): name for name in names}
    for path, category, tag, probability, text in rows:
        if path not in songs and (state := FileState.parse(text)):
            path = paths.get(state.audio, path)
        if tag:
            yield PredictionRow(path, ungarbled.get(category, category), ungarbled.get(tag, tag), probability)


def _differences(
    published: Iterable[PredictionRow], rows: Iterable[PredictionRow]
) -> tuple[list[PredictionRow], list[PredictionRow]]:
    """Return the rows that were deleted, and those that were typed. A corrected row is among both."""
    before, after = ({(row.path, _tag(row)): row for row in each} for each in (published, rows))
    deleted = [row for cell, row in before.items() if cell not in after]
    by_probability = {(row.path, _tag(row).category, row.probability): row for row in before.values()}
    # A new row with a probability of its own is some model's guess.
    added = (
        (row, by_probability.get((row.path, tag.category, row.probability)))
        for (path, tag), row in after.items()
        if (path, tag) not in before
    )
    typed = [(row, old) for row, old in added if old or row.probability is None]
    # To replace a tag in all of its rows says nothing of any one song.
    counts, changes = (
        Counter(tag for _, tag in before),
        Counter((_tag(old), _tag(row)) for row, old in typed if old and (old.path, _tag(old)) not in after),
    )
    replaced = {old for (old, _), count in changes.items() if count == counts[old] >= LEAST_REPLACED}
    return (
        [row for row in deleted if _tag(row) not in replaced],
        [row for row, old in typed if not (old and _tag(old) in replaced)],
    )


def _tag(row: PredictionRow) -> Tag:
    return tag_key(Tag(row.category, row.tag))


def _unlisted(path: str) -> Song:
    """Return a song that the user added to the table, by its path or by its id."""
    from earmark.audio.fingerprint import fingerprint

    audio = fingerprint(Listings().locate(path, str(Path.cwd()))[0])
    return Song(path, fingerprint=audio)


def _answer(row: PredictionRow, song: Song, answer: str, how: str) -> StoredAnswer:
    return StoredAnswer(row.category, row.tag, answer, how, song.artist, song.title, song.id, song.fingerprint, now())
