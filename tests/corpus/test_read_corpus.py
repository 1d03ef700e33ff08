import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from corpus.small_corpora import labels, read, table, touch
from tagfiles.tagged_files import song_from_file

from earmark.corpus.cal500 import parse_word
from earmark.corpus.folder import find_audio
from earmark.errors import UserError

pytestmark = pytest.mark.usefixtures("working_folder")


def test_text_stays_text():
    corpus = table("ID,Title,Artist,Genre\n007,1984,NA,Pop/Rock\n7,NA,[masked],R&B\n")
    assert [(s.id, s.title, s.artist, s.group) for s in corpus.songs] == [
        ("007", "1984", "NA", "na"),
        ("7", "NA", "[masked]", "[masked]"),
    ]
    assert labels(corpus) == {"genre:Pop/Rock": "10", "genre:R&B": "01"}


def test_spellings_are_one_tag_shown_in_the_commonest():
    corpus = table("id,genre\n1,ROCK\n2,rock \n3,rock;Café\n4,Cafe\u0301;\n5,\n")
    assert labels(corpus) == {"genre:Café": "0011?", "genre:rock": "1110?"}


def test_empty_can_mean_negative_but_not_for_a_class():
    corpus = table("id,a,b\n1,x1,p\n2,,q\n3,x1,\n", tags="a", classes="b", empty_means="negative")
    assert labels(corpus) == {"a:x1": "101", "b:p": "10?", "b:q": "01?"}
    assert corpus.labels.classes == ("b",)


def test_tags_that_cannot_be_learned_are_listed():
    corpus = table("id,genre\n1,all;most;half;rare\n2,all;most;half\n3,all;most\n4,all\n", min_songs=2)
    assert labels(corpus) == {"genre:half": "1100"}
    reasons = {row.id: row.reason for row in corpus.skipped if row.stage == "tag"}
    assert reasons.keys() == {"all", "most", "rare"}
    assert "every" in reasons["all"] and "absent from only 1" in reasons["most"] and "on 1 of" in reasons["rare"]


def test_a_rare_class_leaves_its_songs_unknown_and_classes_turn_the_default_tags_off():
    corpus = table("id,c,genre\n1,a,g\n2,a,g\n3,b,h\n4,b,h\n5,z,h\n", classes="c", min_songs=2)
    assert labels(corpus) == {"c:a": "1100?", "c:b": "0011?"}


def test_only_tags():
    text = "id,genre,mood\n1,Rock,Sad\n2,Jazz,Rock\n3,Pop,Calm\n"
    assert labels(table(text, tags="genre,mood", only_tags=["jazz", "genre: rock"])) == {
        "genre:Jazz": "010",
        "genre:Rock": "100",
    }
    with pytest.raises(UserError, match="Did you mean 'Jazz'"):
        table(text, only_tags=["Jaz"])


def test_magnatagatune_layout():
    touch("f/a.mp3", "f/b.mp3")
    rows = [["clip_id", "no voice", "cover", "mp3_path"], ["2", "1", "0", "f/a.mp3"], ["6", "0", "1", "f/b.mp3"]]
    corpus = table("".join("\t".join(f'"{cell}"' for cell in row) + "\n" for row in rows), tags="*")
    assert labels(corpus) == {"tags:no voice": "10", "tags:cover": "01"}
    assert [(song.id, song.path, song.cover) for song in corpus.songs][1] == ("6", str(Path("f/b.mp3").absolute()), "")


def test_flag_columns_by_name_and_by_pattern():
    text = "id,guitar,piano,mood_sad,mood_calm,fold\n1,1.0,,TRUE,FALSE,0\n2,0,1,FALSE,TRUE,1\n3,NA,,TRUE,FALSE,1\n"
    moods = {"mood:sad": "101", "mood:calm": "010"}
    assert labels(table(text, tags="guitar,piano,mood_*")) == {"tags:guitar": "10?", "tags:piano": "01?"} | moods
    assert labels(table(text, classes="mood_*")) == moods
    assert "tags:fold" not in labels(table(text, tags="*"))


