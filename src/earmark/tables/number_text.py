"""Numbers as spreadsheets and people write them."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import NO_NUMBER
from earmark.corpus.cells import unescape
from earmark.corpus.table import Table

FLOAT32_MAX = float(np.finfo(np.float32).max)

_TRUTH = {"true": "1", "false": "0"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def is_word(cell: str) -> bool:
    """Return whether a cell starts with a letter, and is neither a truth value nor `NA` or the like."""
    text = cell.strip().lower()
    return text[:1].isalpha() and text not in NO_NUMBER and text not in _TRUTH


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
        if value is None or "_" in text or not abs(value) <= FLOAT32_MAX:
            advice = "write it plainly, without units or thousands separators, or leave the cell empty"
            name = self._table.header[column]
            raise self._table.error(f"{text!r} in column {name!r} is not a finite number; {advice}", row)
        if mark := "," if "," in text else "." if "." in text else "":
            if _GROUPED.fullmatch(text):
                self._doubtful.setdefault(mark, (row, text))
            else:
                self._certain.add(mark)
        return value

    def numbers(self, cells: list[str], row: int, columns: list[int]) -> NDArray[np.float64]:
        """Like `number` for some cells of a row, and much faster once the table's decimal mark is known."""
        texts = [cells[column] for column in columns]
        line = "\0".join(texts)
        marks = {mark for mark in ".," if mark in line}
        if marks <= self._certain and len(self._certain) < 2 and "_" not in line:
            try:
                values = np.array([text or "nan" for text in line.replace(",", ".").split("\0")], dtype=np.float64)
                if not (np.abs(values) > FLOAT32_MAX).any():
                    return values
            except ValueError:
                pass
        return np.array([self.number(cells[column], row, column) for column in columns], dtype=np.float64)

    def finish(self) -> None:
        """Refuse the table if one of its numbers was ambiguous."""
        for mark, (row, text) in self._doubtful.items():
            if self._certain - {mark} or (mark == "," and mark not in self._certain):
                cause = f"{text!r} could be a decimal or a thousand; save the numbers with decimal points only"
                raise self._table.error(f"{cause}, and no thousands separators", row)
