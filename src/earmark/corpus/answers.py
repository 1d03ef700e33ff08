"""The two tables in which `earmark review` keeps what a user said. docs/review.md gives their format."""

import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from filelock import FileLock

from earmark._util.digests import file_stat
from earmark._util.files import write_atomically
from earmark._util.text import folded, name_key, spelling_key
from earmark.config import ANSWERS_FILE, TAG_EDITS_FILE
from earmark.corpus.cells import flag_value, path_text, write_csv
from earmark.corpus.songs import Tag
from earmark.corpus.table import read_table
from earmark.errors import UserError

VERSION = 1
_THIS_VERSION = re.compile(r"(1([.,]0*)?)?")  # as a spreadsheet may write it; a row that was typed in has none
# How an answer came about: earmark asked, the user picked the song, it was drawn at random, or it was accepted unheard.
ASKED, PICKED, RANDOM, UNHEARD = HOWS = ("asked", "picked", "random", "unheard")
STARTED, RENAMED, DELETED = ACTIONS = ("started", "renamed", "deleted")


@dataclass(frozen=True, eq=False)
class _Row:
    FILE: ClassVar[str]
    REQUIRED: ClassVar[tuple[str, ...]]
    CHOICES: ClassVar[dict[str, tuple[str, ...]]]

    category: str
    tag: str
    others: Mapping[str, str] = field(default_factory=dict, kw_only=True)  # columns that the user added


@dataclass(frozen=True, eq=False)
class StoredAnswer(_Row):
    """One song has one tag, or has it not. `song` is the song's id, and `audio` its file's fingerprint."""

    FILE = ANSWERS_FILE
    REQUIRED = ("category", "tag", "answer", "song")
    CHOICES: ClassVar = {"answer": ("yes", "no"), "how": (*HOWS, "")}

    answer: str
    how: str
    artist: str
    title: str
    song: str
    audio: str
    time: str

    @property
    def yes(self) -> bool:
        """Whether the song has the tag."""
        return self.answer == "yes"


@dataclass(frozen=True, eq=False)
class TagEdit(_Row):
    """A tag was started, with the words in `value`; renamed to `value`, which may merge it; or deleted."""

    FILE = TAG_EDITS_FILE
    REQUIRED = ("category", "tag", "action")
    CHOICES: ClassVar = {"action": ACTIONS}

    action: str
    value: str
    time: str


Row = TypeVar("Row", bound=_Row)


class StoredTable(Generic[Row]):
    """A table that any number of processes may change. Each change replaces the file, so a kill leaves it whole."""

    def __init__(self, folder: Path, kind: type[Row]) -> None:
        self.file = folder / kind.FILE
        self._kind = kind
        self._columns = [column.name for column in fields(kind) if column.name != "others"]
        self._stat = file_stat("")
        self._rows: list[Row] = []
        self._lines: dict[tuple[str, ...], dict[Row, str]] = {}  # by header; encoding takes most of a save's time

    def rows(self) -> list[Row]:
        """Return the rows as they are on disk. The list is the same object for as long as the file is unchanged."""
        if (stat := file_stat(self.file)) != self._stat:
            self._rows, self._stat = self._read() if self.file.exists() else [], stat
        return self._rows

    def change(self, changed: Callable[[list[Row]], list[Row]]) -> None:
        """Replace the rows by a function of them. They are on disk when this returns."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.file.with_name(f".{self.file.name}.lock")):
            rows = changed(self.rows())
            write_atomically(self.file, self._text(rows).encode())
            self._rows, self._stat = rows, file_stat(self.file)

    def _text(self, rows: list[Row]) -> str:
        others = tuple(dict.fromkeys(name for row in rows for name in row.others))
        known = self._lines.get(others, {})

        def line(cells: list[str]) -> str:
            text = io.StringIO(newline="")
            write_csv(text, cells, [])
            return text.getvalue()

        def cells(row: Row) -> list[str]:
            own = (getattr(row, name) for name in self._columns)
            return [*own, str(VERSION), *(row.others.get(name, "") for name in others)]

        lines = {row: known.get(row) or line(cells(row)) for row in rows}
        self._lines = {others: lines}
        # Without the byte order mark, Excel would spoil the names when it saves the table.
        return "".join(["\ufeff", line([*self._columns, "version", *others]), *lines.values()])

    def _read(self) -> list[Row]:
        kind, table = self._kind, read_table(self.file, key_columns=["tag"])
        columns = {name: table.column(name) if name in kind.REQUIRED else table.find(name) for name in self._columns}
        version = table.find("version")
        others = {
            name or f"column {column + 1}": column
            for column, name in enumerate(table.header)
            if column != version and column not in columns.values()
        }
        rows = []
        for number, cells in table.rows:
            if version is not None and not _THIS_VERSION.fullmatch(cells[version]):
                raise table.error(f"the row is of version {cells[version]!r}, which needs a later earmark", number)
            values = {name: "" if column is None else cells[column] for name, column in columns.items()}
            for name, choices in kind.CHOICES.items():
                if values[name] not in choices:
                    values[name] = _choice(values[name])
                if values[name] not in choices:
                    listed = ", ".join(filter(None, choices))
                    raise table.error(f"the {name} is {values[name]!r}, but must be one of: {listed}", number)
            for name in (*kind.REQUIRED, *(["value"] if values.get("action") == RENAMED else [])):
                if not values[name]:
                    raise table.error(f"the {name} is empty", number)
            rows.append(
                kind(**values, others={name: cells[column] for name, column in others.items() if cells[column]})
            )
        return rows


def stored_edits(folder: Path | None) -> list[TagEdit]:
    """Return the edits in the folder that the setting `answers` names, if it names one."""
    if folder and not folder.is_dir():
        raise UserError(f"answers: {path_text(folder)} is not a folder; name the one that holds {ANSWERS_FILE}")
    return StoredTable(folder, TagEdit).rows() if folder else []


def _choice(cell: str) -> str:
    return {1: "yes", 0: "no", None: folded(cell)}.get(flag_value(cell), "")


@lru_cache(2**14)
def tag_key(tag: Tag) -> Tag:
    """Fold a tag, so that its spellings are one."""
    return Tag(name_key(tag.category), spelling_key(tag.name))


class TagNames:
    """What each tag is called after the user's edits."""

    def __init__(self, edits: Iterable[TagEdit]) -> None:
        self.edits = {tag_key(Tag(edit.category, edit.tag)): edit for edit in edits if edit.action != STARTED}

    def current(self, tag: Tag) -> Tag | None:
        """Return the tag that this one has become, or None if it was deleted."""
        seen = set()
        while (key := tag_key(tag)) in self.edits and key not in seen:
            seen.add(key)
            if self.edits[key].action == DELETED:
                return None
            tag = Tag(tag.category, self.edits[key].value)
        return tag
