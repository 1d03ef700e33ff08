import csv
import io
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.corpus import table_formats as table_module
from earmark.corpus.cells import write_csv
from earmark.corpus.table import read_table
from earmark.corpus.table_formats import MAX_BYTES
from earmark.errors import UserError

CELLS = st.text('aZ09é€’ ,;\t"\n/&', max_size=8).map(str.strip)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def rows_of(path):
    return [cells for _, cells in read_table(path).rows]


@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    preamble=st.sampled_from(["", "sep=;\r\n", "My songs, 2024; draft\r\n\r\n"]),
    trailing=st.sampled_from([[], [""], ["", ""]]),
)
def test_every_way_of_saving_gives_the_same_rows(save, rows, delimiter, encoding, quoting, preamble, trailing):
    rows = [[f"00{index}", *row] for index, row in enumerate(rows)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    for row in [[" ID", "Title", "genre"], *rows]:
        writer.writerows([row + trailing, ["", "", ""], []])
    assert rows_of(save((preamble + text.getvalue()).encode(encoding))) == rows


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("'=-@ "))))
def test_what_we_write_reads_back(save, texts):
    rows = [[str(index), f"{text}."] for index, text in enumerate(texts) if text == text.lstrip() or text[0] == " "]
    file = io.StringIO(newline="")
    write_csv(file, ["id", "text"], rows)
    assert rows_of(save(file.getvalue())) == rows


@given(st.sampled_from([b"", b"id,a\n", b"id;a\n", b"PAR1", b"PK\x03\x04", b"\xff\xfe"]), st.binary(max_size=40))
def test_any_bytes_give_even_rows_or_a_message(save, start, rest):
    path = save(start + rest)
    try:
        table = read_table(path)
        assert all(len(cells) == len(table.header) for _, cells in table.rows)
    except UserError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_are_numbered_as_in_an_editor(save, end):
    text = end.join(["Songs", "id,title", "", '1,"two', 'lines"', "id,title", "2"])
    assert list(read_table(save(text)).rows) == [(4, ["1", f"two{end}lines"]), (7, ["2", ""])]


def test_an_export_that_quotes_nothing_keeps_its_quotes(save):
    path = save('id;title;\n1;"Heroes" (live);\n2;"7 inch;\n3;Last;\n')
    assert rows_of(path) == [["1", '"Heroes" (live)'], ["2", '"7 inch'], ["3", "Last"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found no header"),
        ("name,genre\na,b\n", "found no header.*'id' or 'path'"),
        ("id;genre\n1;Rock\n2;Rock; Pop\n", "row 3: 3 cells under a header of 2"),
        ('id,title\n1,a\n2,"open\n3,b\n', "row 3: a quote"),
        (b"\xd0\xcf\x11\xe0 an old Excel file", "save it as CSV"),
        ("id\n" + "," * 2**21, "row 2: longer than the limit"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_an_ambiguous_table_gets_its_row_and_cause(save, content, message):
    with pytest.raises(UserError, match=f"table.csv.*{message}"):
        rows_of(save(content))


def test_xlsx_reads_as_the_spreadsheet_shows_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the songs"])
    sheet = book.create_sheet()
    for row in [["My songs"], ["Id", "Title", "live"], [7, 1984, True], [], ["008", "NA", None]]:
        sheet.append(row)
    sheet["A3"].number_format = "000"
    book.create_sheet().append(["id", "other"])
    book.save(tmp_path / "songs.xlsx")
    assert list(read_table(tmp_path / "songs.xlsx").rows) == [(3, ["007", "1984", "True"]), (5, ["008", "NA", ""])]


def test_parquet_reads_as_text(tmp_path):
    columns = {"id": ["007", "8"], "fold": [1.0, float("nan")], "genre": [["Rock", "Pop"], None], "n": [None, 2]}
    pq.write_table(pa.table(columns), tmp_path / "songs.parquet")
    assert rows_of(tmp_path / "songs.parquet") == [["007", "1", "Rock; Pop", ""], ["8", "", "", "2"]]


def test_the_limits_count_cells_and_unpacked_size(save, tmp_path, monkeypatch):
    monkeypatch.setattr(table_module, "MAX_CELLS", 1000)
    monkeypatch.setattr(table_module, "MAX_BYTES", 100_000)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 200_000)
    pq.write_table(pa.table({"id": ["a" * 1000] * 500}), tmp_path / "packed.parquet")
    for path in (save("id,a\n" + "1,2\n" * 600), tmp_path / "packed.xlsx", tmp_path / "packed.parquet"):
        assert path.stat().st_size < 100_000
        with pytest.raises(UserError, match="too large"):
            rows_of(path)


def test_a_huge_table_is_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    code = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28));"
        "from earmark.corpus.table import read_table; read_table(sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "huge.csv"], capture_output=True, text=True)
    assert "huge.csv: too large" in done.stderr
