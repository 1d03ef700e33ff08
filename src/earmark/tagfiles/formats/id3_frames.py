"""The content of ID3v2 frames: text, comments, lyrics and pictures."""

import codecs
from collections.abc import Sequence

from mutagen.id3 import TCON, Frames_2_2

from earmark.tagfiles.formats.items import Item, Picture, field_name

FRAME_FIELDS = {
    "TIT2": "title",
    "TPE1": "artist",
    "TALB": "album",
    "TPE2": "albumartist",
    "TCON": "genre",
    "TMOO": "mood",
    "GRP1": "grouping",
    "TIT1": "grouping",
    "COMM": "comment",
    "TCOM": "composer",
    "TDRC": "date",
    "TYER": "date",
    "TORY": "tdor",
    "TBPM": "bpm",
    "TKEY": "initialkey",
    "TLAN": "language",
    "TPUB": "label",
}
# ID3v2.2 names its frames with three letters. The last five are those of iTunes.
LONG_IDS = {short: frame.__bases__[0].__name__ for short, frame in Frames_2_2.items()}
LONG_IDS |= {"TSP": "TSOP", "TSA": "TSOA", "TST": "TSOT", "TS2": "TSO2", "TSC": "TSOC"}
SHORT_IDS = {long: short for short, long in LONG_IDS.items()}

_LATIN_1, _UTF_16, _UTF_16_BE, _UTF_8 = range(4)


def read_frame(frame_id: str, body: bytes, version: int) -> Item:
    """Return what a frame says. Its key is its id, with the description of a custom field after a colon."""
    if not body or (encoding := body[0]) > _UTF_8:
        return Item()
    if frame_id == "APIC":
        mime, rest = (body[1:4], body[4:]) if version == 2 else _cut(body[1:], _LATIN_1)
        return Item(picture=Picture(rest[0], _cut(rest[1:], encoding)[1])) if rest and mime != b"-->" else Item()
    if frame_id == "SYLT":
        return Item("lyrics", [_timed_lyrics(body[6:], encoding)], frame_id)
    if frame_id == "USLT":
        return Item("lyrics", _strings(body[4:], encoding)[1:], frame_id)
    if frame_id in ("TXXX", "COMM"):
        description, *texts = _strings(body[4 if frame_id == "COMM" else 1 :], encoding)
        if frame_id == "COMM" and description in ("", "ID3v1 Comment"):
            return Item("comment", texts, f"COMM:{description}".rstrip(":"))
        return Item(field_name(description), texts, f"{frame_id}:{description}")
    if is_text(frame_id) and frame_id not in ("TIPL", "TMCL"):
        texts = _strings(body[1:], encoding)
        if frame_id == "TCON":
            texts = [name for text in texts for name in genre_names(text)]
        return Item(FRAME_FIELDS.get(frame_id, frame_id.lower()), texts, frame_id)
    return Item()


def is_text(frame_id: str) -> bool:
    """Say whether a frame holds strings."""
    return frame_id.startswith("T") or frame_id in ("COMM", "USLT", "SYLT", "GRP1", "MVNM", "MVIN")


def genre_names(text: str) -> list[str]:
    """Turn `17` and `(17)`, which are indices into the genres of ID3v1, into names."""
    is_coded = text.startswith("(") or text.isdecimal() or text in ("RX", "CR")
    return TCON(text=[text]).genres if is_coded and len(text) < 256 else [text]


def text_body(key: str, texts: Sequence[str], version: int, language: bytes) -> bytes:
    """Return the body of a frame of text, in Latin-1 where that will do."""
    frame_id, _, description = key.partition(":")
    strings = [description, *texts] if frame_id in ("TXXX", "COMM", "USLT") else texts
    if max("".join(strings), default="") <= "\xff":
        encoding, content = _LATIN_1, "\0".join(strings).encode("latin-1")
    elif version == 4:
        encoding, content = _UTF_8, "\0".join(strings).encode()
    else:
        encoding, content = _UTF_16, b"\0\0".join(codecs.BOM_UTF16_LE + text.encode("utf-16-le") for text in strings)
    return bytes([encoding]) + (language if frame_id in ("COMM", "USLT") else b"") + content


def picture_body(picture: Picture, version: int) -> bytes:
    """Return the body of a picture frame."""
    short, mime = (b"PNG", b"image/png\0") if picture.image.startswith(b"\x89PNG") else (b"JPG", b"image/jpeg\0")
    return bytes([_LATIN_1]) + (short if version == 2 else mime) + bytes([picture.kind, 0]) + picture.image


def _cut(content: bytes, encoding: int) -> tuple[bytes, bytes]:
    """Return the first string, and what follows its terminator."""
    end, after = _string_end(content, encoding, 0)
    return content[:end], content[after:]


def _string_end(content: bytes, encoding: int, start: int) -> tuple[int, int]:
    width = 2 if encoding in (_UTF_16, _UTF_16_BE) else 1
    end = content.find(bytes(width), start)
    while end >= 0 and (end - start) % width:
        end = content.find(bytes(width), end + 1)
    return (len(content), len(content)) if end < 0 else (end, end + width)


def _strings(content: bytes, encoding: int) -> list[str]:
    content = content[: len(content.rstrip(b"\0")) + 1]  # Some frames are padded. One null may be half a character.
    return _strings_from(content, encoding, 0) or [""]


def _strings_from(content: bytes, encoding: int, start: int, gap: int = 0) -> list[str]:
    """Return the strings from an offset on, each of which is followed by `gap` other bytes."""
    strings = []
    while start < len(content):
        end, after = _string_end(content, encoding, start)
        encoding = _with_byte_order(encoding, content[start:end])
        strings.append(_decode(content[start:end], encoding))
        start = after + gap
    return strings


def _with_byte_order(encoding: int, string: bytes) -> int:
    """Return the encoding of a string and of those after it. A frame has one byte order, and may mark it only once."""
    if encoding not in (_UTF_16, _UTF_16_BE):
        return encoding
    return {codecs.BOM_UTF16_LE: _UTF_16, codecs.BOM_UTF16_BE: _UTF_16_BE}.get(string[:2], encoding)


def _decode(content: bytes, encoding: int) -> str:
    if encoding in (_UTF_16, _UTF_16_BE):
        whole = content[:-1] if len(content) % 2 and not content[-1] else content
        return whole.decode("utf-16-be" if encoding == _UTF_16_BE else "utf-16-le", "replace").lstrip("\ufeff")
    try:
        return content.decode("utf-8-sig" if encoding == _UTF_8 else "latin-1")
    except UnicodeDecodeError:  # Old taggers call Latin-1 by the name of UTF-8.
        return content.decode("latin-1")


def _timed_lyrics(content: bytes, encoding: int) -> str:
    start = _string_end(content, encoding, 0)[1]  # after the description
    parts = _strings_from(content, _with_byte_order(encoding, content), start, gap=4)  # Each is followed by its time.
    # Timed by the syllable, the parts bring their own spaces and line ends. Timed by the line, they bring none.
    return ("" if any(part != part.strip() for part in parts) else "\n").join(parts)
