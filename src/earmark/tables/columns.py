"""A table's columns as texts and as a matrix of numbers, by way of Arrow and a batch of rows at a time."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import DTypeLike, NDArray

from earmark._util.text import NO_NUMBER
from earmark._util.types import Indices
from earmark.corpus.cells import unescape
from earmark.corpus.table import KEY_COLUMNS, Table, is_total, read_table
from earmark.corpus.table_formats import MAX_BYTES, arrow_strings, check_count, check_size, damage_named
from earmark.tables.numbers import NumberReader, has_decimal_comma, is_numeric

# The numbers of some rows, as an editor shows them, and their Arrow columns by the places of these in the header.
Batch = tuple[Indices, Mapping[int, Any]]

_BATCH_CELLS = 2**20
_NULLS = sorted({spelling for word in NO_NUMBER for spelling in (word, word.upper(), word.title())} | {"NaN"})


class Texts(NamedTuple):
    """A column of text, whose row `i` holds `values[codes[i]]`."""

    values: list[str]
    codes: NDArray[np.int32]


class Columns(NamedTuple):
    """`matrix` is (rows, names), with NaN where a cell is empty. `rows` are the numbers that an editor shows."""

    texts: list[Texts]
    names: list[str]
    matrix: NDArray[Any]
    rows: Indices


def read_columns(table: Table, texts: list[int], numbers: list[int], dtype: DTypeLike = np.float32) -> Columns:
    """Read some columns of a table, of which only the header need have been read. The first of `texts` is its id.

    Of `numbers`, a column of nothing but words, such as remarks, is left out, and a column of lists is spread out.
    """
    gather = partial(_gather, table, texts, numbers, dtype)
    if table.format == "parquet":
        with damage_named(table.path, "Parquet"):
            return gather(_parquet(table), _list_lengths(table, numbers))
    if table.format != "xlsx":
        try:
            return gather(_plain_csv(table, texts, numbers), {})
        except pa.ArrowInvalid as error:
            if table.path.stat().st_size > MAX_BYTES:
                cause = f"a table over {MAX_BYTES >> 20} MB must be UTF-8 with plain numbers and even rows ({error})"
                raise table.error(cause) from None
    return gather(_spreadsheet(table), {})


def _gather(
    table: Table,
    texts: list[int],
    numbers: list[int],
    dtype: DTypeLike,
    batches: Iterable[Batch],
    lists: dict[int, int],
) -> Columns:
    """`lists` has the length of each column of lists."""
    sources = [column for column in numbers for _ in range(lists.get(column, 1))]
    reader, matrix, all_rows, chunks = NumberReader(table), np.empty((0, len(sources)), dtype), [], []
    for rows, cells in batches:
        check_count(table.path, (start := len(matrix)) + len(rows), len(sources))
        matrix.resize((start + len(rows), len(sources)), refcheck=False)  # in place, so that memory is not doubled
        if numbers:
            blocks = [reader.read(cells[column], rows, column, lists.get(column)) for column in numbers]
            np.concatenate(blocks, axis=1, out=matrix[start:])
        all_rows.append(rows)
        chunks.append([arrow_strings(cells[column]).dictionary_encode() for column in texts])
    if not len(matrix):
        raise table.error("there are no rows below the header")
    reader.finish({column: matrix[:, sources.index(column)] for column in reader.words}, len(numbers))
    names = [
        f"{table.header[column]}_{place}" if column in lists else table.header[column]
        for column in numbers
        for place in range(0 if column in reader.words else lists.get(column, 1))
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise table.error(f"two columns are named {repeated[0]!r}; rename one")
    if reader.words:
        matrix = matrix.take([place for place, column in enumerate(sources) if column not in reader.words], axis=1)
    return Columns([_texts(own) for own in zip(*chunks, strict=True)], names, matrix, np.concatenate(all_rows))


def _texts(chunks: Sequence[Any]) -> Texts:
    column = pa.chunked_array(chunks).combine_chunks()
    values = [unicodedata.normalize("NFC", unescape(text.strip())) for text in column.dictionary.to_pylist()]
    return Texts(values, column.indices.to_numpy())


def _plain_csv(table: Table, texts: list[int], numbers: list[int]) -> Iterator[Batch]:
    """Read a table as programs write it. Raises `ArrowInvalid` at anything that a spreadsheet or a person adds."""
    types = dict.fromkeys(range(len(table.header)), pa.string()) | dict.fromkeys(numbers, pa.float64())
    types[len(table.header)] = pa.null()  # Cells past the header may be the halves of numbers with decimal commas.
    named, row = {f"f{column}": kind for column, kind in types.items()}, table.header_row + 1
    # Arrow reads ahead in a thread. Given a Python file, that thread aborts the process if it exits meanwhile.
    for batch in pyarrow.csv.open_csv(
        pa.OSFile(os.fsencode(table.path)),
        pyarrow.csv.ReadOptions(skip_rows=row - 1, autogenerate_column_names=True, block_size=2**22, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=table.format, ignore_empty_lines=False, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=named,
            include_columns=list(named),
            include_missing_columns=True,
            null_values=_NULLS,
            decimal_point=_decimal_mark(table, numbers),
        ),
    ):
        cells = dict(zip(types, batch.columns, strict=True))
        if any(
            id_.strip() in ("", table.header[texts[0]]) or is_total(id_) for id_ in cells[texts[0]].unique().to_pylist()
        ):
            raise pa.ArrowInvalid("a row has no id, repeats the header or is a total")
        # pyarrow lets a quote that is not closed take the rows below into its cell.
        signs = {column: '"|\n' if column in texts else "\n" for column, kind in types.items() if kind == pa.string()}
        if any(pc.match_substring_regex(cells[column], sign).true_count for column, sign in signs.items()):
            raise pa.ArrowInvalid("a quote is out of place")
        yield np.arange(row, row := row + len(batch)), cells


def _decimal_mark(table: Table, numbers: list[int]) -> str:
    """Return a comma if the first rows have one that cannot separate thousands. Arrow then refuses any point."""
    rows = islice(table.rows, 0 if table.format == "," else 20)
    return "," if any(has_decimal_comma(cells[column]) for _, cells in rows for column in numbers) else "."


def _spreadsheet(table: Table) -> Iterator[Batch]:
    """Read a table by the rules of a songs table."""
    rows = read_table(table.path, key_columns=KEY_COLUMNS, raw=True).rows
    while batch := list(islice(rows, 1 + _BATCH_CELLS // len(table.header))):
        numbers, cells = zip(*batch, strict=True)
        yield np.array(numbers), dict(enumerate(pa.array(column, pa.string()) for column in zip(*cells, strict=True)))


def _parquet(table: Table) -> Iterator[Batch]:
    with table.path.open("rb") as stream:
        file, row, text_bytes = pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False), 1, 0
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        cells = sum(group.column(column).num_values for group in groups for column in range(group.num_columns))
        width = max(1, cells // max(1, file.metadata.num_rows))  # A list counts as its numbers.
        check_count(table.path, file.metadata.num_rows, width - 1)
        for batch in file.iter_batches(min(2**16, max(256, _BATCH_CELLS // width)), use_threads=False):
            text_bytes += sum(
                column.nbytes for column in batch.columns if column.type in (pa.string(), pa.large_string())
            )
            check_size(table.path, size=text_bytes // 4)  # Repeated values are stored once, in the file and in `Texts`.
            yield np.arange(row, row := row + len(batch)), dict(enumerate(batch.columns))


def _list_lengths(table: Table, columns: list[int]) -> dict[int, int]:
    """Return the length of the first list in each column of lists of numbers. A list of words counts as one word."""
    with table.path.open("rb") as stream:
        types, lengths = pq.read_schema(stream).types, {}
    for column in (column for column in columns if pa.types.is_nested(types[column])):
        element = getattr(types[column], "value_type", types[column])
        if pa.types.is_nested(element):
            cause = f"column {table.header[column]!r} is nested more deeply than a list"
            raise table.error(f"{cause}; give each song one flat list of numbers")
        if is_numeric(element):
            found = (pc.list_value_length(cells[column]).to_pylist() for _, cells in _parquet(table))
            lengths[column] = next(filter(None, chain.from_iterable(found)), 1)
    return lengths
