import csv
import io
import json
import os
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutagen.id3 import APIC, ID3, SYLT, TCON, TXXX, USLT
from PIL import Image

from earmark.audio.encode import write_audio
from earmark.corpus.content import MAX_COVER_BYTES, MAX_LYRICS_BYTES, read_cover, read_lyrics
from earmark.corpus.folder import song_from_file
from earmark.corpus.songs import Song
from earmark.errors import Missing
from earmark.metadata.embedded import Embedded, read_embedded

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
    for frame in frames:
        tags[frame.HashKey] = frame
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
    assert not {"pandas", "pyarrow", "pydantic", "openpyxl", "bs4"} & set(loaded)
