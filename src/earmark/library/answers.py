"""A user's answers about the songs of a library: recording them, and taking them back."""

from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from earmark.corpus.answers import UNHEARD, StoredAnswer, StoredTable, TagNames, tag_key
from earmark.corpus.songs import Song, Tag
from earmark.experiment.answered import Identity

Match = Callable[[list[StoredAnswer]], dict[Identity, int | None]]


class Said(NamedTuple):
    """An answer that is yet to be stored. `audio` is the fingerprint of the song's file."""

    tag: Tag
    row: int
    audio: str
    yes: bool
    how: str


def now() -> str:
    """Return the time as the stored tables have it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


class Answers:
    """The table in `folder`, by rows of `songs`. `match` finds the songs of answers that another process stored."""

    def __init__(self, folder: Path, songs: list[Song], match: Match) -> None:
        self.table = StoredTable(folder, StoredAnswer)
        self._songs = songs
        self._match = match
        self._rows: dict[Identity, int | None] = {}

    def located(self, names: TagNames) -> list[tuple[Tag | None, int | None, StoredAnswer]]:
        """Return each answer, oldest first, after its tag as it is now called and its song's row, if they exist."""
        answers = self.table.rows()
        if new := [answer for answer in answers if (answer.song, answer.audio) not in self._rows]:
            self._rows |= self._match(new)
        current = cache(lambda category, name: names.current(Tag(category, name)))
        return [(current(each.category, each.tag), self._rows[each.song, each.audio], each) for each in answers]

    def record(self, said: Iterable[Said], names: TagNames) -> None:
        """Store answers in place of earlier ones about the same song and tag. An unheard one replaces none."""
        new, time = {}, now()
        for tag, row, audio, yes, how in said:
            song, answer = self._songs[row], "yes" if yes else "no"
            new[tag_key(tag), row] = StoredAnswer(*tag, answer, how, song.artist, song.title, song.id, audio, time)
            self._rows[song.id, audio] = row

        def changed(_: list[StoredAnswer]) -> list[StoredAnswer]:
            kept = []
            for cell, answer in self._cells(names):
                if cell in new and new[cell].how == UNHEARD:
                    del new[cell]
                if cell not in new:
                    kept.append(answer)
            return [*kept, *new.values()]

        self.table.change(changed)

    def forget(self, tag: Tag, rows: Collection[int], names: TagNames) -> None:
        """Remove the answers about some songs and one tag."""
        cells = {(tag_key(tag), row) for row in rows}
        self.table.change(lambda _: [answer for cell, answer in self._cells(names) if cell not in cells])

    def _cells(self, names: TagNames) -> list[tuple[tuple[Tag | None, int | None], StoredAnswer]]:
        return [((tag and tag_key(tag), row), answer) for tag, row, answer in self.located(names)]
