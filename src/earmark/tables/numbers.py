"""From an Arrow column to numbers, however a program or a spreadsheet wrote them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from earmark._util.text import NO_NUMBER
from earmark._util.types import Indices
from earmark.corpus.table import Table
from earmark.corpus.table_formats import arrow_strings
from earmark.errors import UserError

_LARGEST = np.finfo(np.float32).max
_PADDING = " \t\r\n\xa0'"  # with the apostrophe that keeps a spreadsheet from running `-1` as a formula
_RESPELLINGS = {",": ".", "−": "-", "true": "1", "false": "0"}
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?%?$"
_THOUSAND = r"^[-−+]?[1-9]\d{0,2}[.,]\d{3}$"

Cell = tuple[int, str]  # its row and its text


def is_numeric(kind: Any) -> bool:
    """Say whether pyarrow can cast a type to numbers."""
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null)
    return any(test(kind) for test in tests)


def has_decimal_comma(text: str) -> bool:
    """Say whether a number has a comma that cannot separate thousands."""
    return "," in text and not re.match(_THOUSAND, text)


class NumberReader:
    """Reads the numbers of one table. Call `finish` after the last: only then is it known what `1,234` means."""

    def __init__(self, table: Table) -> None:
        self.words: dict[int, Cell] = {}  # the first in each column
        self._table = table
        self._decimal_marks: set[str] = set()
        self._thousands: dict[str, Cell] = {}  # the first number in which each mark could separate thousands

    def read(self, cells: Any, rows: Indices, column: int, list_length: int | None) -> NDArray[Any]:
        """Return a (rows, numbers) block, with NaN for words and for what is missing."""
        if list_length:
            block = self._from_lists(cells, rows, column, list_length)
        else:
            block = (_floats(cells) if is_numeric(cells.type) else self._from_text(arrow_strings(cells), rows, column))[
                :, None
            ]
        if (is_too_large := np.abs(block) > _LARGEST).any():
            index, place = np.argwhere(is_too_large)[0]
            raise self._no_number((rows[index], f"{block[index, place]:g}".replace("+", "")), column)
        return block

    def finish(self, with_words: Mapping[int, NDArray[Any]], columns: int) -> None:
        """Refuse a number that is ambiguous, and a word among numbers, given the columns that have `words`."""
        for mark, (row, text) in self._thousands.items():
            if self._decimal_marks - {mark} or (mark == "," and mark not in self._decimal_marks):
                cause = f"{text!r} could be a decimal or a thousand; save the numbers with decimal points only"
                raise self._table.error(f"{cause}, and no thousands separators", row)
        for column, values in with_words.items():
            if len(with_words) == columns or not np.isnan(values).all():
                raise self._no_number(self.words[column], column)

    def _from_lists(self, cells: Any, rows: Indices, column: int, width: int) -> NDArray[Any]:
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        for index in np.flatnonzero((lengths != width) & (lengths > 0))[:1]:
            cause = (
                f"the list in {self._table.header[column]!r} has {lengths[index]} numbers, but the first has {width}"
            )
            raise self._table.error(cause, rows[index])
        values = _floats(cells.flatten()).reshape(-1, width)
        block = np.full((len(rows), width), np.nan, dtype=values.dtype)
        block[lengths > 0] = values
        return block

    def _from_text(self, cells: Any, rows: Indices, column: int) -> NDArray[Any]:
        def first(mask: Any) -> Cell | None:
            index = pc.index(mask, True).as_py()
            return None if index < 0 else (rows[index], cells[index].as_py().strip())

        text = pc.ascii_lower(pc.utf8_trim(cells, _PADDING))
        plain = text = pc.if_else(pc.is_in(text, pa.array(NO_NUMBER)), None, text)
        for written, meant in _RESPELLINGS.items():
            plain = pc.replace_substring(plain, written, meant)
        is_number = pc.match_substring_regex(plain, _NUMBER)
        if word := first(pc.invert(is_number)):
            if fault := first(pc.invert(pc.or_(is_number, pc.match_substring_regex(text, r"^\pL")))):
                raise self._no_number(fault, column)
            self.words.setdefault(column, word)
            text, plain = pc.if_else(is_number, text, None), pc.if_else(is_number, plain, None)
        for mark in ".,":
            if (has_mark := pc.match_substring(text, mark)).true_count:
                is_thousand = pc.match_substring_regex(text, _THOUSAND)
                if thousand := first(pc.and_(has_mark, is_thousand)):
                    self._thousands.setdefault(mark, thousand)
                if first(pc.and_not(has_mark, is_thousand)):
                    self._decimal_marks.add(mark)
        return _floats(pc.utf8_rtrim(plain, "%")) / np.where(pc.ends_with(plain, "%").fill_null(False), 100, 1)

    def _no_number(self, cell: Cell, column: int) -> UserError:
        advice = "write it plainly, without units or thousands separators, or leave the cell empty"
        name = self._table.header[column]
        return self._table.error(f"{cell[1]!r} in column {name!r} is not a finite number; {advice}", cell[0])


def _floats(cells: Any) -> NDArray[Any]:
    return np.asarray(cells if cells.type == pa.float32() else cells.cast(pa.float64(), safe=False))
