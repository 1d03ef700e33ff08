import subprocess
import sys

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import UserError
from earmark.tables import columns
from earmark.tables.features import read_feature_table, read_social_tags


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b\n007,1.125,-0.5\n8,,2e3\n",
        "ID;a;b\n007;1,125;-0,5\n8;NA;2000\n",
        "id;a;b\n007;112,5%;-0.5\n8;-;2000\n",
        ',id,a,Remarks,b,fold\n0,007,"1,125",,"−0,5",1\n1,8,,checked 2x,2E+03,2\n',
    ],
)
def test_feature_tables_in_every_spelling(save, text):
    ids, names, matrix = read_feature_table(save(text))
    assert (ids, names, matrix.dtype) == (["007", "8"], ["a", "b"], np.float32)
    np.testing.assert_array_equal(matrix, [[1.125, -0.5], [np.nan, 2000]])


@given(st.lists(st.floats(width=32, allow_infinity=False), min_size=1, max_size=8), st.sampled_from(".,"))
def test_numbers_read_back_exactly(save, values, mark):
    values = [0.5, *values]
    text = "id;x\n" + "".join(f"{row};{value!r}\n".replace(".", mark) for row, value in enumerate(values))
    np.testing.assert_array_equal(read_feature_table(save(text))[2][:, 0], np.float32(values))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1;2\n1;3", "row 3: duplicate id '1': row 2"),
        ("1;2\n2;fast", "row 3: 'fast' in column 'x'"),
        ("1;inf\n2;2", "row 2: 'inf'"),
        ("1;2\n2;1e99", "row 3: '1e99'"),
        ("1;2\n2;120 bpm", "row 3: '120 bpm'"),
        ("1;1,500\n2;12", "row 2: '1,500' could be a decimal or a thousand"),
        ("1;0,5\n2;1.500", "row 3: '1.500' could be"),
        (";2", "row 2: the id is empty"),
        ("1;0,5\n2;1.234,5", "row 3: '1.234,5'"),
        ("1;1,234,567", "row 2: '1,234,567'"),
        ("1;1 234", "row 2: '1 234'"),
        ("1;2\n\n3\n4;fast", "row 5: 'fast'"),
        ("1;2;\n2;3;4", "row 3: 3 cells"),
        ("1;2\n2;3;4", "row 3: 3 cells"),
        ('1;2\n2;"3\n3;4', 'row 3: ."3. in column'),
        ("", "no rows below the header"),
    ],
)
def test_doubtful_numbers_are_refused(save, rows, message):
    with pytest.raises(UserError, match=message):
        read_feature_table(save(f"id;x\n{rows}\n"))


def test_decimal_commas_are_read_past_the_limit_for_untidy_tables(save, monkeypatch):
    monkeypatch.setattr(columns, "MAX_BYTES", 1)
    np.testing.assert_array_equal(read_feature_table(save("id;x\n1;1,500\n2;-0,25\n"))[2][:, 0], [1.5, -0.25])
    with pytest.raises(UserError, match="plain numbers"):
        read_feature_table(save("id;x\n1;1,500\n2;12\n"))


def test_a_feature_table_may_name_songs_by_path(save):
    assert read_feature_table(save("path,x\n.\\rock\\e\u0301.mp3,1\n"))[0] == ["rock/é.mp3"]


def test_social_tags(save):
    path = save("Id;Tag;Relevance\n007;Rock;0,5\n007;rock ;1\n007;70s;0,25\n8;;\n")
    assert read_social_tags(path) == {"007": {"rock": 1.0, "70s": 0.25}, "8": {}}
    assert read_social_tags(save("id,tag\n1,pop\n")) == {"1": {"pop": 1.0}}
    with pytest.raises(UserError, match="Did you mean 'relevence'"):
        read_social_tags(save("id,tag,relevence\n1,pop,1\n"))
    with pytest.raises(UserError, match="row 2: the relevance"):
        read_social_tags(save("id,tag,relevance\n1,pop,-1\n"))


