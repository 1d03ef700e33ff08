"""The songs table: who the songs are, and what its label columns say."""

import re
import unicodedata
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import NO_NUMBER, folded, split_values, tidy
from earmark.corpus.cells import path_text
from earmark.corpus.folder import is_audio
from earmark.corpus.listing import Listings, cell_id
from earmark.corpus.songs import UNKNOWN, Skipped, Song
from earmark.corpus.table import ID_COLUMNS, PATH_COLUMNS, Row, Table, read_table

MAX_SONGS = 2_000_000

_YES = re.compile(r"1([.,]0+)?(e\+?0+)?|true|yes|y|x")
_NO = re.compile(r"0([.,]0+)?(e\+?0+)?|false|no|n")
_DETAILS = ("title", "artist", "album", "lyrics", "cover", "fold")


@dataclass
class SongTable:
    """A table read to its end. Row `i` is number `numbers[i]` in the file, and is about `songs[owners[i]]`."""

    table: Table
    cells: NDArray[np.object_]
    numbers: list[int]
    roles: dict[str, int]  # the columns that describe a song rather than label it
    songs: list[Song] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)
    first_rows: list[int] = field(default_factory=list)
    absent: set[str] = field(default_factory=set)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _flags: dict[int, NDArray[np.int8] | None] = field(default_factory=dict)

    def values(self, column: int) -> list[list[str]]:
        """Return each song's values in a column, from all its rows."""
        values: list[list[str]] = [[] for _ in self.songs]
        for song, cell in zip(self.owners, self.cells[:, column].tolist(), strict=True):
            values[song] += split_values(cell)
        return values

    def flags(self, column: int) -> NDArray[np.int8] | None:
        """Return each song's 1, 0 or `UNKNOWN`, or None unless this is a 0/1 column."""
        if column not in self._flags:
            self._flags[column] = self._read_flags(column)
        return self._flags[column]

    def _read_flags(self, column: int) -> NDArray[np.int8] | None:
        cells = self.cells[:, column].tolist()
        meanings = {cell: _flag(cell) for cell in set(cells)}
        if None in meanings.values() or set(meanings.values()) == {UNKNOWN}:
            return None
        flags = np.full(len(self.songs), UNKNOWN, dtype=np.int8)
        np.maximum.at(flags, self._owners, np.fromiter(map(meanings.__getitem__, cells), np.int8, len(cells)))
        return flags

    def check_not_spoilt_flags(self, column: int) -> None:
        """Refuse a column that is 0/1 but for a few cells. Read as words, it would give the tags `0` and `1`."""
        cells = self.cells[:, column].tolist()
        meanings = {cell: _flag(cell) for cell in set(cells)}
        strays = [row for row, cell in enumerate(cells) if meanings[cell] is None]
        if 0 < len(strays) < sum(meanings[cell] in (0, 1) for cell in cells):
            cause = f"{cells[strays[0]]!r} in the 0/1 column {self.table.header[column]!r}"
            raise self.table.error(f"{cause}; correct it, or list the column under `classes`", self.numbers[strays[0]])

    @cached_property
    def _owners(self) -> NDArray[np.intp]:
        return np.array(self.owners)

    def matching(self, pattern: str) -> list[int]:
        """Return the columns whose names fit a pattern with `*`, other than those that describe a song."""
        pattern = re.sub(r"[\[?]", r"[\g<0>]", folded(pattern))
        return [
            column
            for column, name in enumerate(self.table.header)
            if name and column not in self.roles.values() and fnmatchcase(folded(name), pattern)
        ]

    def row_of(self, song: int) -> int:
        return self.numbers[self.first_rows[song]]


def _flag(cell: str) -> int | None:
    text = folded(cell)
    return UNKNOWN if text in NO_NUMBER else 1 if _YES.fullmatch(text) else 0 if _NO.fullmatch(text) else None


