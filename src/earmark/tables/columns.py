"""A table's columns as arrays. pyarrow reads the numbers as numbers, a batch at a time."""

import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import DTypeLike, NDArray

from earmark._util.text import NO_NUMBER
from earmark.corpus.cells import unescape
from earmark.corpus.table import KEY_COLUMNS, Table, is_total, read_table
from earmark.corpus.table_formats import MAX_BYTES, arrow_texts, check_count, check_size, damage_named
from earmark.errors import UserError
from earmark.tables.number_text import FLOAT32_MAX, NumberReader, is_word

_BATCH_NUMBERS = 2**20
_NULLS = sorted({spelling for word in NO_NUMBER for spelling in (word, word.upper(), word.title())} | {"NaN"})


class Texts(NamedTuple):
    """A column of text, whose row `i` holds `values[codes[i]]`."""

    values: list[str]
    codes: NDArray[np.int32]


@dataclass
class Columns:
    """`matrix` is (rows, names), with NaN where a cell is empty. `rows` are the numbers that an editor shows."""

    texts: list[Texts]
    names: list[str]
    matrix: NDArray[Any]
    rows: NDArray[np.intp]


class _Untidy(Exception):
    """A text table that pyarrow cannot be trusted with, and that is read cell by cell."""


def read_columns(table: Table, texts: list[int], numbers: list[int], dtype: DTypeLike = np.float32) -> Columns:
    """Read some columns of a table, of which only the header need have been read. The first of `texts` is its id.

    Of `numbers`, a column of nothing but words, such as remarks, is left out, and a column of lists is spread out.
    """
    if table.format == "parquet":
        with damage_named(table.path, "Parquet"):
            return _read_parquet(_Builder(table, texts, numbers, dtype))
    if table.format != "xlsx":
        try:
            return _read_tidy_text(_Builder(table, texts, numbers, dtype))
        except (_Untidy, pa.ArrowInvalid) as error:
            if table.path.stat().st_size > MAX_BYTES:
                cause = f"a table over {MAX_BYTES >> 20} MB must be UTF-8 with plain numbers and even rows ({error})"
                raise table.error(cause) from None
    return _read_cells(_Builder(read_table(table.path, key_columns=KEY_COLUMNS, raw=True), texts, numbers, dtype))


@dataclass
class _Builder:
    """Gathers batches of rows into one matrix, which grows in place."""

    table: Table
    texts: list[int]
    numbers: list[int]
    dtype: DTypeLike
    words: dict[int, tuple[int, str]] = field(default_factory=dict)  # the first in each column, with its row

    def __post_init__(self) -> None:
        self.reader = NumberReader(self.table)
        self.widths = dict.fromkeys(self.numbers, 1)
        self.lists: set[int] = set()
        self._matrix = np.empty((0, 0), dtype=self.dtype)
        self._chunks: list[list[Any]] = [[] for _ in self.texts]
        self._rows = [np.empty(0, dtype=np.intp)]

    def add(self, rows: NDArray[np.intp], texts: list[Any], values: NDArray[Any]) -> None:
        for row, place in np.argwhere(np.abs(values) > FLOAT32_MAX)[:1]:
            self.reader.number(str(values[row, place]), rows[row], self._sources()[place])
        start = len(self._matrix)
        check_count(self.table.path, start + len(rows), values.shape[1])
        self._matrix.resize((start + len(rows), values.shape[1]), refcheck=False)
        self._matrix[start:] = values
        self._rows.append(rows)
        for chunks, column in zip(self._chunks, texts, strict=True):
            chunks.append(column.dictionary_encode())

    def from_cells(self, cells: list[str], row: int) -> NDArray[np.float64]:
        """Read a row's numbers, and note its words."""
        if not self.numbers:
            return np.empty(0)
        self._blank_words(cells, row, list(self.words))
        with suppress(UserError):
            return self.reader.numbers(cells, row, self.numbers)
        self._blank_words(cells, row, self.numbers)
        return self.reader.numbers(cells, row, self.numbers)

    def from_cell(self, cell: str, row: int, column: int) -> float:
        if is_word(cell):
            self.words.setdefault(column, (row, cell.strip()))
            return np.nan
        return self.reader.number(cell, row, column)

    def _blank_words(self, cells: list[str], row: int, columns: list[int]) -> None:
        for column in columns:
            if is_word(cells[column]):
                self.words.setdefault(column, (row, cells[column].strip()))
                cells[column] = ""

    def _sources(self) -> list[int]:
        """Return the table's column for each of the matrix."""
        return [column for column, width in self.widths.items() for _ in range(width)]

    def finish(self) -> Columns:
        self.reader.finish()
        header, matrix, sources = self.table.header, self._matrix, self._sources()
        if not len(matrix):
            raise self.table.error("there are no rows below the header")
        for column, (row, text) in self.words.items():
            if len(self.words) == len(self.numbers) or not np.isnan(matrix[:, sources.index(column)]).all():
                raise self.table.error(f"{text!r} in column {header[column]!r} is not a number", row)
        names = [
            f"{header[column]}_{place}" if column in self.lists else header[column]
            for column, width in self.widths.items()
            for place in range(width)
            if column not in self.words
        ]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise self.table.error(f"two columns are named {repeated[0]!r}; rename one")
        if self.words:
            matrix = _keep_columns(matrix, [place for place, column in enumerate(sources) if column not in self.words])
        return Columns([_texts(chunks) for chunks in self._chunks], names, matrix, np.concatenate(self._rows))


def _keep_columns(matrix: NDArray[Any], kept: list[int]) -> NDArray[Any]:
    """Drop the other columns without a second matrix."""
    flat, step = matrix.reshape(-1), max(1, _BATCH_NUMBERS // matrix.shape[1])
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step][:, kept]
        flat[start * len(kept) : start * len(kept) + block.size] = block.ravel()
    matrix.resize((len(matrix), len(kept)), refcheck=False)
    return matrix


