import csv
import errno
import io
import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutagen.id3 import APIC, ID3, SYLT, TCON, TXXX, USLT
from PIL import Image
from tagfiles.tagged_files import ART, V1, ape_tag, bare, encoded, frame, id3_tag, mp3, song_from_file

from earmark.audio.encode import write_audio
from earmark.corpus.content import MAX_COVER_BYTES, MAX_LYRICS_BYTES, read_cover, read_lyrics
from earmark.corpus.songs import Song
from earmark.errors import Failed, Missing
from earmark.tagfiles.embedded import Embedded, read_content, read_embedded

SUFFIXES = [".wav", ".aiff", ".flac", ".mp3", ".m4a", ".opus"]


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    """A file of each format, tagged by FFmpeg."""
    folder = tmp_path_factory.mktemp("tagged")
    metadata = {"title": "Déjà Vu", "genre": "R&B"}
    return {end: write_audio(folder / f"a{end}", np.zeros(4800), 48000, metadata=metadata) for end in SUFFIXES}


def mp3_with(tagged, folder, *frames, version=4):
    path = folder / "a.mp3"
    path.write_bytes(tagged[".mp3"].read_bytes())
    tags = ID3(path)
    for new in frames:
        tags[new.HashKey] = new
    tags.save(v2_version=version)
    return path


def test_every_reference_file(shared):
    folder = shared / "reference/tagfiles"
    rows = list(csv.DictReader((folder / "expected.csv").read_text(encoding="utf-8").splitlines()))
    assert len(rows) == 37
    for row in rows:
        embedded = read_embedded(folder / row["file"])
        found = {name: "|".join(embedded.fields.get(name, [])) for name in ("title", "artist", "genre")}
        found |= {"has_lyrics": str(int(embedded.has_lyrics)), "has_cover": str(int(embedded.has_cover))}
        assert row | found == row
        assert Embedded(**json.loads(json.dumps(asdict(embedded)))) == embedded
        song = song_from_file(folder / row["file"])
        if embedded.has_lyrics:
            assert read_lyrics(song)
        if embedded.has_cover:
            Image.open(io.BytesIO(read_cover(song))).load()


@pytest.mark.parametrize("name", ["b.mp3", "b.FLAC", "b.m4a"])
@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".m4a", ".opus"])
def test_a_misnamed_file_reads_by_its_content(tagged, tmp_path, suffix, name):
    (tmp_path / name).write_bytes(tagged[suffix].read_bytes())
    fields = read_embedded(tmp_path / name).fields
    assert (fields["title"], fields["genre"]) == (["Déjà Vu"], ["R&B"])


@pytest.mark.parametrize(
    ("stored", "genres"),
    [("(17)", ["Rock"]), ("8", ["Jazz"]), ("(17)(8)Bebop", ["Rock", "Jazz", "Bebop"]), ("Pop/Rock", ["Pop/Rock"])],
)
def test_id3_genres_read_as_in_players(tagged, tmp_path, stored, genres):
    assert read_embedded(mp3_with(tagged, tmp_path, TCON(text=stored), version=3)).fields["genre"] == genres


def test_custom_fields_are_kept_and_lyrics_are_not(tagged, tmp_path):
    frames = TXXX(desc="My Tags", text=["a", "b"]), USLT(text="secret\r\nwords")
    pictures = APIC(type=4, desc="back", data=b"back"), APIC(type=3, desc="front", data=b"the front")
    path = mp3_with(tagged, tmp_path, *frames, *pictures)
    (tmp_path / "a.txt").write_text("beside")
    embedded = read_embedded(path)
    assert embedded.fields["my tags"] == ["a", "b"]
    assert "secret" not in repr(embedded)
    assert (read_lyrics(song_from_file(path)), read_cover(song_from_file(path))) == ("secret\nwords", b"the front")