def test_one_row_per_song_and_tag():
    corpus = table("id,artist,tag\n1,A,rock\n2,B,pop\n1,a,loud\n", tags="tag")
    assert labels(corpus) == {"tag:loud": "10", "tag:pop": "01", "tag:rock": "10"}
    assert "3 rows describe 2 songs" in corpus.notes[0]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("id,title,genre\n1,a,x\n1,b,y\n", {}, "row 3: duplicate id '1': row 2 .* title"),
        ("id,genres\n1,a\n", {}, "named 'genre'.*Did you mean 'genres'"),
        ("id,rock\n1,1\n", {}, r'tags: "\*"'),
        ("id,genre,Genre\n1,a,b\n", {}, "two columns are named 'genre'"),
        ("id,genre\n1,a\n2,a\n", {}, "no tag can be learned"),
        ("id,genre\n1,a\n2,\n", {}, "empty_means: negative"),
        ("id,genre\n1,\n", {}, "No song has a value for 'genre'"),
        ("id,genre\n", {}, "no row below the header"),
        ("id,c\n1,a\n2,a;b\n", {"classes": "c"}, "row 3: '2' has several values"),
        ("id,a\n1,1\n2,0\n3,#REF!\n", {"tags": "a"}, "row 4: '#REF!' in the 0/1 column"),
        ("id,genre,fold\n1,a,0\n2,b,\n", {}, "row 3: the song has labels but no fold"),
        ("id,genre\n1,a\n2,b\n", {"group_by": "label"}, "'label', which `group_by`"),
        ("id,genre\n1,a\n2,b\n", {"group_by": "album"}, "'album', which `group_by`"),
        ("path,genre\nx/a.mp3,a\n", {}, "row 2: none of the audio files exists.*/x/a.mp3"),
    ],
)
def test_mistakes_name_the_file_the_row_and_the_cause(text, settings, message):
    with pytest.raises(UserError, match=f"songs.csv.*{message}"):
        table(text, **settings)


def test_an_unlabelled_song_needs_no_fold_and_a_nameless_row_is_listed():
    corpus = table("id,genre,fold\n1,a,01\n2,b,2\n3,,\n,c,1\n")
    assert [song.fold for song in corpus.songs] == ["01", "2", ""]
    assert [row.id for row in corpus.skipped] == ["row 5"]


def test_paths_as_other_systems_write_them(tmp_path):
    touch("Sub/e\u0301.MP3", "Sub/b.mp3", "Sub/b.txt")
    corpus = table(f"path,genre,cover\n.\\sub\\é.mp3,a,no.jpg\n{tmp_path}/Sub/b.mp3,b,\nSub/gone.mp3,b,\n")
    assert [song.id for song in corpus.songs] == ["sub/é.mp3", "Sub/b.mp3", "Sub/gone.mp3"]
    paths = [str(tmp_path / name) for name in ("Sub/e\u0301.MP3", "Sub/b.mp3", "Sub/gone.mp3")]
    assert [song.path for song in corpus.songs] == paths


def test_a_path_column_of_folders_beside_a_filename_column():
    touch("m/a.mp3", "m/b.mp3")
    corpus = table("Genre;Path;Filename;\nx1;m\\;a.mp3;\nx2;m\\;b.mp3;\n")
    assert [song.id for song in corpus.songs] == ["m/a.mp3", "m/b.mp3"]


def test_the_files_fill_in_what_the_table_leaves_out():
    touch("a.mp3", "b.mp3")
    own = {name: {"artist": ["Own"], "genre": ["Own"], "mood": [name]} for name in ("a.mp3", "b.mp3")}
    corpus = table("path,artist,genre\na.mp3,Given,Rock\nb.mp3,,\n", own, tags="genre,mood", empty_means="negative")
    assert [song.artist for song in corpus.songs] == ["Given", "Own"]
    assert labels(corpus) == {"genre:Rock": "10", "mood:a.mp3": "10", "mood:b.mp3": "01"}


def test_a_real_mp3tag_export(shared):
    shutil.copyfile(shared / "reference/tables/mp3tag_export.csv", "export.csv")
    touch("001.mp3")
    songs = read("export.csv", tags="year").songs
    assert len(songs) == 12
    assert (songs[3].id, songs[3].title, songs[3].artist) == ("004.mp3", "Back in Black", "AC/DC")


