from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from corpus.small_corpora import labels, read, table, touch
from sklearn.metrics import average_precision_score, roc_auc_score

from earmark.errors import UserError
from earmark.options import validate
from earmark.settings import Settings
from earmark.tables.features import read_song_features
from earmark.tables.scores import read_scores, scored_cells

pytestmark = pytest.mark.usefixtures("working_folder")

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, **settings):
    return read(**yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text()) | settings)


def save(name, text):
    touch(name)
    Path(name).write_text(text, encoding="utf-8", newline="")


def parts(**texts):
    for part, text in texts.items():
        save(f"{part}/songs.csv", text)
    return {part: f"{part}/songs.csv" for part in texts}


@pytest.mark.parametrize("column", ["split", "Fold"])
def test_a_column_of_words_is_a_fixed_split(column):
    text = f"id,genre,{column}\n1,a,train\n2,b,Training\n3,a,valid\n4,b,TEST\n5,,\n"
    assert [(song.split, song.fold) for song in table(text).songs] == [
        (part, "") for part in ("train", "train", "validation", "test", "")
    ]
    assert {(song.split, song.fold) for song in table(text, fixed_split=False).songs} == {("", "")}


def test_a_split_column_of_something_else_is_left_alone():
    corpus = table("id,genre,split,fold\n1,a,left,1\n2,b,right,2\n")
    assert [(song.split, song.fold) for song in corpus.songs] == [("", "1"), ("", "2")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,a,train\n2,b,tset", "row 3: the split is 'tset'"),
        ("1,a,train\n2,b,valid", "no song has the split 'test'"),
        ("1,a,train\n2,b,train\n3,a,test\n4,b,", "row 5: the song has labels but no split"),
    ],
)
def test_a_doubtful_split_is_refused(rows, message):
    with pytest.raises(UserError, match=message):
        table(f"id,genre,split\n{rows}\n")


def test_only_training_labels_choose_the_tags():
    train = "id,genre,split\n1,a,train\n2,a,train\n3,b,train\n4,b;c,train\n"
    for genre in "acd":
        corpus = table(train + "".join(f"t{n},{genre},test\n" for n in range(9)), min_songs=2)
        assert list(labels(corpus)) == ["genre:a", "genre:b"]


def test_two_corpora_give_the_tags_they_share_and_keep_their_songs_apart():
    touch("train/a.mp3", "train/b.mp3", "train/c.mp3", "test/a.mp3", "test/z.mp3")
    songs = parts(
        train="id,path,genre,mood\n1,a.mp3,Rock,Sad\n2,b.mp3,Jazz,Calm\n3,c.mp3,Folk,Calm\n",
        test='Genre;File;ID\nrock;a.mp3;1\n"Jazz; Soul";z.mp3;9\n',
    )
    corpus = read(songs, tags="genre,mood")
    assert labels(corpus) == {"genre:Jazz": "01001", "genre:Rock": "10010"}
    assert [song.id for song in corpus.songs] == ["train/1", "2", "3", "test/1", "9"]
    assert [Path(song.path).parent.name for song in corpus.songs] == [song.split for song in corpus.songs]
    save("theirs.csv", "id,tag,score\n1,Rock,4\n1,Jazz,3\n9,Rock,2\n9,Jazz,1\n")
    assert read_scores("theirs.csv", corpus)[3:].tolist() == [[3, 4], [1, 2]]


def test_a_test_table_without_labels_takes_no_tag_away():
    corpus = read(parts(train="id,genre\n1,a\n2,b\n", test="id\n3\n"))
    assert labels(corpus) == {"genre:a": "10?", "genre:b": "01?"}


def test_mistakes_in_a_part_name_its_table():
    with pytest.raises(UserError, match=r"test/songs.csv, row 3: '2' is in the train table too"):
        read(parts(train="id,genre\n1,a\n2,b\n", test="id,genre\n3,a\n2,b\n"))
    with pytest.raises(UserError, match=r"test/songs.csv, row 2: '3' has several values"):
        read(parts(train="id,c\n1,a\n2,b\n", test="id,c\n3,a;b\n"), classes="c")


