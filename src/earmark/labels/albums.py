"""Which of an album's values are the user's, once other programs have been at its files.

Taggers work by the album: beets copies its first track's genre to the others, and people select all tracks and type.
So each mark records what the whole album held when it was written. If that has changed, a guess may have been typed by
the user as well, and the same value in another track may be a mere copy. Both are then `KEPT`: neither is a label, and
neither is removed.

The record has a word for each song, `audio:signature#token#token`: the start of its fingerprint and, unless only
earmark has used the field, the field's `signature` and the `token` of each value that was the user's.
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from earmark._util.arrays import rows_by
from earmark._util.text import folded
from earmark.corpus.songs import Song
from earmark.tagfiles.marks import (
    REPLACEABLE,
    Mark,
    Standing,
    Written,
    signature,
    token,
    tokens,
    unjoined,
)

# More songs than this in one folder are a heap and no album. The second is for songs that have no album tag.
MOST_SONGS, MOST_UNTAGGED_SONGS = 300, 40
DISC_FOLDER = re.compile(r"(?i)(cd|dis[ck])[\s._-]*\d+\b.*")
_NO_MARK = Mark([], [], {})


class FieldState(NamedTuple):
    """One field of one file."""

    typed: list[str]  # the values that earmark has not written, here or on the album
    written: dict[str, Written]  # the others, and the guesses that were dismissed

    def values(self) -> list[str]:
        """Return all that the field holds."""
        return [*self.typed, *(value for value, each in self.written.items() if each.standing != Standing.DISMISSED)]


@dataclass
class _Record:
    """One record of an album, and the guesses of all the marks that have it."""

    members: set[int]
    changed: set[int]  # the members whose field another program has changed since
    held: dict[int, set[str]]  # the tokens of the values that were the user's, by member
    guessed: dict[str, Written] = field(default_factory=dict)  # by token


class Albums:
    """An album is the songs in one folder, or in its disc folders, with one album tag or, lacking that, one artist.

    A song that has been moved away stays with the album that a mark names it in. `root` is a folder of a whole library.
    """

    def __init__(self, songs: Sequence[Song], root: str = "") -> None:
        self._songs, self._root = songs, root
        self._tags = [song.embedded for song in songs]
        self._keys = [song.fingerprint.rpartition(":")[2][:8] or "0" for song in songs]
        self._surveys: dict[str, tuple[dict[int, _Record], dict[int, list[_Record]]]] = {}
        self._states: dict[tuple[int, str], FieldState] = {}
        self._records: dict[tuple[str, frozenset[int]], str] = {}

    @cached_property
    def marked(self) -> dict[str, list[int]]:
        """The songs that have a mark, by the `name_key` of its field."""
        rows: dict[str, list[int]] = {}
        for row, tags in enumerate(self._tags):
            for key in tags.marks if tags.mark_text else ():
                rows.setdefault(key, []).append(row)
        return rows

    def touched(self, key: str) -> Iterable[int]:
        """Return the songs in which a field may hold something of earmark's."""
        return self._survey(key)[1].keys()

    def state(self, row: int, key: str) -> FieldState:
        """Return what a field holds, by its `name_key`."""
        if (row, key) not in self._states:
            self._states[row, key] = self._judge(row, key)
        return self._states[row, key]

    def saved_since(self, row: int, key: str) -> list[str]:
        """Return the guesses that were written to a song, and that another program has since saved on its album."""
        if (record := self._survey(key)[0].get(row)) is None:
            return []
        saved = tokens(value for member in record.changed for value in self.state(member, key).values())
        return [value for value in self._tags[row].marks[key].guessed if token(value) in saved]

    def copied(self, row: int, key: str) -> list[str]:
        """Return the guesses that were written to a song, and that others of its album keep.

        Its mark may be all that tells these from labels, so it must go on naming them.
        """
        if (record := self._survey(key)[0].get(row)) is None:
            return []
        written = (each for member in record.members - {row} for each in self.state(member, key).written.items())
        kept = tokens(value for value, each in written if each.standing == Standing.KEPT)
        return [value for value in self._tags[row].marks[key].guessed if token(value) in kept]

    def lacks_record(self, row: int, key: str) -> bool:
        """Say whether a mark of version 1 is all that tells a label on the album from a copy of this song's guess."""
        mark, record = self._tags[row].marks.get(key), self._survey(key)[0].get(row)
        if not (mark and record and mark.album is None):
            return False
        return any(not held.isdisjoint(tokens(mark.guessed)) for held in record.held.values())

    def mates(self, row: int) -> frozenset[int]:
        """Return the songs that are on a song's album by their folders or their names, and the song itself."""
        return frozenset(self._in_folder[row]).union(self._by_credit[row])

    def record(self, row: int, key: str) -> str:
        """Return what a new mark in this song is to say of its album."""
        earlier = (record.members for record in self._survey(key)[1].get(row, ()))
        members = self.mates(row).union(*earlier)
        if (key, members) not in self._records:
            words = set()
            for member in members:
                held = "".join(sorted(tokens(self.state(member, key).typed)))
                words.add(f"{self._keys[member]}:{self._tags[member].signature(key)}{held}".removesuffix(":"))
            self._records[key, members] = " ".join(sorted(words))
        return self._records[key, members]

    def _judge(self, row: int, key: str) -> FieldState:
        own, of_album = self._survey(key)
        tags, records = self._tags[row], of_album.get(row, [])
        mark = tags.marks.get(key, _NO_MARK)
        held = tokens(mark.typed)
        # A value is a copy if it was guessed on the album, and this song did not have it first.
        copies = {
            guess: written
            for record in records
            for guess, written in record.guessed.items()
            if guess not in held and guess not in record.held.get(row, ())
        }
        marked = {token(value): each for value, each in mark.written.items() if each.standing != Standing.DISMISSED}
        whole = held.union(marked, *(record.held.get(row, ()) for record in records))
        values = unjoined(tags.values(key), set(copies), whole)

        state, is_changed = FieldState([], {}), row in own and bool(own[row].changed)
        for value in values:
            if written := marked.get(token(value)):
                is_kept = is_changed and written.standing in REPLACEABLE
                state.written[value] = written._replace(standing=Standing.KEPT) if is_kept else written
            elif token(value) in copies:
                state.written[value] = copies[token(value)]._replace(standing=Standing.KEPT)
            else:
                state.typed.append(value)
        state.written.update(dismissed(mark, values))
        return state

    def _survey(self, key: str) -> tuple[dict[int, _Record], dict[int, list[_Record]]]:
        """Return the record in each song's own mark, and all the records that each song is a member of."""
        if key not in self._surveys:
            marks = {row: self._tags[row].marks[key] for row in self.marked.get(key, ())}
            distinct: dict[tuple[int, str | None], _Record] = {}
            own, of_album = self._surveys[key] = dict[int, _Record](), dict[int, list[_Record]]()
            for row, mark in marks.items():
                if (name := (self._in_folder[row][0], mark.album)) not in distinct:
                    distinct[name] = self._compare(row, key, mark.album) if mark.album else self._infer(row, key)
                    for member in distinct[name].members:
                        of_album.setdefault(member, []).append(distinct[name])
                own[row] = distinct[name]
                for value in mark.guessed:
                    own[row].guessed[token(value)] = mark.written.get(value, Written("", Standing.KEPT))
        return self._surveys[key]

    def _compare(self, row: int, key: str, text: str) -> _Record:
        """Set a record beside the album as it is now."""
        signatures: dict[str, set[str]] = {}  # two files may have the same audio
        held: dict[str, set[str]] = {}
        for word in text.split():
            song, _, rest = word.partition(":")
            then, *values = rest.split("#")
            signatures.setdefault(song, set()).add(then)
            held.setdefault(song, set()).update(f"#{value}" for value in values)
        if self._keys[row] not in signatures:  # The album's audio was replaced, and its tags were carried over.
            return self._infer(row, key)
        # Of a song that has joined the album since, the record says nothing.
        members = {member for member in self._in_folder[row] if self._keys[member] in signatures}
        if moved := signatures.keys() - {self._keys[member] for member in members}:
            album = folded(self._songs[row].album)
            members.update(member for song in moved for member in self._by_album_and_key.get((album, song), ()))
        keys = {member: self._keys[member] for member in members}
        changed = {each for each in members if self._tags[each].signature(key) not in signatures[keys[each]]}
        return _Record(members, changed, {member: held[song] for member, song in keys.items()})

    def _infer(self, row: int, key: str) -> _Record:
        """Do without a record, as for a mark of version 1.

        The other songs hold labels, but for one that has just the values of a marked song which has changed.
        """
        tags = {member: self._tags[member] for member in self._in_folder[row]}
        marks = {member: own.marks[key] for member, own in tags.items() if key in own.marks}
        changed = {member for member, mark in marks.items() if tags[member].signature(key) != signature(mark.typed)}
        held = {}
        for member, values in ((member, own.values(key)) for member, own in tags.items() if member not in marks):
            if all(tokens(marks[other].split(values)) != tokens(tags[other].values(key)) for other in changed):
                held[member] = tokens(values)
        return _Record(set(tags), changed, held)

    @cached_property
    def _in_folder(self) -> list[list[int]]:
        def album(song: Song) -> object:
            folder = album_folder(song.path)
            if song.album:
                return folder, folded(song.album)
            return (folder, "", folded(song.artist)) if folder != self._root else None

        return self._grouped(map(album, self._songs))

    @cached_property
    def _by_credit(self) -> list[list[int]]:
        """The songs with the same album tag and artist, in any folder."""
        artists = ("; ".join(tags.fields.get("albumartist", ())) for tags in self._tags)
        names = ((song.album, artist or song.artist) for song, artist in zip(self._songs, artists, strict=True))
        return self._grouped(each if all(each) else None for each in names)

    def _grouped(self, names: Iterable[object]) -> list[list[int]]:
        """Return, for each song, the rows with its name. A song with None, or without a file, is alone."""
        groups = rows_by(name if name and self._songs[row].path else row for row, name in enumerate(names))
        result: list[list[int]] = [[]] * len(self._songs)
        for rows in groups.values():
            is_album = len(rows) <= (MOST_SONGS if self._songs[rows[0]].album else MOST_UNTAGGED_SONGS)
            for row in rows:
                result[row] = rows if is_album else [row]
        return result

    @cached_property
    def _by_album_and_key(self) -> dict[tuple[str, str], list[int]]:
        return rows_by((folded(song.album), key) for song, key in zip(self._songs, self._keys, strict=True))


def album_folder(path: str) -> str:
    """Return the folder of a file or, if that is one disc's, the folder above it."""
    folder = path.rpartition(os.sep)[0]
    above, _, name = folder.rpartition(os.sep)
    return above if DISC_FOLDER.fullmatch(name) else folder


def dismissed(mark: Mark, values: Iterable[str]) -> dict[str, Written]:
    """Return the values of earmark's that another program has taken out of a field, which now has these values."""
    present = tokens(values)
    gone = (value for value in mark.written if token(value) not in present)
    return {value: mark.written[value]._replace(standing=Standing.DISMISSED) for value in gone}
