import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpus.small_corpora import table

from earmark.corpus import table_formats
from earmark.corpus.songs import Song
from earmark.errors import UserError
from earmark.labels.corpus import Corpus
from earmark.tables.features import read_feature_table, read_song_features
from earmark.tables.scores import read_scores

pytestmark = pytest.mark.usefixtures("working_folder")

IDS = ["007", "8", "rock/é"]
MATRIX = np.random.default_rng(0).normal(size=(3, 40)).astype(np.float16).astype(np.float32)


def npy_folder(ids, matrix):
    for id_, vector in zip(ids, matrix, strict=True):
        Path("npy", id_).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"npy/{id_}.npy", vector)
    return "npy"


def npz(**arrays):
    np.savez_compressed("all.npz", **arrays)
    return "all.npz"


def parquet(**columns):
    pq.write_table(pa.table(columns), "all.parquet")
    return "all.parquet"


def wide(ids, matrix, suffix):
    frame = pd.DataFrame(matrix, pd.Index(ids, name="id")).rename(columns=str).assign(remark="fine", split="train")
    getattr(frame, f"to_{suffix}")(f"wide.{suffix}")
    return f"wide.{suffix}"


FORMS = {
    "npy": npy_folder,
    "npy of half floats with a batch axis": lambda ids, matrix: npy_folder(ids, matrix[:, None].astype(np.float16)),
    "npz by id": lambda ids, matrix: npz(**dict(zip(ids, matrix, strict=True))),
    "npz of doubles": lambda ids, matrix: npz(ids=ids, X=np.asfortranarray(matrix, dtype=float)),
    "list": lambda ids, matrix: parquet(id=ids, e=list(matrix.astype(float)), genres=[["a", "b"]] * len(ids)),
    "fixed list": lambda ids, matrix: parquet(
        id=ids, e=pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
    ),
    "wide Parquet": lambda ids, matrix: wide(ids, matrix, "parquet"),
    "wide CSV": lambda ids, matrix: wide(ids, matrix, "csv"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_embedding_gives_the_same_matrix(form):
    path = FORMS[form](IDS, MATRIX)
    ids, names, matrix = read_feature_table(path)
    assert (ids, len(set(names)), matrix.dtype) == (IDS, 40, np.float32)
    np.testing.assert_array_equal(matrix, MATRIX)
    for wanted in (["rock/é", "new", "007", "other"], ["8"]):
        corpus = Corpus.of([Song(id_) for id_ in wanted])
        aligned, notes = read_song_features(path, corpus).matrix, corpus.notes
        np.testing.assert_array_equal(aligned, pd.DataFrame(MATRIX, IDS).reindex(wanted))
        assert "not among the songs" in notes[0]


@pytest.mark.parametrize("form", ["npz of doubles", "fixed list"])
def test_memory_is_not_doubled(form):
    ids = [str(row) for row in range(6000)]
    path = FORMS[form](ids, np.ones((6000, 2000), dtype=np.float32))
    songs = [Song(id_) for id_ in reversed(ids)]
    tracemalloc.start()
    matrix = read_song_features(path, Corpus.of(songs)).matrix
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.7 * matrix.nbytes


def test_numbers_are_not_held_to_the_limits_of_text(monkeypatch):
    monkeypatch.setattr(table_formats, "MAX_CELLS", 50)
    pd.DataFrame(MATRIX, pd.Index(IDS, name="id")).to_csv("plain.csv")
    for path in ("plain.csv", wide(IDS, MATRIX, "parquet")):
        assert read_feature_table(path)[2].shape == (3, 40)
    monkeypatch.setattr(table_formats, "MAX_NUMBERS", 50)
    for form in FORMS.values():
        with pytest.raises(UserError, match="too large"):
            read_feature_table(form(IDS, MATRIX))


def test_files_may_be_named_after_the_audio():
    songs = [Song("a/1.mp3"), Song("b/1.mp3"), Song("b/2.mp3")]
    assert read_song_features(npz(**{"b/1": [1], "a/1": [2]}), Corpus.of(songs)).matrix[:2].tolist() == [[2], [1]]
    np.testing.assert_array_equal(
        read_song_features(npz(**{"1": [1], "2": [2]}), Corpus.of(songs)).matrix[:, 0], [np.nan, np.nan, 2]
    )


def test_an_empty_list_is_a_song_without_the_feature():
    matrix = read_feature_table(parquet(id=[1, 2, 3], e=[None, [1.0, None], []], n=[True, None, False]))[2]
    np.testing.assert_array_equal(matrix, [[np.nan, np.nan, 1], [1, np.nan, np.nan], [np.nan, np.nan, 0]])


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda: npy_folder("ab", [np.ones(3), np.ones(4)]), "'b' has 4 numbers, but 'a' has 3"),
        (lambda: npy_folder("a", [np.ones((9, 3))]), r"shape \(9, 3\); save one vector"),
        (lambda: npy_folder("a", [np.array([{}])]), "array of object"),
        (lambda: npz(a=[1, np.inf]), "'a' has a number that is not finite"),
        (lambda: npz(ids=np.array(["a"], dtype=object), X=[[1]]), "dtype=str"),
        (lambda: npz(ids=["a", "b"], X=[[1]]), "a row for each of the 2 ids"),
        (lambda: npz(ids=["a", "a"], X=[[1], [2]]), "duplicate id 'a'"),
        (lambda: npz(z=[1]), "none of its ids is a song's"),
        (lambda: parquet(id=["a", "b"], e=[[1, 2], [3]]), "row 2: the list in 'e' has 1 numbers"),
        (lambda: parquet(id=["a"], e=[[[1], [2]]]), "one flat list"),
        (lambda: parquet(id=["a", "b"], x=[1, -np.inf]), "row 2: '-inf' in column 'x'"),
        (lambda: parquet(id=["a", None], x=[1, 2]), "row 2: the id is empty"),
        (lambda: ".", "no .npy file"),
    ],
)
def test_a_wrong_embedding_gets_its_cause(save, message):
    with pytest.raises(UserError, match=message):
        read_song_features(save(), Corpus.of([Song("a")]))