def test_paths_start_at_the_audio_folder_and_scores_need_no_audio():
    text = "id,path,genre\nx,00/1.mp3,a\ny,00/2.mp3,b\n"
    with pytest.raises(UserError, match="audio_folder"):
        table(text)
    corpus = table(text, tables={"theirs": "theirs.npz"})
    assert [song.path for song in corpus.songs] == ["", ""]
    np.savez("theirs.npz", **{"00/2": [2.0], "00/1": [1.0]})
    assert read_song_features("theirs.npz", corpus).matrix.tolist() == [[1], [2]]
    touch("audio/00/1.mp3")
    assert table(text, audio_folder="audio").songs[0].path == str(Path("audio/00/1.mp3").absolute())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"songs": {"train": "a.csv"}}, "test: Field required"),
        ({"songs": {"train": "a", "valid": "b", "test": "c"}}, "Did you mean 'validation'"),
        ({"excerpt": "spred"}, "or `spread`"),
        ({"excerpt": [60, 30]}, "1 to 600 s apart"),
    ],
)
def test_wrong_settings(given, message):
    with pytest.raises(UserError, match=message):
        validate(Settings, given)


def test_settings_survive_json():
    touch("Rock, slow.m3u")
    settings = Settings(songs={"train": "a", "test": "b"}, excerpt="Spread", playlists="Rock, slow.m3u")
    assert (settings.excerpt, len(settings.playlists), Settings(excerpt="0,30").excerpt) == ("spread", 1, (0, 30))
    assert Settings(**settings.model_dump(mode="json")).model_dump() == settings.model_dump()


def test_jamendo_gives_the_published_figures(shared):
    folder = shared / "reference/jamendo"
    songs = {part: folder / f"autotagging_moodtheme-{part}.tsv" for part in ("train", "validation", "test")}
    corpus = example("jamendo", songs=songs, min_songs=10, scores={"vggish": folder / "vggish_scores.parquet"})
    assert corpus.labels.truth.shape == (9949 + 3802 + 4231, 56)
    assert (corpus.songs[0].artist, list(corpus.labels.categories)) == ("artist_000087", ["mood/theme"])
    test = scored_cells(corpus).all(axis=1)
    truth, scores = corpus.labels.truth[test], read_scores(folder / "vggish_scores.parquet", corpus)[test]
    figures = [
        100 * metric(truth, scores, average=average)
        for average in ("macro", "micro")
        for metric in (roc_auc_score, average_precision_score)
    ]
    assert figures == pytest.approx([72.5821, 10.7734, 77.5029, 14.0913], abs=1e-4)


def test_jamendo_with_several_categories_and_low_quality_audio():
    touch("01/1.low.mp3", "02/2.mp3")
    corpus = table(
        "TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS\r\n"
        "track_1\tartist_1\talbum_1\t01/1.mp3\t30.0\tgenre---pop\tgenre---rock\tinstrument---piano\r\n"
        "track_2\tartist_2\talbum_2\t02/2.mp3\t30.0\tgenre---rock\r\n"
    )
    assert labels(corpus) == {"genre:pop": "10", "instrument:piano": "10"}
    assert [Path(song.path).name for song in corpus.songs] == ["1.low.mp3", "2.mp3"]