def _texts(chunks: list[Any]) -> Texts:
    column = pa.chunked_array(chunks).combine_chunks()
    values = [unicodedata.normalize("NFC", unescape(text.strip())) for text in column.dictionary.to_pylist()]
    return Texts(values, column.indices.to_numpy())


def _read_tidy_text(builder: _Builder) -> Columns:
    table = builder.table
    types = {f"f{column}": pa.string() for column in builder.texts}
    types |= {f"f{column}": pa.float64() for column in builder.numbers}
    beyond = f"f{len(table.header)}"  # Cells past the header may be the halves of numbers with decimal commas.
    row = table.header_row + 1
    with table.path.open("rb") as file:
        batches = pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(
                skip_rows=table.header_row, autogenerate_column_names=True, block_size=2**22, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=table.format, ignore_empty_lines=False, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=types | {beyond: pa.null()},
                include_columns=[*types, beyond],
                include_missing_columns=True,
                null_values=_NULLS,
            ),
        )
        for batch in batches:
            values = np.empty((len(batch), len(builder.numbers)), order="F")
            for place, column in enumerate(builder.numbers):
                values[:, place] = batch[f"f{column}"].to_numpy(zero_copy_only=False)
            if (np.abs(values) > FLOAT32_MAX).any():
                raise _Untidy("a number is not finite")
            builder.add(np.arange(row, row + len(batch)), batch.columns[: len(builder.texts)], values)
            row += len(batch)
    columns = builder.finish()
    ids = columns.texts[0]
    if "" in ids.values or table.header[builder.texts[0]] in ids.values or is_total(ids.values[ids.codes[-1]]):
        raise _Untidy("a row has no id, repeats the header or is a total")
    if any('"' in value for column in columns.texts for value in column.values):
        raise _Untidy("a quote is out of place")
    return columns


def _read_cells(builder: _Builder) -> Columns:
    size = max(1, _BATCH_NUMBERS // 8 // len(builder.table.header))
    while batch := list(islice(builder.table.rows, size)):
        texts = [pa.array([cells[column] for _, cells in batch], pa.string()) for column in builder.texts]
        values = np.array([builder.from_cells(cells, row) for row, cells in batch])
        builder.add(np.array([row for row, _ in batch]), texts, values)
    return builder.finish()


def _read_parquet(builder: _Builder) -> Columns:
    table, row, text_bytes = builder.table, 1, 0
    with table.path.open("rb") as stream:
        file = pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
        names = file.schema_arrow.names
        for column in builder.numbers:
            if pa.types.is_nested(file.schema_arrow.types[column]):
                builder.widths[column] = _list_width(table, file, names[column])
                builder.lists.add(column)
        width = sum(builder.widths.values())
        check_count(table.path, file.metadata.num_rows, width)
        size = min(2**16, max(256, _BATCH_NUMBERS // max(width, 1)))
        for batch in file.iter_batches(size, use_threads=False):
            rows = np.arange(row, row + len(batch))
            texts = [_as_text(batch[column]) for column in builder.texts]
            text_bytes += sum(column.nbytes for column in texts)
            check_size(table.path, size=text_bytes // 4)  # Repeated values are stored once, here as in the file.
            blocks = [_as_numbers(builder, batch[column], rows, column) for column in builder.numbers]
            builder.add(rows, texts, np.hstack([np.empty((len(rows), 0), dtype=builder.dtype), *blocks]))
            row += len(batch)
    return builder.finish()


def _list_width(table: Table, file: Any, name: str) -> int:
    """Return the length of the first list of numbers in a column; a list of words counts as one word."""
    kind = getattr(file.schema_arrow.field(name).type, "value_type", None)
    if kind is None or pa.types.is_nested(kind):
        raise table.error(f"column {name!r} is nested more deeply than a list; give each song one flat list of numbers")
    if not _is_numeric(kind):
        return 1
    lengths = (pc.max(pc.list_value_length(batch[0])).as_py() for batch in file.iter_batches(1, columns=[name]))
    return int(next(filter(None, lengths), 1))


def _is_numeric(kind: Any) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null)
    return any(test(kind) for test in tests)


def _as_text(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_integer(column.type) or column.type in (pa.string(), pa.large_string()):
        return column.cast(pa.string()).fill_null("")
    return pa.array(arrow_texts(column), pa.string())


def _floats(column: Any) -> NDArray[Any]:
    floats = column if column.type == pa.float32() else column.cast(pa.float64(), safe=False)
    return np.asarray(floats.to_numpy(zero_copy_only=False))


def _as_numbers(builder: _Builder, array: Any, rows: NDArray[np.intp], column: int) -> NDArray[Any]:
    """Return a (rows, width) block."""
    if _is_numeric(array.type):
        return _floats(array)[:, None]
    if column not in builder.lists or not _is_numeric(array.type.value_type):
        cells = zip(arrow_texts(array), rows.tolist(), strict=True)
        return np.array([[builder.from_cell(cell, row, column)] for cell, row in cells])
    width, lengths = builder.widths[column], pc.list_value_length(array).fill_null(0).to_numpy()
    for index in np.flatnonzero((lengths != width) & (lengths > 0))[:1]:
        cause = f"the list in {builder.table.header[column]!r} has {lengths[index]} numbers, but the first has {width}"
        raise builder.table.error(cause, rows[index])
    values = _floats(array.flatten()).reshape(-1, width)
    block = np.full((len(rows), width), np.nan, dtype=values.dtype)
    block[lengths > 0] = values
    return block
