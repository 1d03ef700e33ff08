"""A small collection of music, and the commands on it."""

import io

import mediafile
import pandas as pd
from workflow.running import RATE, earmark, tune

from earmark.audio.encode import write_audio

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
