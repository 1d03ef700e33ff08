"""The one reader of users' tables: CSV, TSV, Parquet and xlsx, all as rows of text."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from earmark._util.text import decode_text, name_key
from earmark.corpus.cells import path_text, unescape
from earmark.errors import UserError, nearest

ID_COLUMNS = ("id", "song_id", "clip_id", "track_id")
PATH_COLUMNS = ("path", "file_path", "audio_path", "mp3_path", "filename", "file")

MAX_BYTES = 512 * 2**20
MAX_CELLS = 100_000_000
MAX_ROWS = 20_000_000
MAX_LINE_CHARACTERS = 2**20
HEADER_WITHIN_ROWS = 100

_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|average|mean|count)[\s:(]*(\d[\d.,]* \w+\)?)?")
_FIGURE = re.compile(r"([-+$€£]?\d[\d\s.,:%eE+-]*( \w+)?)?")

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """`rows` can be read once. Each is its number, as an editor shows it, and a cell for each name in `header`."""

    path: Path
    header: list[str]
    rows: Iterator[Row]

    def find(self, *names: str) -> int | None:
        """Return the column of the first of `names` that the table has, in any case."""
        keys = [name_key(name) for name in self.header]
        for name in names:
            if keys.count(name_key(name)) > 1:
                raise self.error(f"two columns are named {name!r}; rename one")
            if name_key(name) in keys:
                return keys.index(name_key(name))
        return None

    def column(self, *names: str) -> int:
        """Like `find`, for a column that must be there."""
        column = self.find(*names)
        if column is None:
            raise self.error(f"there is no column {names[0]!r}.{nearest(names[0], self.header)}")
        return column

    def error(self, cause: str, row: int | None = None) -> UserError:
        return table_error(self.path, cause, row)


def table_error(path: Path, cause: str, row: int | None = None) -> UserError:
    return UserError(f"{path_text(path)}{f', row {row}' if row else ''}: {cause}")


def read_table(path: str | Path, *, key_columns: Collection[str] = ("id", "path"), raw: bool = False) -> Table:
    """Open a table. Its header is the first row that names one of `key_columns` or, given none, the first row.

    Blank rows, repeats of the header and totals below the last song are dropped, and short rows are filled with empty cells.
    Cells lose the spaces around them and the escape of `earmark.corpus.cells`, unless `raw` is set.
    """
    path = Path(path)
    keys = {name_key(name) for name in key_columns}
    for readings in _sheets_of(path):
        if found := [(*row, rows) for rows in readings if (row := _find_header(rows, keys))]:
            break
    else:
        wanted = f"a column named {' or '.join(map(repr, key_columns))}" if keys else "any text"
        raise table_error(path, f"found no header: none of its first rows has {wanted}")
    # The right delimiter is the one that splits the header into the most cells.
    _, cells, rows = min(found, key=lambda candidate: (candidate[0], -len(candidate[1])))
    header = [unescape(cell.strip()) for cell in cells]
    while not header[-1]:
        header.pop()
    body = _body(path, rows, cells, len(header), raw=raw)
    names = [name_key(name) for name in header]
    if set(names) & keys & set(map(name_key, ID_COLUMNS + PATH_COLUMNS)):
        body = _without_footer(body, [column for column, name in enumerate(names) if name in map(name_key, ID_COLUMNS)])
    return Table(path, header, body)


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return the lines of a plain list that are not blank, with their numbers."""
    lines = enumerate(decode_text(_read_bytes(path), prose=False).splitlines(), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


class _BadQuotes(UserError):
    """Also what comes of reading a table with another table's delimiter."""


def _find_header(rows: Iterator[Row], keys: set[str]) -> Row | None:
    with suppress(_BadQuotes):
        for number, cells in islice(rows, HEADER_WITHIN_ROWS):
            names = {name_key(cell) for cell in cells} - {""}
            if names & keys if keys else names:
                return number, cells
    return None


def _body(path: Path, rows: Iterator[Row], header: list[str], width: int, *, raw: bool) -> Iterator[Row]:
    for count, (number, cells) in enumerate(rows, 1):
        _check_size(path, rows=count, columns=max(width, len(cells)))
        text = "".join(cells)
        if not text.strip() or cells == header:
            continue
        if len(cells) > len(header) and "".join(cells[width:]).strip():
            cause = f"{len(cells)} cells under a header of {width}; put quotes around a value that holds the separator"
            raise table_error(path, cause, number)
        cells = cells[:width] + [""] * (width - len(cells))
        if not raw:
            cells = list(map(str.strip, cells))
            cells = list(map(unescape, cells)) if "'" in text else cells
        yield number, cells


def _without_footer(rows: Iterator[Row], id_columns: list[int]) -> Iterator[Row]:
    held: list[Row] = []
    for row in rows:
        if is_total(row[1], id_columns):
            held.append(row)
            continue
        if held:
            yield from held
            held.clear()
        yield row


def is_total(cells: list[str], id_columns: list[int]) -> bool:
    """Return whether a row is a word such as `Total`, then only figures. A song of that title has an id or a path."""
    label = next(filter(None, cells), "")
    if not _TOTAL.fullmatch(label.strip()):
        return False
    first = cells.index(label)
    figures = all(_FIGURE.fullmatch(cell.strip()) for cell in cells[first + 1 :])
    return figures and not any(cells[column] for column in id_columns if column != first)


def _check_size(path: Path, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS or rows * columns > MAX_CELLS:
        limits = f"{MAX_BYTES >> 20} MB unpacked, {MAX_ROWS:,} rows and {MAX_CELLS:,} cells"
        raise table_error(path, f"too large; the limits for a table are {limits}")


def _read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise table_error(path, "not a file" if path.exists() else "no such file")
        _check_size(path, size=path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise table_error(path, error.strerror or str(error)) from None


def _sheets_of(path: Path) -> list[list[Iterator[Row]]]:
    """Return each sheet's possible readings. A text is one sheet, with a reading for each delimiter."""
    content = _read_bytes(path)
    if content.startswith(b"PAR1"):
        return [[_guarded(path, _parquet_rows(path))]]
    if content.startswith(b"PK\x03\x04"):
        return [[_guarded(path, sheet)] for sheet in _guarded(path, _workbook(path, content))]
    text = "\0" if content.startswith(b"\xd0\xcf\x11\xe0") else decode_text(content, prose=False)
    if "\0" in text:
        raise table_error(path, "not a table that can be read; save it as CSV in UTF-8, xlsx or Parquet")
    _check_size(path, rows=max(text.count("\n"), text.count("\r")))
    content = text.rstrip("\x1a").encode("utf-8", "replace")
    return [[_text_rows(path, content, delimiter) for delimiter in ",;\t"]]


def _text_rows(path: Path, content: bytes, delimiter: str) -> Iterator[Row]:
    stream = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    lines: Iterator[str] = iter(lambda: stream.readline(MAX_LINE_CHARACTERS), "")
    record: list[str] = []

    def remembered(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            if len(line) == MAX_LINE_CHARACTERS:
                raise table_error(path, f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters", number)
            record.append(line)
            yield line

    number = 1
    while True:
        try:
            for cells in csv.reader(remembered(lines), delimiter=delimiter, skipinitialspace=True, strict=True):
                yield number, cells
                number += len(record)
                record.clear()
            return
        except csv.Error as error:
            if delimiter == "," or "field limit" in str(error):
                cause = f"a quote is out of place or never closed, or a cell is too long ({error})"
                raise _BadQuotes(str(table_error(path, cause, number))) from None
        # Tag editors export with `;` or tabs and quote nothing, so in `"Heroes" (live)` the quotes are text.
        yield number, record[0].rstrip("\r\n").split(delimiter)
        number += 1
        lines = chain(record[1:], lines) if record[1:] else lines
        record.clear()


def _guarded(path: Path, items: Iterator[Any]) -> Iterator[Any]:
    """The readers of binary formats raise errors of many kinds on a damaged file."""
    try:
        yield from items
    except UserError:
        raise
    except Exception as error:
        raise table_error(path, f"damaged, or neither xlsx nor Parquet ({error})") from None


def _workbook(path: Path, content: bytes) -> Iterator[Iterator[Row]]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_size(path, size=sum(member.file_size for member in archive.infolist()))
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


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    def texts(column: Any) -> list[str]:
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        elif not (pa.types.is_integer(column.type) or pa.types.is_string(column.type)):
            return list(map(_text, column.to_pylist()))
        return list(column.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False))

    with path.open("rb") as stream:
        file = pq.ParquetFile(stream)
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        _check_size(path, size=size, rows=file.metadata.num_rows, columns=file.metadata.num_columns)
        yield 0, ["" if name.startswith("__index_level_") else name for name in file.schema_arrow.names]
        number, size = 1, 0
        for batch in file.iter_batches(batch_size=512, use_threads=False):
            size += batch.nbytes  # Repeated values are stored once, so the stated size can be far too low.
            _check_size(path, size=size)
            yield from enumerate(map(list, zip(*map(texts, batch.columns), strict=True)), number)
            number += batch.num_rows