def test_magnatagatune_in_both_variants():
    flags = np.random.default_rng(0).random((160, 188)) < np.where(
        np.arange(188) % 3 | (np.arange(188) >= 150), 0.02, 0.5
    )
    flags[15, :150] = False
    paths = [f"{row % 16:x}/band_{row % 7}-live_hits-01-song_{row}-0-29.mp3" for row in range(160)]
    frame = pd.DataFrame(flags.astype(int), columns=[f"tag {column}" for column in range(188)]).assign(mp3_path=paths)
    touch(*(f"MagnaTagATune/{path}" for path in paths))
    frame.to_csv("MagnaTagATune/annotations_final.csv", sep="\t", index_label="clip_id", quoting=1)
    corpus = example("magnatagatune")
    assert [tag.name for tag in corpus.labels.tags] == [f"tag {column}" for column in range(0, 150, 3)]
    assert [song.split for song in corpus.songs[:16]] == ["train"] * 12 + ["validation"] + ["test"] * 3
    assert (corpus.songs[8].artist, corpus.songs[8].album, corpus.songs[8].group) == ("band 1", "live hits", "band 1")
    assert scored_cells(corpus).any(axis=1).sum() == 30 and "are kept" in corpus.notes[0]
    dropped = example("magnatagatune", drop_untagged=True)
    assert scored_cells(dropped).any(axis=1).sum() == 29 and "are dropped" in dropped.notes[0]
    assert len(example("magnatagatune", tags="*", fixed_split=False).labels.tags) > 150


def test_fma_as_pandas_writes_it():
    names = "album id,album title,artist id,artist name,set split,set subset,track genre_top,track genres"
    rows = {
        2: [1, "A", 7, "AWOL", "training", "small", "Hip-Hop", [21]],
        5: [2, 'B, "live"\nagain', 8, "Kurt", "training", "small", "Pop", [10, 21]],
        1003: [3, "C", 9, "Nicky", "test", "medium", "Pop", [10]],
        1004: [3, "C", 9, "Nicky", "test", "small", "Hip-Hop", [21]],
        1005: [4, "D", 6, "Lux", "validation", "large", None, []],
    }
    touch("fma_small/000/000002.mp3", "fma_metadata/tracks.csv")
    index = pd.Index(rows, name="track_id")
    columns = pd.MultiIndex.from_tuples(map(str.split, names.split(",")))
    pd.DataFrame(rows.values(), index, columns).to_csv("fma_metadata/tracks.csv")
    corpus = example("fma", subset=None)
    assert labels(corpus) == {"genre:Hip-Hop": "101", "genre:Pop": "010"}
    assert [(song.id, song.artist, song.split) for song in corpus.songs][::2] == [
        ("2", "AWOL", "train"),
        ("1004", "Nicky", "test"),
    ]
    assert corpus.songs[0].path == str(Path("fma_small/000/000002.mp3").absolute())
    assert len(example("fma", subset="medium", audio_folder="fma_small").songs) == 4
    save("fma_metadata/genres.csv", "genre_id,#tracks,title\n10,2,Pop\n21,3,Hip-Hop\n")
    assert labels(example("fma", tags="genres")) == {"genres:Pop": "010"}

    columns = pd.MultiIndex.from_product([["mfcc"], ["mean", "std"], ["01"]], names=["feature", "statistics", "number"])
    pd.DataFrame(np.arange(10.0).reshape(5, 2), index, columns).to_csv("features.csv")
    matrix, names, _ = read_song_features("features.csv", corpus)
    assert (names, matrix.tolist()) == (["mfcc_mean_01", "mfcc_std_01"], [[0, 1], [2, 3], [6, 7]])


def test_gtzan_lists():
    for number, part in enumerate(["train", "valid", "test"]):
        save(f"GTZAN/{part}_filtered.txt", f"blues/blues.0000{number}.wav\r\nrock/rock.0000{number}.wav\r\n")
        touch(f"GTZAN/genres/blues/blues.0000{number}.au", f"GTZAN/genres/rock/rock.0000{number}.wav")
    corpus = example("gtzan")
    assert (labels(corpus), corpus.labels.classes) == ({"genre:blues": "101010", "genre:rock": "010101"}, ("genre",))
    assert all(Path(song.path).exists() for song in corpus.songs)
    assert [song.split for song in corpus.songs[::2]] == ["train", "validation", "test"]


def test_the_mandel_and_ellis_example():
    save("songs.csv", "id,artist,genre\n1,A,a\n2,B,b\n")
    assert example("mandel_ellis").labels.classes == ("genre",)
