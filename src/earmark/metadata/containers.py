"""Where each kind of audio file keeps its text fields, lyrics and pictures."""

import base64
import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import mutagen
from mutagen.apev2 import APETextValue, APEv2
from mutagen.asf import ASFTags
from mutagen.flac import Picture
from mutagen.id3 import ID3, TextFrame
from mutagen.mp4 import AtomDataType, MP4FreeForm, MP4Tags

from earmark._util.text import decode_text, name_key

FRONT_COVER = 3
ID3_FRAMES = {
    "TIT2": "title",
    "TPE1": "artist",
    "TALB": "album",
    "TPE2": "albumartist",
    "TCON": "genre",
    "TMOO": "mood",
    "TIT1": "grouping",
    "GRP1": "grouping",
    "TCOM": "composer",
    "TDRC": "date",
    "TBPM": "bpm",
    "TKEY": "initialkey",
    "TLAN": "language",
    "TPUB": "label",
}
MP4_ATOMS = {
    "©nam": "title",
    "©ART": "artist",
    "©alb": "album",
    "aART": "albumartist",
    "©gen": "genre",
    "©grp": "grouping",
    "©cmt": "comment",
    "©wrt": "composer",
    "©day": "date",
    "©lyr": "lyrics",
    "tmpo": "bpm",
}
_ASF_NAMES = {
    "author": "artist",
    "albumtitle": "album",
    "contentgroupdescription": "grouping",
    "description": "comment",
    "year": "date",
}
_RIFF_NAMES = {
    b"INAM": "title",
    b"IART": "artist",
    b"IPRD": "album",
    b"IGNR": "genre",
    b"ICMT": "comment",
    b"ICRD": "date",
}
_LYRICS = re.compile(r"((un)?synced ?)?lyrics([-:].*)?|uslt")
_PICTURE_KEYS = ("metadata_block_picture", "coverart")


def open_audio(path: str | Path) -> Any:
    """Return mutagen's view of a file, or None. Its content counts for more than its name, which may be wrong."""
    if not Path(path).is_file():  # Opening a named pipe would wait for ever.
        return None
    with Path(path).open("rb") as file:
        # An ID3 tag may precede MP3, FLAC or AAC, and then the name is the better guide.
        names = [str(path), "unnamed"] if file.read(3) == b"ID3" else ["unnamed", str(path)]
        for name in names:
            file.seek(0)
            with suppress(Exception):  # On damaged files mutagen raises more than its own errors.
                if (audio := mutagen.File(fileobj=file, filename=name)) is not None:
                    return audio
    return None


def text_fields(audio: Any, path: str | Path) -> dict[str, list[str]]:
    """Return each field's distinct values by its lower-case name. Lyrics of every kind are under `lyrics`."""
    fields: dict[str, dict[str, None]] = {}
    for name, text in _texts(getattr(audio, "tags", None)):
        name = "lyrics" if _LYRICS.fullmatch(name.lower()) else name.lower()
        for value in filter(None, map(str.strip, text.split("\0"))):
            fields.setdefault(name, {})[value] = None
    return _riff_info(path) | {name: list(values) for name, values in fields.items()}


def field_values(fields: dict[str, list[str]], name: str) -> list[str]:
    """Return a field's values, however the file spaces its name."""
    return [value for field, values in fields.items() if name_key(field) == name_key(name) for value in values]


def _texts(tags: Any) -> Iterator[tuple[str, str]]:
    if isinstance(tags, ID3):
        yield from _id3_texts(tags)
    elif isinstance(tags, MP4Tags):
        for key, values in tags.items():
            if key in MP4_ATOMS:
                yield from ((MP4_ATOMS[key], str(value)) for value in values)
            elif key.startswith("----:"):
                yield from ((key.split(":", 2)[2], _freeform_text(value)) for value in values)
    elif isinstance(tags, ASFTags):
        for key, value in tags:
            if isinstance(value.value, str):
                name = key.lower().removeprefix("wm/")
                yield _ASF_NAMES.get(name, name), value.value
    elif isinstance(tags, APEv2):
        yield from ((key, str(value)) for key, value in tags.items() if isinstance(value, APETextValue))
    elif tags is not None:
        yield from ((key, value) for key, value in tags if key.lower() not in _PICTURE_KEYS)