def read_song_table(path: Path, listings: Listings) -> SongTable:
    """Read the songs in the table's order. Rows of one song are merged if they differ only in labels."""
    table = read_table(path, key_columns=(*ID_COLUMNS, *PATH_COLUMNS))
    found = {"id": table.find(*ID_COLUMNS), "path": table.find(*PATH_COLUMNS)}
    found |= {name: table.find(name) for name in (*_DETAILS, "filename")}
    roles = {role: column for role, column in found.items() if column is not None}
    rows, nameless = _named_rows(table, [roles[role] for role in ("id", "path", "filename") if role in roles])
    cells = np.array([row for _, row in rows], dtype=object, order="F")
    read = SongTable(table, cells, [number for number, _ in rows], roles, skipped=nameless)
    for role in ("lyrics", "cover"):
        if role in roles and not _holds_paths(cells[:, roles[role]].tolist()):
            read.notes.append(f"The {role} column of {path_text(path.name)} does not hold paths of {role} files.")
            del roles[role]
    _gather_songs(read, rows, listings)
    paths = [song.path for song in read.songs if song.path]
    if paths and read.absent.issuperset(paths):
        first = next(song for song, entry in enumerate(read.songs) if entry.path)
        cause = f"none of the audio files exists. Paths start at the table's folder; looked for {path_text(paths[0])}"
        raise table.error(cause, read.row_of(first))
    return read


def _named_rows(table: Table, keys: list[int]) -> tuple[list[Row], list[Skipped]]:
    rows, nameless = [], []
    for number, cells in table.rows:
        if any(cells[column] for column in keys):
            rows.append((number, cells))
        else:
            nameless.append(Skipped(f"row {number}", path_text(table.path), "table", "the row has no path and no id"))
        if len(rows) + len(nameless) > MAX_SONGS:
            raise table.error(f"too large; the limit for a songs table is {MAX_SONGS:,} rows")
    if not rows:
        raise table.error("no row below the header has a path or an id")
    return rows, nameless


def _holds_paths(cells: list[str]) -> bool:
    """A column named `lyrics` may hold the words themselves, and one named `cover` may mark cover versions."""
    filled = [cell for cell in cells if cell]
    named = sum("\n" not in cell and re.search(r"\.\w{2,4}\Z|^\S*[/\\]", cell) is not None for cell in filled)
    return 2 * named >= len(filled)


def _gather_songs(read: SongTable, rows: list[Row], listings: Listings) -> None:
    base = str(read.table.path.parent)

    def locate(text: str) -> str:
        path, exists = listings.locate(text, base) if text else ("", True)
        if not exists:
            read.absent.add(path)
        return path

    places: dict[tuple[str, str], int] = {}
    for index, (number, cells) in enumerate(rows):
        given = {role: cells[column] for role, column in read.roles.items()}
        text = given.get("path", "")
        if given.get("filename", text) not in ("", text) and not is_audio(text):  # Mp3tag's Path is the folder.
            text = "/".join(filter(None, [text.rstrip("\\/"), given["filename"]]))
        given_id = unicodedata.normalize("NFC", given.get("id", ""))
        song = Song(
            given_id or cell_id(text, base),
            locate(text),
            title=tidy(given.get("title", "")),
            artist=tidy(given.get("artist", "")),
            album=tidy(given.get("album", "")),
            lyrics=locate(given.get("lyrics", "")),
            cover=locate(given.get("cover", "")),
            fold=given.get("fold", ""),
        )
        place = places.setdefault((given_id, "" if given_id else song.path), len(read.songs))
        read.owners.append(place)
        if place == len(read.songs):
            read.songs.append(song)
            read.first_rows.append(index)
        elif differing := _difference(song, read.songs[place]):
            cause = f"duplicate id {song.id!r}: row {read.row_of(place)} has it too, with another {differing}"
            raise read.table.error(cause, number)
    if len(rows) > len(read.songs):
        read.notes.append(f"Rows of the same song were merged: {len(rows)} rows describe {len(read.songs)} songs.")


def _difference(song: Song, other: Song) -> str:
    if song.path != other.path:
        return "path"
    return next((name for name in _DETAILS if folded(getattr(song, name)) != folded(getattr(other, name))), "")
