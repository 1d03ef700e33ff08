"""The tables in which a working folder keeps what its user said. docs/review.md gives their format."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from filelock import FileLock

from earmark._util.digests import file_stat
from earmark._util.files import write_atomically
from earmark._util.text import folded, name_key, spelling_key
from earmark.corpus.cells import csv_text, flag_value
from earmark.corpus.songs import Song
from earmark.corpus.table import read_table
from earmark.settings.sources import ANSWERS_FILE, PLAYLIST_SONGS_FILE, TAG_EDITS_FILE
from earmark.tagfiles.marks import Standing

VERSION = 1
_THIS_VERSION = re.compile(r"(1([.,]0*)?)?")  # as a spreadsheet may write it; a row that was typed in has none
# How an answer came about: earmark asked, the user picked the song, it was drawn at random, it was accepted unheard,
# its row was deleted from the predictions, or the user checked a label that the song had already.
HOWS = ("asked", "picked", "random", "unheard", "dismissed", "checked")
ASKED, PICKED, RANDOM, UNHEARD, DISMISSED, CHECKED = HOWS
STARTED, RENAMED, MERGED, DELETED, RESTORED = ACTIONS = ("started", "renamed", "merged", "deleted", "restored")
RENAMINGS = (RENAMED, MERGED)


@dataclass(frozen=True, eq=False)
class _Row:
    FILE: ClassVar[str]
    REQUIRED: ClassVar[tuple[str, ...]]  # columns; a cell of them may be empty only if that is among its choices
    CHOICES: ClassVar[dict[str, tuple[str, ...]]] = {}

    category: str
    tag: str
    notes: dict[int, str] = field(default_factory=dict, kw_only=True)  # in the columns that the user added, by number


@dataclass(frozen=True, eq=False)
class StoredAnswer(_Row):
    """One song has one tag, or has it not. `song` is the song's id, and `audio` its file's fingerprint.

    The answer is empty in a row that was taken back, and stays for its notes or because it had been written.
    """

    FILE = ANSWERS_FILE
    REQUIRED = ("category", "tag", "answer", "song")
    CHOICES: ClassVar = {"answer": ("yes", "no", ""), "how": (*HOWS, "")}

    answer: str
    how: str
    artist: str
    title: str
    song: str
    audio: str
    time: str

    @property
    def noted_song(self) -> Song:
        return Song(self.song, title=self.title, fingerprint=self.audio)

    @property
    def cell(self) -> tuple[str, str, str]:
        """What it is about, however that is spelled and wherever the song lies."""
        return name_key(self.category), spelling_key(self.tag), self.audio or self.song

    @property
    def standing(self) -> Standing:
        """What the answer makes of the tag."""
        if self.answer == "yes":
            return Standing.ACCEPTED if self.how == UNHEARD else Standing.YOURS
        if self.answer == "no":
            return Standing.DISMISSED if self.how in (UNHEARD, DISMISSED) else Standing.REJECTED
        return Standing.NONE


@dataclass(frozen=True, eq=False)
class TagEdit(_Row):
    """A tag was started, with the words in `value`; renamed to `value`; merged into that; or deleted.

    A renaming merges too, if the user has a tag of that name. `RESTORED` says that a renaming of `value` to this tag
    was taken back.
    """

    FILE = TAG_EDITS_FILE
    REQUIRED = ("category", "tag", "action")
    CHOICES: ClassVar = {"action": ACTIONS}

    action: str
    value: str
    time: str


@dataclass(frozen=True, eq=False)
class PlaylistSong(_Row):
    """The audio that a playlist's entry named when it was last found, by which it follows a renamed file."""

    FILE = PLAYLIST_SONGS_FILE
    REQUIRED = ("category", "tag", "entry", "audio")

    entry: str
    song: str
    audio: str
    saved: str  # a digest of the playlist's entries and of when it was saved


Row = TypeVar("Row", bound=_Row)


class StoredTable(Generic[Row]):
    """A table that any number of processes may change. Each change replaces the file, so a kill leaves it whole.

    The user's own columns stay where they are, with or without a name.
    """

    def __init__(self, folder: Path, kind: type[Row]) -> None:
        self.file = folder / kind.FILE
        self._kind = kind
        self._names = [*(column.name for column in fields(kind) if column.name != "notes"), "version"]
        self._header, self._columns = self._names, list(range(len(self._names)))  # the latter for each of `_names`
        self._stat = file_stat("")
        self._rows: list[Row] = []
        self._lines: dict[Row, str] = {}  # encoding takes most of a save's time

    def rows(self) -> list[Row]:
        """Return the rows as they are on disk. The list is the same object for as long as the file is unchanged."""
        if (stat := file_stat(self.file)) != self._stat:
            self._rows, self._stat = self._read() if self.file.exists() else [], stat
        return self._rows

    def change(self, changed: Callable[[list[Row]], list[Row]]) -> None:
        """Replace the rows by a function of them. They are on disk when this returns."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        real = self.file.resolve()
        with FileLock(real.with_name(f".{real.name}.lock")):
            if (rows := changed(self.rows())) != self._rows:
                write_atomically(self.file, self._text(rows).encode())
                self._rows, self._stat = rows, file_stat(self.file)

    def _text(self, rows: list[Row]) -> str:
        def cells(row: Row) -> list[str]:
            own = (getattr(row, name, str(VERSION)) for name in self._names)
            by_column = row.notes | dict(zip(self._columns, own, strict=True))
            return [by_column.get(column, "") for column in range(len(self._header))]

        self._lines = {row: self._lines.get(row) or csv_text(cells(row), []) for row in rows}
        # Without the byte order mark, Excel would spoil the names when it saves the table.
        return "".join(["\ufeff", csv_text(self._header, []), *self._lines.values()])

    def _read(self) -> list[Row]:
        kind, table = self._kind, read_table(self.file, key_columns=["tag"], unheaded=True)
        found = {name: table.column(name) if name in kind.REQUIRED else table.find(name) for name in self._names}
        rows = []
        for number, cells in table.rows:
            values = {name: "" if column is None else cells[column] for name, column in found.items()}
            if not _THIS_VERSION.fullmatch(version := values.pop("version")):
                raise table.error(f"the row is of version {version!r}, which needs a later earmark", number)
            for name, choices in kind.CHOICES.items():
                if values[name] not in choices:
                    values[name] = _choice(values[name])
                if values[name] not in choices:
                    listed = ", ".join(filter(None, choices))
                    raise table.error(f"the {name} is {values[name]!r}, but must be one of: {listed}", number)
            for name in (*kind.REQUIRED, *(["value"] if values.get("action") in (*RENAMINGS, RESTORED) else [])):
                if not values[name] and name not in kind.CHOICES:
                    raise table.error(f"the {name} is empty", number)
            notes = {column: cell for column, cell in enumerate(cells) if cell and column not in found.values()}
            rows.append(kind(**values, notes=notes))
        self._header = [*table.header, *(name for name, column in found.items() if column is None)]
        self._columns = [list(map(name_key, self._header)).index(name) for name in self._names]
        return rows


def now() -> str:
    """Return the time as the stored tables have it."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _choice(cell: str) -> str:
    flag = flag_value(cell)
    return "yes" if flag == 1 else "no" if flag == 0 else folded(cell)