def test_a_cut_off_file_is_named():
    file = Path(npy_folder(["a"], MATRIX[:1]), "a.npy")
    file.write_bytes(file.read_bytes()[:-8])
    with pytest.raises(UserError, match="'a' cannot be read"):
        read_feature_table("npy")


def test_decimal_commas_in_a_comma_separated_table_are_not_cut_off():
    Path("t.csv").write_text("id,x\na,0,5\nb,1,5\n")
    with pytest.raises(UserError, match="row 2: 3 cells"):
        read_feature_table("t.csv")


ROWS = ["2,genre,pop,0.4", "1,genre,Rock,0.1", "1,Genre,Pop,0.2", "2,genre,Rock,0.3", "9,genre,Rock,1", "1,mood,Pop,1"]


def scores(rows, header="id,category,tag,score", **keywords):
    Path("theirs.csv").write_text("\n".join([header, *rows]) + "\n")
    return read_scores("theirs.csv", table("id,genre\n1,Rock\n2,Pop\n3,\n"), **keywords)


def test_scores_are_aligned_to_the_corpus():
    expected = [[0.2, 0.1], [0.4, 0.3], [np.nan, np.nan]]
    np.testing.assert_array_equal(scores(ROWS), expected)
    np.testing.assert_array_equal(
        scores([row.replace(",", ";").replace(".", ",") for row in ROWS], "ID;Category;Tag;Score"), expected
    )
    both = [f"{row},a" for row in ROWS] + [f"{row}9,b" for row in ROWS]
    np.testing.assert_array_equal(scores(both, "id,category,tag,score,system", system="a"), expected)
    with pytest.raises(UserError, match="name it as one of a, b"):
        scores(both, "id,category,tag,score,system")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[1:3], "no scores for 1 of the 2 songs to be scored, such as '2'"),
        (
            [row.replace("Rock", "Rok") for row in ROWS],
            "1 of the 2 tags, such as 'Rock' of 'genre'. Did you mean 'Rok'",
        ),
        (ROWS[1:], "1 scores are missing, such as that of 'Pop' for '2'"),
        ([*ROWS, "1,genre,rock,0.5"], "row 8: a second score of 'Rock' for '1': row 3"),
        ([*ROWS, "3,genre,Rock,high"], "row 8: 'high' in column 'score'"),
    ],
)
def test_incomplete_scores_are_refused(rows, message):
    with pytest.raises(UserError, match=message):
        scores(rows)
