"""CSV writing, with reversible escapes for formulas and for paths that are not UTF-8."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from earmark._util.files import atomic
from earmark._util.text import NO_NUMBER, folded

# Marks that already precede a formula's first character count too. That makes the escape reversible, and leaves
# an ordinary apostrophe, as in 'Til Tuesday, alone in both directions.
_FORMULA = re.compile(r"'*[=+\-@ \t\r\n]")
# Bytes that are not UTF-8, and those that begin a terminal's escape sequences.
_ESCAPED = "x(?:[89a-f][0-9a-f]|1b|5c)"
_UNPRINTABLE = re.compile(rf"[\udc80-\udcff\x1b\x80-\x9f]|\\(?={_ESCAPED})")
_BYTES = re.compile(rf"(?:\\{_ESCAPED})+")
_YES = re.compile(r"1([.,]0+)?(e\+?0+)?|true|yes|y|x")
_NO = re.compile(r"0([.,]0+)?(e\+?0+)?|false|no|n")


def flag_value(cell: str) -> int | None:
    """Return what a cell of a 0/1 column says: 1, 0, or -1 if it is empty. Return None for any other text."""
    text = folded(cell)
    return -1 if text in NO_NUMBER else 1 if _YES.fullmatch(text) else 0 if _NO.fullmatch(text) else None


def escape(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula, or whose leading space it would drop."""
    return "'" + text if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    """Undo `escape`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def path_text(path: object) -> str:
    r"""Return a path as valid Unicode that a terminal will not obey: a byte that is not UTF-8 becomes `\xe9`.

    Only a backslash that would be taken for such an escape is itself escaped, as `\x5c`. Any other name stays as it is.
    """
    return _UNPRINTABLE.sub(lambda match: "\\x" + os.fsencode(match[0]).hex(" ").replace(" ", "\\x"), str(path))


def text_path(text: str) -> str:
    """Undo `path_text`."""
    return _BYTES.sub(lambda match: os.fsdecode(bytes.fromhex(match[0].replace("\\x", ""))), text)


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write to a text stream opened with `encoding="utf-8", newline=""`.

    Text is escaped, numbers are not, and None and NaN are empty. Pass paths through `path_text` first.
    """
    # With a bare \n as the terminator, Python before 3.13 would leave a cell that holds \r unquoted.
    writer = csv.writer(_UnixLines(file), lineterminator="\r\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


class _UnixLines:
    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, line: str) -> None:
        self._file.write(line.removesuffix("\r\n") + "\n")


def _cell(value: object) -> str:
    if isinstance(value, str):
        return escape(value).encode("utf-8", "backslashreplace").decode()
    return "" if value is None or value != value else str(value)


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Return what `write_csv` would write."""
    write_csv(text := io.StringIO(newline=""), header, rows)
    return text.getvalue()


def save_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a file as `write_csv` does, atomically."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, header, rows)
