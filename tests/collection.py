"""A small collection of music, and the commands on it."""

import io
import shutil

import mediafile
import pandas as pd
import pytest
from workflow.running import RATE, earmark, tune

from earmark.audio.encode import write_audio
from earmark.errors import Failed
from earmark.features.audio.musicnn import assets

command = earmark
LABELLED, SONGS = 20, 26


def make_song(file, song, **fields):
    """Odd songs are bright, and an artist has two songs."""
    write_audio(file, tune(song, bright=song % 2), RATE)
    retag(file, title=f"Song {song}", artist=f"Artist {song // 2}", **fields)
    return file


def retag(file, **fields):
    tags = mediafile.MediaFile(file)
    tags.update(fields)
    tags.save()


def make_music(folder):
    """Write songs of which the first have a genre, one with a genre of its own, and a file that is not audio."""
    for song in range(SONGS):
        make_song(folder / f"{song:02}.flac", song, genre=("Dark", "Bright")[song % 2] if song < LABELLED else None)
    retag(folder / "00.flac", genres=["Dark", "Polka"])
    (folder / "broken.mp3").write_bytes(b"not music")


def rows(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False)


@pytest.fixture(scope="session")
def weights():
    try:
        return assets.fetch(None), assets.fetch(None, assets.MTT)
    except Failed as download:
        pytest.skip(str(download))


@pytest.fixture(scope="session")
def first_learn(tmp_path_factory, weights):
    """A working folder with its `music` learned, and what the command printed."""
    folder = tmp_path_factory.mktemp("learned")
    make_music(folder / "music")
    (folder / "shiny.m3u").write_text("".join(f"music\\{song:02}.flac\n" for song in (1, 3, 5, 98, 99)))
    return folder, command(folder, "learn", "music", "--playlist", "shiny.m3u").stdout


@pytest.fixture
def learned(first_learn, tmp_path, monkeypatch):
    """A copy of that folder, as the working folder."""
    monkeypatch.chdir(shutil.copytree(first_learn[0], tmp_path / "copy"))
    return tmp_path / "copy"
