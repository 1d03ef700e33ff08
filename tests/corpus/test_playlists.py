import os
from pathlib import Path

import pytest
from corpus.small_corpora import labels, library, touch

from earmark.corpus.matching import SongFinder
from earmark.corpus.playlists import m3u_text, read_playlist
from earmark.corpus.songs import Song
from earmark.errors import UserError

pytestmark = pytest.mark.usefixtures("working_folder")

NAMES = ["Abba/Hits/01.mp3", "Björk/Post/01 Army #1.mp3", "Cream/Hits/01.mp3", "Dio/100%25.mp3"]


@pytest.fixture
def songs():
    touch(*(f"music/{name}" for name in NAMES), "lists/.keep")
    return [Song(name, str(Path("music", name).absolute())) for name in NAMES]


def playlist(name, *rows):
    Path(name).write_text("".join(f"music/{row:02}.mp3\n" for row in rows))
    return name


SPELLINGS = {
    "relative": lambda path: f"../music/{path}",
    "backslashes": lambda path: f"..\\music\\{path}".replace("/", "\\"),
    "absolute": lambda path: str(Path("music", path).absolute()),
    "URL": lambda path: Path("music", path).absolute().as_uri(),
    "URL with a host": lambda path: Path("music", path).absolute().as_uri().replace("//", "//localhost", 1),
    "VLC": lambda path: Path("/music", path).as_uri().replace("file://", ".."),
    "from the library, as MPD": lambda path: path,
    "another machine": lambda path: f"D:\\My Music\\{path.upper()}".replace("/", "\\"),
    "another machine's URL": lambda path: Path("/C:/Users/me", path).as_uri(),
    "decomposed": lambda path: f"/Volumes/Music/{path}".replace("ö", "o\u0308"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_entries_as_players_write_them(songs, spelling):
    Path("lists/Run.m3u").write_text("\n".join(map(SPELLINGS[spelling], reversed(NAMES))), encoding="utf-8")
    found = read_playlist("lists/Run.m3u", SongFinder(songs))
    assert (found.name, found.rows, found.missing) == ("Run", [3, 2, 1, 0], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_files_as_players_save_them(songs, encoding, end):
    one, two = (f"music/{name}" for name in NAMES[:2])
    texts = {
        "a.M3U8": ["#EXTM3U", "#EXTINF:12,Björk - Army", two, "", one, two],
        "a.pls": ["[playlist]", f"File10={one}", "Title10=One", f"file2 = {two}", "NumberOfEntries=2", "Version=2"],
    }
    for name, lines in texts.items():
        Path(name).write_bytes(end.join(lines).encode(encoding))
        found = read_playlist(name, SongFinder(songs))
        assert (found.rows, found.missing) == ([1, 0], [])


def test_a_namesake_is_not_taken_for_a_song(songs):
    touch("other/Dio/100%25.mp3")
    entries = ["01.mp3", "/x/Queen/Hits/01.mp3", "/x/Live/01 Army #1.mp3", "other/Dio/100%25.mp3"]
    entries += ["https://radio.example/Abba/Hits/01.mp3"]
    Path("a.m3u").write_text("\n".join(entries))
    assert read_playlist("a.m3u", SongFinder(songs)).missing == entries


def test_a_link_is_its_song(songs):
    Path("favourite.mp3").symlink_to(songs[2].path)
    Path("a.m3u").write_text("favourite.mp3")
    assert read_playlist("a.m3u", SongFinder(songs)).rows == [2]


def test_what_we_write_reads_back(songs):
    odd = ["two\nlines.mp3", os.fsdecode(b"\xe9.mp3"), "#1.mp3"]
    touch(*odd)
    songs += [Song("odd", str(Path(name).absolute()), title="A\nB", artist="C") for name in odd]
    text = m3u_text([*songs, Song("no audio")])
    assert text.splitlines()[:3] == ["#EXTM3U", "#EXTINF:-1,01", songs[0].path]
    Path("lists/out.m3u").write_text(text, encoding="utf-8")
    found = read_playlist("lists/out.m3u", SongFinder(songs))
    assert (found.rows, found.missing) == (list(range(7)), [])


def test_a_playlist_teaches_positives_beside_genres():
    playlists = [playlist("Workout.m3u", 0, 1, 8, 77), playlist("short.m3u", 0, 1)]
    corpus = library(["a"] * 4 + ["b"] * 4 + [""], playlists=playlists, min_songs=4, empty_means="negative")
    assert labels(corpus) == {"genre:a": "111100000", "genre:b": "000011110", "playlist:Workout": "11??????1"}
    assert corpus.labels.positive_only == corpus.labels.rows([0]).positive_only == ("playlist",)
    assert [(row.id, row.stage) for row in corpus.skipped] == [("music/77.mp3", "playlist"), ("short", "tag")]


@pytest.mark.parametrize("genres", [[""] * 4, ["Unknown"] * 4, ["a", "b", "", ""]])
def test_a_folder_of_playlists_needs_no_genres(genres):
    playlist("Calm.m3u8", 0, 1, 2)
    assert labels(library(genres, playlists=".", min_songs=10)) == {"playlist:Calm": "111?"}


def test_playlists_hide_no_mistake():
    with pytest.raises(UserError, match="'mood'"):
        library([""] * 4, playlists=playlist("a.m3u", 0, 1, 2), tags="mood")
    with pytest.raises(UserError, match=r"fewer than the 3 .* 2 of the 3 entries of b.m3u"):
        library([""] * 4, playlists=playlist("b.m3u", 0, 8, 9))
    touch("c.xspf")
    with pytest.raises(UserError, match="export it as m3u"):
        library([""] * 4, playlists="c.xspf")


def answers(category, tag, yes=(), no=()):
    return [(f"{row:02}.mp3", category, tag, "yes" if row in yes else "no") for row in (*yes, *no)]


def test_answers_override_single_cells_and_invent_no_negatives():
    given = answers("genre", "b", no=[0]) + answers("Genre", "A", yes=[4, 99], no=[0]) + answers("genre", "b", yes=[0])
    corpus = library(["a", "a", "b", "b", "", ""], answers=given)
    assert labels(corpus) == {"genre:a": "01001?", "genre:b": "1011??"}
    assert corpus.standings.open(corpus.labels.tags)[4].tolist() == [False, True]
    assert corpus.labels.positive_only == () and "1 answers are about files" in corpus.notes[0]


def test_three_answers_start_a_tag():
    given = answers("mood", "Calm", yes=[0, 1, 2], no=[3]) + answers("mood", "Sad", yes=[0, 1])
    given += answers("playlist", "run", no=[0]) + answers("genre", "Gospel", yes=[0, 1, 8])
    corpus = library(["a"] * 8 + [""], answers=given, min_songs=10, playlists=playlist("Run.m3u", 0, 1, 2, 3))
    assert labels(corpus) == {"genre:Gospel": "110000001", "playlist:Run": "0111?????", "mood:Calm": "1110?????"}
    assert corpus.labels.positive_only == ("playlist", "mood")


def test_a_yes_to_a_class_is_a_no_to_the_others():
    given = answers("genre", "a", yes=[5], no=[1]) + answers("genre", "b", yes=[0, 5, 6])
    corpus = library(["a", "a", "a", "b", "b", "", "", ""], classes="genre", answers=given)
    assert labels(corpus) == {"genre:a": "0010000?", "genre:b": "1?01111?"}
    assert corpus.standings.open(corpus.labels.tags)[1].tolist() == [False, True]
