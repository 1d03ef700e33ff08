"""CSV, TSV, xlsx and Parquet, each as numbered rows of text."""

import csv
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from earmark._util.text import decode_text
from earmark.corpus.cells import path_text
from earmark.errors import UserError

MAX_BYTES = 512 * 2**20
MAX_CELLS = 100_000_000
MAX_ROWS = 20_000_000
MAX_NUMBERS = 2**30
MAX_LINE_CHARACTERS = 2**20
HEAD_BYTES = 4 * MAX_LINE_CHARACTERS

Row = tuple[int, list[str]]


class Reading(NamedTuple):
    """One way to read a sheet. `format` is `parquet`, `xlsx`, or the delimiter of a text."""

    format: str
    rows: Iterator[Row]


class TableError(UserError):
    """A fault in a user's file. `row` is as an editor numbers it."""

    def __init__(self, path: Path | str, cause: str, row: int | None = None) -> None:
        super().__init__(path, cause, row)
        self.path, self.cause, self.row = path, cause, row

    def __str__(self) -> str:
        return f"{path_text(self.path)}{f', row {self.row}' if self.row else ''}: {self.cause}"


class BadQuotes(TableError):
    """Also what comes of reading a table with another table's delimiter."""


def check_size(path: Path, *, size: int = 0, rows: int = 0, cells: int = 0) -> None:
    """Refuse a table that is too large to read as text."""
    if size > MAX_BYTES or rows > MAX_ROWS or cells > MAX_CELLS:
        limits = f"{MAX_BYTES >> 20} MB unpacked, {MAX_ROWS:,} rows and {MAX_CELLS:,} cells"
        raise TableError(path, f"too large; the limits for a table are {limits}")


def check_count(path: Path, rows: int, width: int) -> None:
    """Refuse a matrix that is too large to read as numbers."""
    if rows > MAX_ROWS or rows * width > MAX_NUMBERS:
        raise TableError(path, f"too large; the limits are {MAX_ROWS:,} rows and {MAX_NUMBERS:,} numbers")


def read_bytes(path: Path, count: int | None = None) -> bytes:
    """Return the first `count` bytes of a user's file, or all of one that is within the limit."""
    try:
        if not path.is_file():
            raise TableError(path, "not a file" if path.exists() else "no such file")
        if count is None:
            check_size(path, size=path.stat().st_size)
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise TableError(path, error.strerror or str(error)) from None


def sheets_of(path: Path, *, head: bool = False) -> list[list[Reading]]:
    """Return each sheet's possible readings. A text is one sheet, with a reading for each delimiter.

    With `head`, a text is read only far enough to find its header.
    """
    start = read_bytes(path, 4)
    if start == b"PAR1":
        return [[Reading("parquet", _guarded(path, _parquet_rows(path)))]]
    if start == b"PK\x03\x04":
        return [[Reading("xlsx", _guarded(path, sheet))] for sheet in _guarded(path, _workbook(path))]
    content = read_bytes(path, HEAD_BYTES if head else None)
    if head and len(content) == HEAD_BYTES:
        content = content.rpartition(b"\n")[0] or content
    text = "\0" if start == b"\xd0\xcf\x11\xe0" else decode_text(content, prose=False)
    if "\0" in text:
        raise TableError(path, "not a table that can be read; save it as CSV in UTF-8, xlsx or Parquet")
    check_size(path, rows=max(text.count("\n"), text.count("\r")))
    content = text.rstrip("\x1a").encode("utf-8", "replace")
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="").readlines()
    if len(longest := max(lines, key=len, default="")) >= MAX_LINE_CHARACTERS:
        cause = f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
        raise TableError(path, cause, lines.index(longest) + 1)
    return [[Reading(delimiter, _text_rows(path, lines, delimiter)) for delimiter in ",;\t"]]


def _text_rows(path: Path, lines: list[str], delimiter: str) -> Iterator[Row]:
    done = 0
    while True:
        start = done
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield done + 1, cells
                done = start + reader.line_num
            return
        except csv.Error as error:
            if delimiter == "," or sum(map(len, lines[done : start + reader.line_num])) > csv.field_size_limit():
                cause = f"a quote is out of place or never closed, or a cell is too long ({error})"
                raise BadQuotes(path, cause, done + 1) from None
        # Tag editors export with `;` or tabs and quote nothing, so in `"Heroes" (live)` the quotes are text.
        yield done + 1, lines[done].rstrip("\r\n").split(delimiter)
        done += 1


def _guarded(path: Path, items: Iterator[Any]) -> Iterator[Any]:
    with damage_named(path, "xlsx or Parquet"):
        yield from items


@contextmanager
def damage_named(path: Path, formats: str) -> Iterator[None]:
    """Turn the errors of many kinds, which readers of binary formats raise on a damaged file, into a `UserError`."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise TableError(path, f"damaged, or not {formats} ({error})") from None


def _workbook(path: Path) -> Iterator[Iterator[Row]]:
    import openpyxl

    content = read_bytes(path)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(path, size=sum(member.file_size for member in archive.infolist()))
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs state them wrongly, which would drop rows.
            yield enumerate(([_shown(cell) for cell in row] for row in sheet.iter_rows()), 1)


def _shown(cell: Any) -> str:
    """A spreadsheet may hold `007` as the number 7 in the format `000`."""
    if isinstance(cell.value, int) and set(cell.number_format or "") == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return _text(cell.value)


def _text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    if isinstance(value, bytes):
        return decode_text(value)
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None else str(value)


def arrow_strings(column: Any) -> Any:
    """Return a pyarrow array as the strings that a spreadsheet would show."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    elif not (pa.types.is_integer(column.type) or column.type in (pa.string(), pa.large_string())):
        return pa.array(map(_text, column.to_pylist()), pa.string())
    return column.cast(pa.string()).fill_null("")


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow.parquet as pq

    with path.open("rb") as stream:
        file = pq.ParquetFile(stream)
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        yield 0, ["" if name.startswith("__index_level_") else name for name in file.schema_arrow.names]
        rows = file.metadata.num_rows
        check_size(path, size=size, rows=rows, cells=rows * file.metadata.num_columns)
        number, size = 1, 0
        for batch in file.iter_batches(batch_size=512, use_threads=False):
            size += batch.nbytes  # Repeated values are stored once, so the stated size can be far too low.
            check_size(path, size=size)
            columns = [arrow_strings(column).to_numpy(zero_copy_only=False) for column in batch.columns]
            yield from enumerate(map(list, zip(*columns, strict=True)), number)
            number += batch.num_rows
