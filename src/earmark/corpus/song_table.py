"""The songs table: who the songs are, and what its label columns say."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import folded, split_values, tidy
from earmark.corpus.benchmarks import Layout
from earmark.corpus.cells import flag_value, path_text
from earmark.corpus.folder import is_audio
from earmark.corpus.listing import Listings, cell_id
from earmark.corpus.songs import Skipped, Song
from earmark.corpus.table import ID_COLUMNS, PATH_COLUMNS, Table
from earmark.corpus.table_formats import Row
from earmark.corpus.tags import UNKNOWN
from earmark.errors import UserError

MAX_SONGS = 2_000_000

_DETAILS = ("title", "artist", "album", "lyrics", "cover", "fold", "split")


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
    parts: list[tuple[int, Table]] = field(default_factory=list)  # of joined tables, each with its first row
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
        meanings = {cell: flag_value(cell) for cell in set(cells)}
        if None in meanings.values() or set(meanings.values()) == {UNKNOWN}:
            return None
        flags = np.full(len(self.songs), UNKNOWN, dtype=np.int8)
        np.maximum.at(flags, self._owners, np.fromiter(map(meanings.__getitem__, cells), np.int8, len(cells)))
        return flags

    def check_not_spoilt_flags(self, column: int) -> None:
        """Refuse a column that is 0/1 but for a few cells. Read as words, it would give the tags `0` and `1`."""
        cells = self.cells[:, column].tolist()
        meanings = {cell: flag_value(cell) for cell in set(cells)}
        strays = [row for row, cell in enumerate(cells) if meanings[cell] is None]
        if 0 < len(strays) < sum(meanings[cell] in (0, 1) for cell in cells):
            cause = f"{cells[strays[0]]!r} in the 0/1 column {self.table.header[column]!r}"
            raise self._row_error(f"{cause}; correct it, or list the column under `classes`", strays[0])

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
        """Return the number of a song's first row in its file."""
        return self.numbers[self.first_rows[song]]

    def song_error(self, cause: str, song: int) -> UserError:
        """Return an error that names a song's file and row."""
        return self._row_error(cause, self.first_rows[song])

    def _row_error(self, cause: str, row: int) -> UserError:
        table = next((table for first, table in reversed(self.parts) if first <= row), self.table)
        return table.error(cause, self.numbers[row])


def read_song_table(layout: Layout, listings: Listings) -> SongTable:
    """Read the songs in the table's order. Rows of one song are merged if they differ only in labels."""
    table = layout.table
    found = {"id": table.find(*ID_COLUMNS), "path": table.find(*PATH_COLUMNS)}
    found |= {name: table.find(name) for name in (*_DETAILS, "filename")}
    roles = {role: column for role, column in found.items() if column is not None}
    rows, nameless = _named_rows(table, [roles[role] for role in ("id", "path", "filename") if role in roles])
    cells = np.array([row for _, row in rows], dtype=object, order="F")
    read = SongTable(table, cells, [number for number, _ in rows], roles, skipped=nameless, notes=list(layout.notes))
    del rows
    for role in ("lyrics", "cover"):
        if role in roles and not _holds_paths(cells[:, roles[role]].tolist()):
            read.notes.append(f"The {role} column of {path_text(table.path.name)} does not hold paths of {role} files.")
            del roles[role]
    _gather_songs(read, layout, listings)
    return read


def without_audio(table: SongTable, songs: range, *, needs_audio: bool) -> None:
    """If none of the audio files of these songs exists, refuse them or, unless `needs_audio`, set their paths aside."""
    named = [song for song in songs if table.songs[song].path]
    if not named or not table.absent.issuperset(table.songs[song].path for song in named):
        return
    where = f"looked for {path_text(table.songs[named[0]].path)}"
    if needs_audio:
        cause = f"none of the audio files exists. Paths start at `audio_folder`, or else the table's folder; {where}"
        raise table.song_error(cause, named[0])
    table.notes.append(f"None of the audio files of {len(named):,} songs exists, so they go without; {where}.")
    for song in named:
        table.songs[song] = replace(table.songs[song], path="", absent_path=table.songs[song].path)


def _named_rows(table: Table, keys: list[int]) -> tuple[list[Row], list[Skipped]]:
    rows, nameless = [], []
    for row in islice(table.rows, MAX_SONGS + 1):
        number, cells = row
        if cells[keys[0]] or any(cells[column] for column in keys):
            rows.append(row)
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


def _gather_songs(read: SongTable, layout: Layout, listings: Listings) -> None:
    """Go column by column, which is the faster way through 100,000 rows."""
    base, empty = str(layout.base), [""] * len(read.numbers)

    def column(role: str) -> list[str]:
        return read.cells[:, read.roles[role]].tolist() if role in read.roles else empty

    def located(texts: list[str], other_suffixes: tuple[str, ...] = ()) -> list[str]:
        paths, absent = listings.locate_all(texts, base, other_suffixes)
        read.absent |= absent
        return paths

    texts = column("path")
    if read.roles.get("filename") not in (None, read.roles.get("path")):  # Mp3tag's Path is the folder.
        texts = [
            text if name in ("", text) or is_audio(text) else "/".join(filter(None, [text.rstrip("\\/"), name]))
            for text, name in zip(texts, column("filename"), strict=True)
        ]
    given_ids = [unicodedata.normalize("NFC", text) for text in column("id")]
    ids = [given or cell_id(text, base) for given, text in zip(given_ids, texts, strict=True)]
    paths = located(texts, layout.other_suffixes)
    names = [map(tidy, column("title")), map(cache(tidy), column("artist")), map(cache(tidy), column("album"))]
    sides = [located(column("lyrics")), located(column("cover"))]
    songs = list(map(Song, ids, paths, *names, *sides, empty, column("fold"), empty, column("split")))

    places: dict[str | tuple[str], int] = {}
    read.owners = [
        places.setdefault(given or (path,), len(places)) for given, path in zip(given_ids, paths, strict=True)
    ]
    for index, (place, song) in enumerate(zip(read.owners, songs, strict=True)):
        if place == len(read.songs):
            read.songs.append(song)
            read.first_rows.append(index)
        elif differing := _difference(song, read.songs[place]):
            cause = f"duplicate id {song.id!r}: row {read.row_of(place)} has it too, with another {differing}"
            raise read.table.error(cause, read.numbers[index])
    if len(songs) > len(read.songs):
        read.notes.append(f"Rows of the same song were merged: {len(songs)} rows describe {len(read.songs)} songs.")


def _difference(song: Song, other: Song) -> str:
    if song.path != other.path:
        return "path"
    return next((name for name in _DETAILS if folded(getattr(song, name)) != folded(getattr(other, name))), "")
