"""Small audio files with tags, some of them put together byte by byte, and the commands that write to them."""

import base64
import struct
from dataclasses import replace
from pathlib import Path

import mutagen
import numpy as np
import pytest
import soundfile
import taglib
from mutagen import id3
from mutagen.flac import FLAC, Picture
from mutagen.mp4 import MP4, MP4Cover

from earmark import cli
from earmark._util.media import open_media
from earmark.audio.encode import write_audio
from earmark.corpus.cells import path_text, write_csv
from earmark.corpus.folder import complete, song_of_file
from earmark.corpus.listing import Listing
from earmark.tagfiles.embedded import read_embedded
from earmark.workspace import Workspace
from earmark.workspace.prediction_table import read_predictions
from earmark.writes.planner import plan_write
from earmark.writes.request import WriteRequest

ID3_SUFFIXES = [".mp3", ".aiff", ".wav"]
SUFFIXES = [*ID3_SUFFIXES, ".flac", ".ogg", ".opus", ".m4a"]
NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, 9600)
ART = b"\xff\xd8 a picture"
V1 = b"TAG" + b"Old title".ljust(30, b"\0") + bytes(94) + bytes([17])


def bare(suffix, **metadata):
    path = Path(f"song{suffix}")
    if suffix == ".ogg":
        soundfile.write(path, NOISE, 48000)
    else:
        write_audio(path, NOISE, 48000, metadata=metadata)
    return path


def tagged(suffix, version=3):
    audio = mutagen.File(path := bare(suffix))
    if audio.tags is None:
        audio.add_tags()
    options = {}
    if suffix in ID3_SUFFIXES:
        date = [id3.TYER(text="1984"), id3.TDAT(text="0203")] if version == 3 else [id3.TDRC(text="1984-03-02")]
        others = [id3.TPE1(text=["A", "B/C"]), id3.POPM(email="me", rating=9), id3.PRIV(owner="me", data=b"\0\1")]
        for frame in [id3.TCON(text=["(17)", "R&B"]), id3.APIC(type=3, data=ART), *date, *others]:
            audio.tags.add(frame)
        options = {"v2_version": version, "v23_sep": None}
    elif isinstance(audio, MP4):
        audio.update({"©gen": ["Rock", "R&B"], "©ART": ["A", "B/C"], "trkn": [(1, 2)], "covr": [MP4Cover(ART)]})
    else:
        audio.update({"Genre": ["Rock", "R&B"], "artist": ["A", "B/C"], "rating": ["9"]})
        picture = Picture()
        picture.data = ART
        if isinstance(audio, FLAC):
            audio.add_picture(picture)
        else:
            audio["metadata_block_picture"] = base64.b64encode(picture.write()).decode()
    audio.save(**options)
    return path


def predict(*rows):
    with Path("p.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(
            file, ["path", "category", "tag", "probability"], [(path_text(p), *rest, 0.5)[:4] for p, *rest in rows]
        )
    return "p.csv"


def stored(path):
    """Every tag as mutagen finds it, with ID3 frames untranslated."""
    audio = mutagen.File(path)
    if isinstance(audio.tags, id3.ID3):
        audio = type(audio)(path, translate=False)
    return {key: audio.tags[key] for key in audio.tags.keys()}  # noqa: SIM118 (Vorbis comments iterate as pairs)


def samples(path):
    with open_media(path) as container:
        return b"".join(frame.to_ndarray().tobytes() for frame in container.decode(audio=0))


def state(path):
    return path.read_bytes(), path.stat().st_mtime_ns


def earmark(*arguments):
    with pytest.raises(SystemExit) as stop:
        cli.main(arguments)
    return stop.value.code


def write(path, *tags, field=None):
    """Write tags of the category `genre`, and return the exit code."""
    table = predict(*[(path, "genre", tag) for tag in tags])
    return earmark("write", table, "--apply", *(["--field", f"{field}=genre"] if field else []))


def plan_table(table, field=""):
    return plan_write(Workspace.open(), WriteRequest(read_predictions(table), field=field))


def undo():
    return earmark("undo", "--apply")


def taglib_tags(path):
    with taglib.File(path) as file:
        return file.tags


def syncsafe(number):
    return bytes(number >> shift & 0x7F for shift in (21, 14, 7, 0))


def frame(frame_id, body, version=3, flags=0):
    if version == 2:
        return frame_id + len(body).to_bytes(3) + body
    return frame_id + (syncsafe(len(body)) if version == 4 else len(body).to_bytes(4)) + flags.to_bytes(2) + body


def id3_tag(body, version=3, flags=0):
    header = bytes([version, 0, flags]) + syncsafe(len(body))
    return b"ID3" + header + body + (b"3DI" + header if flags & 0x10 else b"")


def ape_tag(**fields):
    items = b"".join(struct.pack("<II", len(value), 0) + key.encode() + b"\0" + value for key, value in fields.items())
    header, footer = (
        b"APETAGEX" + struct.pack("<IIII8x", 2000, len(items) + 32, len(fields), flags << 24) for flags in (0xA0, 0x80)
    )
    return header + items + footer


def mp3(before=b"", after=b""):
    id3.delete(path := bare(".mp3"))
    path.write_bytes(before + path.read_bytes() + after)
    return path


def atom(kind, *parts):
    return (8 + sum(map(len, parts))).to_bytes(4) + kind + b"".join(parts)


def encoded(name, codec, format=None, options=None, **metadata):
    """A file as FFmpeg writes and tags it."""
    import av

    with av.open(name, "w", format=format, container_options=options or {}) as container:
        container.metadata.update(metadata)
        stream = container.add_stream(codec, rate=48000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.tile(NOISE, 5)[None].astype(np.float32), format="flt", layout="mono")
        sound.sample_rate, sound.pts = 48000, 0
        container.mux(stream.encode(sound) + stream.encode(None))
    return Path(name)


def song_from_file(path):
    song = song_of_file(str(path))
    return complete(replace(song, embedded=read_embedded(path)), Listing(str(Path(song.path).parent)))