@pytest.mark.parametrize(
    "content",
    [
        "id;a;b\né;1,5;\nSum;2;1\nNA;3;0\n".encode("cp1252"),
        "id\ta\tb\r\né\t1.5\t\r\nSum\t2\t1\r\nNA\t3\t0\r\n".encode("utf-16"),
        "Mine\n\nid,a,b\n\né,1.5,\n,,\nid,a,b\nSum,2,1\n \nNA,3,0\nTotal,6.5,1\n\x1a",
        "id,a,b\né,1.5\nSum,2,1,\nNA,3,0\nTotal,6.5\n",
        "id,a,b\né,1.5,,\nSum,2,1,\nNA,3,0,\n",
        "id,a,b,,\né,1.5,\nSum,2,1\nNA,3,0\n",
        '"id", "a", "b"\n"é", "1.5", n/a\n "Sum", 2, True\nNA, +3, FALSE\n',
        'id,a,"long\nremark",b\né,1.5,"two\nlines",\nSum,2,,1\nNA,3,fine,0\n',
        'id;title;a;b\né;7" single;1.5;\nSum;"Heroes" (live);2;1\nNA;Last;3;0\n',
    ],
)
def test_an_untidy_table_reads_as_a_clean_one(save, content):
    ids, names, matrix = read_feature_table(save(content))
    assert (ids, names) == (["é", "Sum", "NA"], ["a", "b"])
    np.testing.assert_array_equal(matrix, [[1.5, np.nan], [2, 1], [3, 0]])


def test_a_stray_quote_does_not_swallow_a_row(save):
    ids, _, matrix = read_feature_table(save('id;title;a\n1;"7 inch;1\n2;"Heroes" (live);2\n3;Last;3\n'))
    assert (ids, matrix[:, 0].tolist()) == (["1", "2", "3"], [1, 2, 3])


def test_a_long_table_is_judged_as_a_whole(save):
    lines = [f"{row};{'x' * 999};1,500" if row % 1000 else f"{row};short" for row in range(10_000)]
    text = "\n".join(["id;title;x", *lines, "é;;"])
    ids, _, matrix = read_feature_table(save(f"{text}0,5".encode("cp1252")))
    assert ids == [*map(str, range(10_000)), "é"]
    np.testing.assert_array_equal(matrix[[999, 9000, 9001, -1], 0], [1.5, np.nan, 1.5, 0.5])
    with pytest.raises(UserError, match="row 10002: '2 dB'"):
        read_feature_table(save(f"{text}2 dB"))


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Mine"], ["id", "a", "remark"], ["007", 1.125, "fine"], [], [8, "NA"], ["Total", 1.125]]:
        book.active.append(row)
    book.save(tmp_path / "mine.xlsx")
    ids, names, matrix = read_feature_table(tmp_path / "mine.xlsx")
    assert (ids, names) == (["007", "8"], ["a"])
    np.testing.assert_array_equal(matrix, [[1.125], [np.nan]])


def test_the_first_list_may_come_late(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "_BATCH_CELLS", 500)
    pq.write_table(pa.table({"id": range(2000), "e": [None] * 1999 + [[1.0, 2.0]]}), tmp_path / "late.parquet")
    np.testing.assert_array_equal(read_feature_table(tmp_path / "late.parquet")[2][-2:], [[np.nan, np.nan], [1, 2]])


def test_an_npz_may_hold_other_arrays(tmp_path):
    np.savez(tmp_path / "all.npz", ids=[7], X=[[1, 2]], titles=np.array(["a"], dtype=object), years=[1984])
    assert read_feature_table(tmp_path / "all.npz")[2].tolist() == [[1, 2]]


@pytest.mark.slow
def test_a_process_that_refuses_a_table_ends_with_its_own_status(tmp_path):
    (file := tmp_path / "empty.csv").write_text("id,loud,tempo\n")
    program = (
        "import sys; from earmark.errors import exit_on_user_error\n"
        "from earmark.tables.features import read_feature_table\n"
        "with exit_on_user_error(): read_feature_table(sys.argv[1])"
    )
    # It is a race with Arrow's thread, which a Python file lost about one time in eight.
    ends = {subprocess.run([sys.executable, "-c", program, file], capture_output=True).returncode for _ in range(30)}
    assert ends == {2}