def _id3_texts(tags: Any) -> Iterator[tuple[str, str]]:
    yield from (("lyrics", frame.text) for frame in tags.getall("USLT"))
    for frame in tags.getall("SYLT"):
        parts = [text for text, _ in frame.text]
        # Timed by the syllable, the parts bring their own spaces and line ends. Timed by the line, they bring none.
        yield "lyrics", ("" if any(part != part.strip() for part in parts) else "\n").join(parts)
    for frame in tags.values():
        if frame.FrameID == "COMM" and frame.desc in ("", "ID3v1 Comment"):
            yield from (("comment", text) for text in frame.text)
        elif frame.FrameID in ("TXXX", "COMM"):
            yield from ((frame.desc, text) for text in frame.text)
        elif isinstance(frame, TextFrame):
            # mutagen has turned numeric genres into names while loading.
            yield from ((ID3_FRAMES.get(frame.FrameID, frame.FrameID), str(text)) for text in frame)


def _freeform_text(value: MP4FreeForm) -> str:
    encodings = {AtomDataType.UTF8: "utf-8", AtomDataType.UTF16: "utf-16-be"}
    return value.decode(encodings[value.dataformat], "replace") if value.dataformat in encodings else ""


def _riff_info(path: str | Path) -> dict[str, list[str]]:
    """Return the INFO list of a WAV file, which mutagen does not read."""
    with Path(path).open("rb") as file:
        if file.read(12)[:4] not in (b"RIFF", b"RF64"):
            return {}
        for kind, size in riff_chunks(file):
            if kind == b"LIST" and file.read(4) == b"INFO":
                info = io.BytesIO(file.read(min(size, 2**20)))
                texts = {
                    key: decode_text(info.read(length).split(b"\0")[0]).strip() for key, length in riff_chunks(info)
                }
                return {name: [texts[key]] for key, name in _RIFF_NAMES.items() if texts.get(key)}
    return {}


def riff_chunks(file: io.BufferedIOBase) -> Iterator[tuple[bytes, int]]:
    """Yield each chunk's kind and size, with the file at the start of its data."""
    for _ in range(256):  # Silence where chunks should be would read as millions of empty ones.
        if len(head := file.read(8)) < 8:
            return
        kind, size = struct.unpack("<4sI", head)
        end = file.tell() + size + size % 2
        yield kind, size
        file.seek(end)


def pictures(audio: Any) -> list[bytes]:
    """Return the embedded pictures, front covers first."""
    found = [(picture.type, picture.data) for picture in getattr(audio, "pictures", [])]
    with suppress(ValueError, struct.error, mutagen.MutagenError):  # A damaged picture costs none of the text.
        for picture in _pictures(getattr(audio, "tags", None)):
            found.append(picture)
    return [bytes(data) for _, data in sorted(found, key=lambda picture: picture[0] != FRONT_COVER) if data]


def _pictures(tags: Any) -> Iterator[tuple[int, bytes]]:
    if isinstance(tags, ID3):
        yield from ((frame.type, frame.data) for frame in tags.getall("APIC") if frame.mime != "-->")
    elif isinstance(tags, MP4Tags):
        yield from ((FRONT_COVER, cover) for cover in tags.get("covr", []))
    elif isinstance(tags, ASFTags):
        for value in tags.get("WM/Picture", []):
            kind, size = struct.unpack_from("<BI", value.value)
            yield kind, value.value[len(value.value) - size :]  # The image follows its type and description.
    elif isinstance(tags, APEv2):
        if (cover := tags.get("Cover Art (Front)")) is not None:
            yield FRONT_COVER, bytes(cover).partition(b"\0")[2]
    elif tags is not None:
        for text in tags.get("metadata_block_picture", []):
            picture = Picture(base64.b64decode(text))
            yield picture.type, picture.data
        yield from ((0, base64.b64decode(text)) for text in tags.get("coverart", []))
