"""The one reader of users' tables: a header, and below it rows of text."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from earmark._util.text import decode_text, name_key
from earmark.corpus import table_formats
from earmark.corpus.cells import unescape
from earmark.corpus.table_formats import BadQuotes, Row, TableError, check_size, read_bytes, sheets_of
from earmark.errors import UserError, nearest

ID_COLUMNS = ("id", "song_id", "clip_id", "track_id")
PATH_COLUMNS = ("path", "file_path", "audio_path", "mp3_path", "filename", "file")
KEY_COLUMNS = (*ID_COLUMNS, *PATH_COLUMNS)

HEADER_WITHIN_ROWS = 100
table_error = TableError  # as a feature imports it, whose digest must not move

_TOTAL = re.compile(r"(?i)\s*((grand |sub)?totals?|sum|summe|gesamt|average|mean|count)[\s:(]*(\d[\d.,]* \w+\)?)?")
_FIGURE = re.compile(r"([-+$€£]?\d[\d\s.,:%eE+-]*( \w+)?)?")


@dataclass(frozen=True)
class Table:
    """`rows` can be read once. Each is its number, as an editor shows it, and a cell for each name in `header`."""

    path: Path
    header: list[str]
    rows: Iterator[Row]
    format: str = ""  # `parquet`, `xlsx`, or the delimiter of a text
    header_row: int = 0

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
        """Return an error that names this table and a row of it."""
        return TableError(self.path, cause, row)


def read_table(
    path: str | Path,
    *,
    key_columns: Collection[str] = ("id", "path"),
    raw: bool = False,
    head: bool = False,
    unheaded: bool = False,
) -> Table:
    """Open a table. Its header is the first row that names one of `key_columns` or, given none, the first row.

    Blank rows, repeats of the header and totals below the last song are dropped, and short rows are filled with
    empty cells. Cells lose the spaces around them and the escape of `earmark.corpus.cells`, unless `raw` is set.
    With `head`, only the header is sure to be read, so the file may be of any size. With `unheaded`, columns past
    the last name are kept, under empty names.
    """
    path = Path(path)
    keys = {name_key(name) for name in key_columns}
    for readings in sheets_of(path, head=head):
        if found := [(top, reading) for reading in readings if (top := _down_to_header(reading.rows, keys))]:
            break
    else:
        wanted = f"a column named {' or '.join(map(repr, key_columns))}" if keys else "any text"
        raise TableError(path, f"found no header: none of its first rows has {wanted}")
    # The right delimiter is the one that splits the header into the most cells.
    top, (format_, rows) = min(found, key=lambda candidate: (len(candidate[0]), -len(candidate[0][-1][1])))
    (number, cells), rows = _join_levels(top, rows, keys)
    header = [unescape(cell.strip()) for cell in cells]
    if unheaded:
        rows = iter(below := list(rows))
        header += [""] * (max((len(row) for _, row in below), default=0) - len(header))
    while not (header[-1] or unheaded):
        header.pop()
    body = _body(path, rows, cells, header, raw=raw)
    names = [name_key(name) for name in header]
    if set(names) & keys & set(map(name_key, KEY_COLUMNS)):
        body = _without_footer(body, [column for column, name in enumerate(names) if name in map(name_key, ID_COLUMNS)])
    return Table(path, header, body, format_, number)


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return the lines of a plain list that are not blank, with their numbers."""
    lines = enumerate(re.split(r"\r\n?|\n", decode_text(read_bytes(path), prose=False).rstrip("\x1a")), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def _down_to_header(rows: Iterator[Row], keys: set[str]) -> list[Row]:
    """Return the rows down to the header, or none if there is no header."""
    top = []
    with suppress(BadQuotes):
        for row in islice(rows, HEADER_WITHIN_ROWS):
            top.append(row)
            names = {name_key(cell) for cell in row[1]} - {""}
            if names & keys if keys else names:
                return top
    return []


def _join_levels(top: list[Row], rows: Iterator[Row], keys: set[str]) -> tuple[Row, Iterator[Row]]:
    """Return the header and the rows below. pandas writes a row for each level of names, then one that names the index.

    FMA's tables are like that: the levels `artist` and `name` become `artist_name`.
    """

    def names_the_index(cells: list[str]) -> bool:
        return len(cells) > 1 and name_key(cells[0]) in keys and not "".join(cells[1:]).strip()

    if not top[-1][1][0].strip() and (below := next(rows, None)):  # A level may itself hold the name `id`.
        if not names_the_index(below[1]):
            return top[-1], chain([below], rows)
        top = [*top, below]
    number, cells = top[-1]
    levels = [level for _, level in top[:-1] if len(level) == len(cells) and all(level[1:3])]
    if not (levels and names_the_index(cells)):
        return top[-1], rows
    joined = ["_".join(filter(None, map(str.strip, names))) for names in zip(*levels, strict=True)]
    return (number, [cells[0], *joined[1:]]), rows


def _body(path: Path, rows: Iterator[Row], as_written: list[str], header: list[str], *, raw: bool) -> Iterator[Row]:
    width, total, limit = len(header), 0, table_formats.MAX_CELLS
    for number, cells in rows:
        total += width if len(cells) <= width else len(cells)
        if total > limit or number > table_formats.MAX_ROWS:
            check_size(path, rows=number, cells=total)
        text = "".join(cells)
        if not text.strip() or cells == as_written:
            continue
        if len(cells) != width:
            extra = [cell for cell in cells[width:] if cell.strip()]
            if extra and name_key(header[-1]) == "tags" and all("---" in cell for cell in extra):
                cells[width - 1] = ";".join([cells[width - 1], *extra])  # MTG-Jamendo's tags run on past the header.
            elif extra and len(cells) > len(as_written):
                cause = f"{len(cells)} cells under a header of {width}"
                raise TableError(path, f"{cause}; put quotes around a value that holds the separator", number)
            cells = cells[:width] + [""] * (width - len(cells))
        if not raw:
            cells = list(map(str.strip, cells))
            cells = list(map(unescape, cells)) if "'" in text else cells
        yield number, cells


def _without_footer(rows: Iterator[Row], id_columns: list[int]) -> Iterator[Row]:
    held: list[Row] = []
    for row in rows:
        cells = row[1]
        if (not cells[0] or is_total(cells[0])) and _is_footer(cells, id_columns):
            held.append(row)
            continue
        if held:
            yield from held
            held.clear()
        yield row


def is_total(cell: str) -> bool:
    """Return whether a cell says `Total`, `Sum` or the like."""
    return _TOTAL.fullmatch(cell) is not None


def _is_footer(cells: list[str], id_columns: list[int]) -> bool:
    """A footer is a word such as `Total`, then only figures. A song of that title has an id or a path."""
    label = next(filter(None, cells), "")
    first = cells.index(label)
    return (
        is_total(label)
        and all(_FIGURE.fullmatch(cell.strip()) for cell in cells[first + 1 :])
        and not any(cells[column] for column in id_columns if column != first)
    )
