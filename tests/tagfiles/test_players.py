"""Other programs see what was written, and still see what was there."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mediafile import MediaFile
from mutagen.flac import FLAC
from mutagen.id3 import ID3
from tagfiles.tagged_files import (
    ART,
    SUFFIXES,
    V1,
    ape_tag,
    bare,
    earmark,
    encoded,
    frame,
    id3_tag,
    mp3,
    predict,
    tagged,
    taglib_tags,
    undo,
    write,
)

from earmark.tagfiles.embedded import read_content, read_embedded

FRAMES = frame(b"TIT2", b"\0Song") + frame(b"TPE1", b"\0Band") + frame(b"TCON", b"\0Folk")
APE = ape_tag(Title=b"Song", Artist=b"Band", Genre=b"Folk", Year=b"1984", Track=b"3", REPLAYGAIN_TRACK_GAIN=b"-3 dB")
SEEN = {"TITLE": ["Song"], "ARTIST": ["Band"], "GENRE": ["Folk"]}


def ffprobe_tags(path):
    if not shutil.which("ffprobe"):
        pytest.skip("needs ffprobe")
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_entries", "format_tags:stream_tags", path]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    tags = found["streams"][0].get("tags", {}) | found["format"].get("tags", {})
    return {key.lower(): value for key, value in tags.items()}


def flac_behind_id3():
    FLAC(path := bare(".flac")).delete()
    content = path.read_bytes()
    Path("song.flac").write_bytes(id3_tag(FRAMES) + content)
    return Path("song.flac")


HIDDEN_BY_A_NEW_TAG = {
    "INFO": lambda: bare(".wav", title="Song", artist="Band", genre="Folk", date="1984", track="3", copyright="Me"),
    "APEv2": lambda: mp3(after=APE),
    "APEv2 and ID3v1": lambda: mp3(after=APE + V1),
    "APEv2 and an empty ID3v2": lambda: mp3(id3_tag(bytes(100)), APE),
    "stray bytes": lambda: mp3(b"\r\n" + id3_tag(FRAMES)),
    "stray nulls": lambda: mp3(bytes(3000) + id3_tag(FRAMES)),
    "ID3v2 before FLAC": flac_behind_id3,
}


@pytest.mark.parametrize("field", [None, "genre"])
@pytest.mark.parametrize("kind", HIDDEN_BY_A_NEW_TAG)
def test_a_write_hides_nothing_from_taglib(kind, field):
    path = HIDDEN_BY_A_NEW_TAG[kind]()
    before, fields = taglib_tags(path), read_embedded(path).fields
    assert [fields[name] for name in ("title", "artist", "genre")] == list(SEEN.values())
    assert write(path, "Jazz", field=field) == 0
    after = {name: "; ".join(values) for name, values in taglib_tags(path).items()}
    expected = {name: "; ".join(values) for name, values in (before | SEEN).items()}
    expected |= {"GENRE": "Folk; Jazz"} if field else {"EARMARK_GENRE": "Jazz"}
    assert {name: after.get(name) for name in expected} == expected
    assert (MediaFile(path).title, read_embedded(path).fields["genre"]) == ("Song", ["Folk"])
    assert undo() == 0
    assert taglib_tags(path) == before


def test_lyrics_and_a_cover_are_carried_and_the_preview_says_so(capsys):
    path = mp3(after=ape_tag(**{"Lyrics": b"la; la\nla", "Cover Art (Front)": b"a.jpg\0" + ART}))
    before = path.read_bytes()
    assert write(path, "Jazz") == 0
    assert "copies lyrics, picture into its new tag (ID3v2.3)" in capsys.readouterr().out
    assert (MediaFile(path).lyrics, MediaFile(path).art) == ("la; la\nla", ART)
    assert undo() == 0 and path.read_bytes() == before


@pytest.mark.parametrize("name", ["info_only.wav", "ape_only.mp3", "stray_bytes.mp3"])
def test_the_reference_faults_still_show_their_tags(shared, name):
    path = Path(shutil.copyfile(shared / "reference/faults" / name, name))
    assert write(path, "Jazz") == 0
    assert taglib_tags(path) | SEEN | {"EARMARK_GENRE": ["Jazz"]} == taglib_tags(path)


def test_the_reference_comment(shared):
    path = Path(shutil.copyfile(shared / "reference/faults/comment.mp3", "comment.mp3"))
    assert write(path, "Jazz", field="comment") == 0
    assert [*taglib_tags(path)["COMMENT"], MediaFile(path).comments, ffprobe_tags(path)["comment"]] == [
        "mine; Jazz"
    ] * 3


@pytest.mark.parametrize("field", ["comment", "grouping"])
@pytest.mark.parametrize("tagger", ["FFmpeg", "beets"])
@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".opus", ".m4a"])
def test_a_comment_or_grouping_is_one_string_for_all(suffix, tagger, field):
    attribute, mine = {"comment": "comments"}.get(field, field), "mine;  and more"
    path = bare(suffix, **({field: mine} if tagger == "FFmpeg" else {}))
    if tagger == "beets":
        song = MediaFile(path)
        setattr(song, attribute, mine)
        song.save()
    assert write(path, "Sad", "Slow", field=field) == 0
    expected = f"{mine}; Sad; Slow"
    assert set(taglib_tags(path)[field.upper()]) == {expected}
    assert read_embedded(path).fields[field] == [mine]
    if (suffix, field) == (".mp3", "grouping"):  # beets and FFmpeg read only TIT1, which is TagLib's work.
        expected = mine
    assert getattr(MediaFile(path), attribute) == expected
    assert any(expected in value for value in ffprobe_tags(path).values())


def test_mdta_keys_still_show_beside_the_new_atoms():
    path = encoded("a.m4a", "aac", options={"movflags": "use_metadata_tags"}, title="Song", comment="mine")
    assert write(path, "Jazz") == write(path, "Sad", field="comment") == 0
    seen = ffprobe_tags(path)
    assert (seen["title"], seen["earmark_genre"], seen["comment"]) == ("Song", "Jazz", "mine; Sad")
    assert MediaFile(path).comments == "mine; Sad"


def test_several_values_in_id3v23_show_in_strict_readers():
    path = tagged(".mp3")
    assert write(path, "Pop/Rock", "日本", field="genre") == 0
    assert ffprobe_tags(path)["genre"] == "Rock; R&B; Pop/Rock; 日本"


@pytest.mark.parametrize("other", [frame(b"MVNM", b"\0Allegro"), frame(b"GRP1", b"\0Mine")])
def test_a_grouping_stays_out_of_the_name_of_a_work(other):
    path = mp3(id3_tag(frame(b"TIT1", b"\0Symphony No. 5") + other))
    assert write(path, "Sad", field="grouping") == 0
    assert ID3(path)["TIT1"].text == ["Symphony No. 5"]
    assert taglib_tags(path)["GROUPING"] == ["Mine; Sad" if b"Mine" in other else "Sad"]


def test_a_comment_keeps_its_language_and_its_twin():
    twin = frame(b"COMM", b"\0fra\0le mien")
    path = mp3(id3_tag(frame(b"COMM", b"\0deu\0meins") + twin))
    assert write(path, "Sad", field="comment") == 0
    assert ID3(path)["COMM::deu"].text == ["meins; Sad"] and twin in path.read_bytes()
    assert read_content(path).fields["comment"] == ["meins", "le mien"]


@pytest.mark.slow
def test_beets_gets_written_genres_and_keeps_the_marks():
    pytest.importorskip("beets")
    Path("music").mkdir()
    songs = [tagged(suffix, 4).rename(f"music/song{suffix}") for suffix in SUFFIXES]
    songs.append(tagged(".mp3", 3).rename("music/old.mp3"))
    Path("config.yaml").write_text(
        "directory: music\nlibrary: beets.db\nplugins: []\nimport: {copy: no, duplicate_action: keep}"
    )

    def beet(*arguments):
        command, environment = [sys.executable, "-m", "beets", *arguments], os.environ | {"BEETSDIR": str(Path.cwd())}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    beet("import", "--noautotag", "--singletons", "music")
    assert earmark("write", predict(*[(song, "genre", "Jazz") for song in songs]), "--field", "genre", "--apply") == 0
    for song in songs:
        os.utime(song, (song.stat().st_mtime + 2,) * 2)  # beets compares whole seconds.
    beet("update", "--nomove")
    assert beet("list", "--format", "$genres").splitlines() == ["Rock; R&B; Jazz"] * len(songs)
    beet("modify", "--yes", "--nomove", "title=Changed")
    for song in songs:
        embedded = read_embedded(song)
        assert (embedded.fields["title"], embedded.guesses) == (["Changed"], {"genre": ["Jazz"]})
        assert "; ".join(embedded.fields["genre"]) == "Rock; R&B"