@pytest.mark.parametrize("parts", [["Hello you", "Bye"], ["Hel", "lo", " you", "\nBye"]])
def test_timed_lyrics_by_line_or_by_syllable(tagged, tmp_path, parts):
    path = mp3_with(tagged, tmp_path, SYLT(text=[(part, time) for time, part in enumerate(parts)]))
    assert read_lyrics(song_from_file(path)) == "Hello you\nBye"


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(cut=st.integers(0, 3000), place=st.integers(0, 200), junk=st.binary(max_size=4))
def test_a_damaged_file_never_raises(tagged, suffix, cut, place, junk):
    content = tagged[suffix].read_bytes()
    path = tagged[suffix].with_stem("damaged")
    for damaged in (content[:cut], content[:place] + junk + content[place + len(junk) :]):
        path.write_bytes(damaged)
        assert all(isinstance(text, str) for texts in read_embedded(path).fields.values() for text in texts)


def test_what_is_not_a_file_has_no_tags(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp3")
    for path in (tmp_path, tmp_path / "pipe.mp3", tmp_path / "absent.mp3"):
        assert read_embedded(path) == Embedded()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lyrics_files_in_any_encoding(tmp_path, encoding):
    (tmp_path / "a.lrc").write_bytes("It’s déjà\r\nvu\r\n".encode(encoding))
    assert read_lyrics(Song("a", lyrics=str(tmp_path / "a.lrc"))) == "It’s déjà\nvu"


@pytest.mark.parametrize(("read", "limit"), [(read_lyrics, MAX_LYRICS_BYTES), (read_cover, MAX_COVER_BYTES)])
def test_content_is_missing_with_a_reason(tmp_path, read, limit):
    path = tmp_path / "side"
    song = Song("a", lyrics=str(path), cover=str(path))
    with pytest.raises(Missing, match="no such file"):
        read(song)
    path.touch()
    with pytest.raises(Missing, match="empty"):
        read(song)
    os.truncate(path, limit + 1)
    with pytest.raises(Missing, match="over the limit"):
        read(song)


def test_tagging_a_file_imports_nothing_heavy():
    code = "import sys, earmark.corpus.content, earmark.corpus.folder; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "pyarrow", "pydantic", "openpyxl", "charset_normalizer"} & set(loaded)


SONG = {"title": "Song", "artist": "Band", "genre": "Folk"}
FRAMES = frame(b"TIT2", b"\0Song") + frame(b"TPE1", b"\0Band") + frame(b"TCON", b"\0Folk")
APE = ape_tag(Title=b"Song", Artist=b"Band", Genre=b"Folk")
PLACES = {
    "APEv2 on mp3": lambda: mp3(after=APE),
    "APEv2 beside ID3v2": lambda: mp3(id3_tag(frame(b"TIT2", b"\0Song")), APE),
    "APEv2 before Lyrics3 and ID3v1": lambda: mp3(after=APE + b"LYRICSBEGIN000011LYRICS200" + V1),
    "second ID3v2": lambda: mp3(id3_tag(frame(b"TIT2", b"\0Song")) + id3_tag(FRAMES)),
    "second ID3v2 after a gap": lambda: mp3(id3_tag(frame(b"TIT2", b"\0Song")) + bytes(99) + id3_tag(FRAMES)),
    "appended ID3v2": lambda: mp3(after=id3_tag(FRAMES, 4, 0x10)),
    "stray bytes": lambda: mp3(b"\xef\xbb\xbf" + id3_tag(FRAMES)),
    "TTA": lambda: encoded("a.tta", "tta", **SONG),
    "WavPack": lambda: encoded("a.wv", "wavpack", **SONG),
    "AAC": lambda: encoded("a.aac", "aac", "adts", {"write_id3v2": "1"}, **SONG),
    "Matroska": lambda: encoded("a.mka", "flac", **SONG),
    "WebM": lambda: encoded("a.webm", "libopus", **SONG),
    "CAF": lambda: encoded("a.caf", "pcm_s16le", **SONG),
    "RF64": lambda: encoded("a.wav", "pcm_s16le", options={"rf64": "always"}, **SONG),
    "AU": lambda: encoded("a.au", "pcm_s16be", **SONG),
    "WMA": lambda: encoded("a.wma", "pcm_s16le", **SONG),
    "mdta keys": lambda: encoded("a.m4a", "aac", options={"movflags": "use_metadata_tags"}, **SONG),
    "QuickTime": lambda: encoded("a.mov", "aac", **SONG),
    "3GPP": lambda: encoded("a.3gp", "aac", **SONG),
}


@pytest.mark.parametrize("place", PLACES)
def test_fields_are_found_wherever_they_are_kept(place):
    fields = read_embedded(PLACES[place]()).fields
    assert {name: fields.get(name) for name in SONG} == {name: [value] for name, value in SONG.items()}


@pytest.mark.parametrize(
    "name", ["ape_only.mp3", "stray_bytes.mp3", "two_id3_tags.mp3", "tagged.mka", "tagged.webm", "tagged.caf"]
)
def test_the_reference_faults_have_their_fields(shared, name):
    fields = read_embedded(shared / "reference/faults" / name).fields
    assert {name: fields[name][0] for name in SONG} == SONG


@pytest.mark.parametrize("kind", ["dsf", "dff"])
def test_dsd_files_keep_id3v2_in_places_of_their_own(kind):
    tag = id3_tag(FRAMES)
    dsf = b"DSD " + bytes(16) + (40).to_bytes(8, "little") + bytes(12)
    dff = b"FRM8" + bytes(8) + b"DSD DSD " + (3).to_bytes(8) + bytes(4) + b"ID3 " + len(tag).to_bytes(8)
    Path("song").write_bytes((dsf if kind == "dsf" else dff) + tag)
    assert read_embedded("song").fields["genre"] == ["Folk"]


def test_aiff_text_chunks():
    assert read_embedded(bare(".aiff", title="Song", author="Band")).fields == {"title": ["Song"], "artist": ["Band"]}


def test_a_cover_attached_to_matroska():
    import av

    Image.new("RGB", (8, 8)).save(cover := io.BytesIO(), "PNG")
    with av.open(str(bare(".flac"))) as source, av.open("a.mka", "w") as target:
        stream = target.add_stream_from_template(source.streams.audio[0])
        target.add_attachment("cover.png", "image/png", cover.getvalue())
        for packet in source.demux():
            packet.stream = stream
            if packet.size:
                target.mux(packet)
    assert read_content("a.mka").pictures == [cover.getvalue()]


@pytest.mark.parametrize(
    ("tag", "genre"),
    [
        (bytes(125), None),
        (b" " * 125, None),
        (b" " * 124 + b"\0", None),
        (b"Song" + bytes(121), ["Blues"]),
        (bytes(124) + b"\x11", ["Rock"]),
    ],
)
def test_a_blank_id3v1_tag_has_no_genre(tag, genre):
    assert read_embedded(mp3(after=b"TAG" + tag)).fields.get("genre") == genre


def test_id3v23_dates_and_utf16():
    frames = (
        frame(b"TYER", b"\x001984") + frame(b"TDAT", b"\x000203") + frame(b"TIT2", b"\1" + "ĀĀa\0".encode("utf-16"))
    )
    frames += frame(b"APIC", b"\1image/jpeg\0\3" + "Ā\0".encode("utf-16") + ART)
    assert read_content(mp3(id3_tag(frames))) == ({"date": ["1984-03-02"], "title": ["ĀĀa"]}, {}, [ART], {})


@pytest.mark.parametrize("place", ["APEv2 on mp3", "Matroska", "WMA", "mdta keys"])
def test_a_read_error_is_a_problem_whenever_it_comes(place, monkeypatch):
    path, allowed = PLACES[place](), [0]
    healthy = read_embedded(path)

    class Flaky(io.FileIO):
        def read(self, size=-1):
            allowed[0] -= 1
            if allowed[0] == -1:
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return super().read(size)

    monkeypatch.setattr(Path, "open", lambda path, _: Flaky(str(path)))
    for reads in range(1000):
        allowed[0] = reads
        embedded = read_embedded(path)
        if allowed[0] >= 0:
            break
        assert embedded == Embedded(problem="cannot read its tags: Input/output error")
    assert reads > 1 and embedded == healthy
    for read in (read_lyrics, read_cover):
        allowed[0] = 0
        with pytest.raises(Failed, match="Input/output error"):
            read(Song("a", str(path), lyrics=str(path), cover=str(path)))