def test_groups_ignore_case_and_accents_and_no_artist_is_no_group():
    corpus = table("id,artist,genre\n1,Björk,a\n2, BJORK; Guest,b\n3,,a\n4,Unknown Artist,b\n")
    assert [song.group for song in corpus.songs] == ["bjork", "bjork", "", ""]
    assert [song.group for song in read("songs.csv", group_by="none").songs] == [""] * 4


@pytest.mark.parametrize("column", ["artist", "singer"])
def test_artist_identification_groups_by_album(column):
    rows = "1,A,A,Hits\n2,A,A,hits\n3,A,A,Live\n4,B,B,Hits\n5,B,B,Live\n"
    corpus = table("id,artist,singer,album\n" + rows, classes=column)
    assert [song.group for song in corpus.songs] == ["a: hits", "a: hits", "a: live", "b: hits", "b: live"]
    assert "by album" in corpus.notes[0]


def test_artist_identification_with_one_album_each_groups_by_song():
    corpus = table("id,artist,album\n1,A,One\n2,A,One\n3,B,Two\n4,B,Two\n", classes="artist")
    assert {song.group for song in corpus.songs} == {""}
    assert "by song" in corpus.notes[0]


def test_a_folder_gives_each_file_once_under_a_unique_valid_id():
    names = ["-x.mp3", "...And Justice/a {live}.WAV", ".38 Special/'q\".flac", "a.flac", "a.mp3"]
    odd = ["e\u0301.mp3", "é.mp3", os.fsdecode(b"\xe9.mp3")]
    hidden = ["._a.mp3", ".earmark-cache/x.wav", "results/stem.wav", "work/x.wav", ".1f.earmark-partial", "a.txt"]
    touch(*names, *odd, *hidden)
    corpus = read(".", {"a.mp3": {"genre": ["x; y"]}, "a.flac": {"genre": ["z"]}}, cache="work")
    assert [song.id for song in corpus.songs] == [*names, "é.mp3", "é.mp3 (2)", r"\xe9.mp3"]
    assert labels(corpus)["genre:y"] == "???01???"
    assert all(Path(song.path).is_absolute() and Path(song.path).exists() for song in corpus.songs)


def test_links_are_followed_but_not_in_circles():
    touch("music/real/a.mp3", "elsewhere/b.mp3", "private/c.mp3")
    links = {"alias": "real", "real/loop": "..", "up": "..", "out": "../elsewhere", "self": "self", "dead.mp3": "no"}
    for name, target in links.items():
        Path("music", name).symlink_to(target)
    os.mkfifo("music/pipe.mp3")
    assert find_audio("music") == ["music/dead.mp3", "music/out/b.mp3", "music/real/a.mp3"]


def test_ids_survive_a_move():
    touch("old/rock/a.wav", "old/jazz/b.wav", "old/empty/.keep")
    before = read("old", classes="folder")
    Path("old").rename("new")
    after = read("new", classes="folder")
    assert [song.id for song in before.songs] == [song.id for song in after.songs] == ["jazz/b.wav", "rock/a.wav"]


def test_ids_start_at_the_folder_however_it_is_named():
    touch("music/rock/a.wav", "music/jazz/b.wav", "work/.keep")
    assert [song.id for song in read("work/../music").songs] == ["jazz/b.wav", "rock/a.wav"]


def test_one_folder_per_class():
    touch("data/genres/blues/1.au", "data/genres/new.au", "data/genres/rock/2.au")
    assert labels(read("data", classes="folder")) == {"folder:blues": "1?0", "folder:rock": "0?1"}
    corpus = read("data")
    assert labels(corpus) == {"genre:blues": "1?0", "genre:rock": "0?1"}
    assert "folder is taken as its genre" in corpus.notes[0]


def test_artists_and_albums_are_not_taken_for_genres():
    touch("flat/Abba/1.mp3", "flat/Queen/2.mp3", "deep/Abba/Gold/1.mp3", "deep/Queen/Jazz/2.mp3")
    for folder, own in (("flat", {"1.mp3": {"artist": ["ABBA"]}}), ("deep", {})):
        with pytest.raises(UserError, match="classes: folder"):
            read(folder, own)
    assert list(labels(read("deep", tags="parent_folder"))) == ["parent_folder:Gold", "parent_folder:Jazz"]


