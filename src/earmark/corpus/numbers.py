"""Users' tables of numbers: their own features, and social tags."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import NO_NUMBER, folded, name_key, tidy
from earmark.corpus.cells import unescape
from earmark.corpus.listing import cell_id
from earmark.corpus.table import ID_COLUMNS, PATH_COLUMNS, Table, read_table
from earmark.errors import UserError

_TRUTH = {"true": "1", "false": "0"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_FLOAT32_MAX = float(np.finfo(np.float32).max)


class NumberReader:
    """Reads the numbers of one table, which may have decimal points or decimal commas.

    Call `finish` after the last: only then is it known whether `1,234` could mean two things.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._certain: set[str] = set()
        self._doubtful: dict[str, tuple[int, str]] = {}

    def number(self, text: str, row: int, column: int) -> float:
        """Return a cell's number, or NaN if it is empty or says `NA`."""
        text = unescape(text.strip()).replace("−", "-")
        text = _TRUTH.get(text.lower(), text)
        if text.lower() in NO_NUMBER:
            return math.nan
        try:
            value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
        except ValueError:
            value = None
        if value is None or "_" in text or not abs(value) <= _FLOAT32_MAX:
            advice = "write it plainly, without units or thousands separators, or leave the cell empty"
            name = self._table.header[column]
            raise self._table.error(f"{text!r} in column {name!r} is not a finite number; {advice}", row)
        if mark := "," if "," in text else "." if "." in text else "":
            if _GROUPED.fullmatch(text):
                self._doubtful.setdefault(mark, (row, text))
            else:
                self._certain.add(mark)
        return value

    def numbers(self, cells: list[str], row: int, columns: list[int]) -> NDArray[np.float32]:
        """Like `number` for some cells of a row, and much faster once the table's decimal mark is known."""
        texts = [cells[column] for column in columns]
        line = "\0".join(texts)
        marks = {mark for mark in ".," if mark in line}
        if marks <= self._certain and len(self._certain) < 2 and "_" not in line:
            try:
                values = np.array([text or "nan" for text in line.replace(",", ".").split("\0")], dtype=np.float64)
                if not (np.abs(values) > _FLOAT32_MAX).any():
                    return values.astype(np.float32)
            except ValueError:
                pass
        return np.array([self.number(cells[column], row, column) for column in columns], dtype=np.float32)

    def finish(self) -> None:
        for mark, (row, text) in self._doubtful.items():
            if self._certain - {mark} or (mark == "," and mark not in self._certain):
                cause = f"{text!r} could be a decimal or a thousand; save the numbers with decimal points only"
                raise self._table.error(f"{cause}, and no thousands separators", row)


def read_feature_table(path: str | Path) -> tuple[list[str], list[str], NDArray[np.float32]]:
    """Return the ids, the names of the columns, and a (songs, columns) matrix with NaN where a cell is empty.

    A column of nothing but words, such as remarks, is left out. A word among numbers is an error.
    """
    table = read_table(path, key_columns=(*ID_COLUMNS, *PATH_COLUMNS), raw=True)
    song_id = _id_reader(table)
    # A nameless column is a row index; the others here describe a song, and `fold` must never become a feature.
    ignored = {name_key(name) for name in ("", "title", "artist", "album", "fold", *ID_COLUMNS, *PATH_COLUMNS)}
    columns = [column for column, name in enumerate(table.header) if name_key(name) not in ignored]
    names = [table.header[column] for column in columns]
    if not names:
        raise table.error("there is no column of numbers beside the id")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise table.error(f"two columns are named {repeated[0]!r}; rename one")
    reader = NumberReader(table)
    rows: dict[str, int] = {}
    values = []
    words: dict[int, tuple[int, str]] = {}
    for row, cells in table.rows:
        song = song_id(cells, row)
        if rows.setdefault(song, row) != row:
            raise table.error(f"duplicate id {song!r}: row {rows[song]} has it too", row)
        _blank_words(cells, row, words, list(words))
        try:
            values.append(reader.numbers(cells, row, columns))
        except UserError:
            _blank_words(cells, row, words, columns)
            values.append(reader.numbers(cells, row, columns))
    reader.finish()
    if not values:
        raise table.error("there are no rows below the header")
    matrix = np.stack(values)
    for column, (row, text) in words.items():
        if len(words) == len(columns) or not np.isnan(matrix[:, columns.index(column)]).all():
            raise table.error(f"{text!r} in column {table.header[column]!r} is not a number", row)
    kept = [index for index, column in enumerate(columns) if column not in words]
    return list(rows), [names[index] for index in kept], matrix[:, kept] if words else matrix


def _blank_words(cells: list[str], row: int, words: dict[int, tuple[int, str]], columns: list[int]) -> None:
    """Empty the cells that start with a letter, and remember the first of each column in `words`."""
    for column in columns:
        text = cells[column].strip()
        if text[:1].isalpha() and text.lower() not in NO_NUMBER and text.lower() not in _TRUTH:
            words.setdefault(column, (row, text))
            cells[column] = ""


def read_social_tags(path: str | Path) -> dict[str, dict[str, float]]:
    """Return the relevance of each song's tags, which are folded to lower case.

    Without a column for it, relevance is 1. A song whose only row has no tag is known to have none.
    """
    table = read_table(path, key_columns=(*ID_COLUMNS, *PATH_COLUMNS), raw=True)
    song_id = _id_reader(table)
    tag_column = table.column("tag", "tags")
    column = table.find("relevance", "weight", "count", "score")
    if column is None and len(list(filter(None, table.header))) > 2:
        column = table.column("relevance")
    reader = NumberReader(table)
    songs: dict[str, dict[str, float]] = {}
    for row, cells in table.rows:
        tags = songs.setdefault(song_id(cells, row), {})
        if tag := folded(unescape(tidy(cells[tag_column]))):
            relevance = 1.0 if column is None else reader.number(cells[column], row, column)
            if not relevance >= 0:
                raise table.error(f"the relevance of {tag!r} must be a number, 0 or more", row)
            tags[tag] = max(relevance, tags.get(tag, 0.0))
    reader.finish()
    return songs


def _id_reader(table: Table) -> Callable[[list[str], int], str]:
    """Return a function from a row to its song's id, formed as the songs table forms it."""
    column = table.column(*ID_COLUMNS, *PATH_COLUMNS)
    is_path = table.find(*ID_COLUMNS) is None
    base = str(table.path.absolute().parent)

    def song_id(cells: list[str], row: int) -> str:
        if not (text := unescape(cells[column].strip())):
            raise table.error(f"the {table.header[column]} is empty", row)
        return cell_id(text, base) if is_path else unicodedata.normalize("NFC", text)

    return song_id