@pytest.mark.parametrize(
    ("folder", "own"),
    [
        ("Abba - Gold", {}),
        ("Gold (1992) [FLAC]", {"album": ["Gold"]}),
        ("Beatles, The", {"artist": ["The Beatles"]}),
        ("AC_DC", {"artist": ["AC/DC"]}),
    ],
)
def test_nor_are_folders_that_rippers_name_after_them(folder, own):
    touch(f"music/{folder}/1.mp3", "music/other/2.mp3")
    with pytest.raises(UserError, match="classes: folder"):
        read("music", {"1.mp3": own})


def test_a_file_with_two_classes_is_unlabelled():
    touch("1.mp3", "2.mp3", "3.mp3")
    corpus = read(".", {f"{n}.mp3": {"genre": g} for n, g in enumerate([["a"], ["b"], ["a", "b"]], 1)}, classes="genre")
    assert labels(corpus) == {"genre:a": "10?", "genre:b": "01?"}
    assert "3.mp3" in corpus.notes[0]


def test_a_wrong_place_says_what_to_name():
    touch("tables/songs.csv", "one.mp3")
    for songs, message in {"tables": "tables/songs.csv", "nowhere": "no such file", "one.mp3": "is one song"}.items():
        with pytest.raises(UserError, match=message):
            read(songs)


def test_side_files_match_in_any_case():
    touch("x/a.b.mp3", "x/A.B.LRC", "x/a.b.txt", "x/c.mp3", "x/c.png", "x/Folder.JPG", "x/y/d.mp3")
    songs = [song_from_file(path) for path in find_audio("x")]
    assert [(Path(song.lyrics).name, Path(song.cover).name) for song in songs] == [
        ("A.B.LRC", "Folder.JPG"),
        ("", "c.png"),
        ("", ""),
    ]


@pytest.mark.parametrize(
    ("word", "tag"),
    [
        ("NOT-Emotion-Laid-back_/_Mellow", ("Emotion", "NOT Laid-back / Mellow")),
        ("Genre--_Soft_Rock", ("Genre", "Soft Rock")),
        ("Genre-Best--_Punk", ("Genre", "Punk (best)")),
        ("Instrument_-_Piano-Solo", ("Instrument", "Piano (solo)")),
    ],
)
def test_cal500_words(word, tag):
    assert parse_word(word) == tag


def test_a_cal500_folder():
    touch("cal/mp3/Go-Gos-Vacation.MP3")
    Path("cal/songNames.txt").write_bytes(b"go-gos-vacation\r\nal_green-sha-la-la\r\n\r\n")
    Path("cal/vocab.txt").write_text("Genre-Pop\nNOT-Song-Like\nGenre--_Soul\n")
    Path("cal/hardAnnotations.txt").write_text("1,0,0\n0,1,1\n")
    corpus = read("cal")
    assert [(song.artist, song.title, Path(song.path).name) for song in corpus.songs] == [
        ("go-gos", "vacation", "Go-Gos-Vacation.MP3"),
        ("al green", "sha-la-la", ""),
    ]
    assert labels(corpus) == {"Genre:Pop": "10", "Genre:Soul": "01", "Song:NOT Like": "01"}
    assert list(labels(read("cal", tags="song"))) == ["Song:NOT Like"]
    assert list(labels(read("cal", only_tags="Genre--_Soul,pop"))) == ["Genre:Pop", "Genre:Soul"]
    Path("cal/hardAnnotations.txt").write_text("1,0,0\n0,1\n")
    with pytest.raises(UserError, match=r"hardAnnotations\.txt, row 2"):
        read("cal")


def test_the_real_cal500(shared):
    folder = shared / "data/cal500"
    example = yaml.safe_load((Path(__file__).parents[2] / "examples/cal500.yaml").read_text())
    corpus = read(**example | {"songs": folder})
    assert corpus.labels.truth.shape == (502, 78)
    assert list(corpus.labels.categories) == ["Emotion", "Genre", "Instrument", "Song", "Usage", "Vocals"]
    everything = read(folder).labels
    words = (folder / "vocab.txt").read_text().split()
    columns = [everything.tags.index(parse_word(word)) for word in words]
    assert len(set(columns)) == 174
    np.testing.assert_array_equal(
        everything.truth[:, columns], np.loadtxt(folder / "hardAnnotations.txt", delimiter=",")
    )
