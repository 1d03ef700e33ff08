"""ID3v2.2, v2.3 and v2.4 tags, as lists of raw frames."""

import re
from collections.abc import Iterable, Sequence

from mutagen.id3 import Frames

from earmark._util.text import name_key
from earmark.errors import Missing
from earmark.tagfiles.formats.id3_frames import (
    FRAME_FIELDS,
    LONG_IDS,
    SHORT_IDS,
    is_text,
    picture_body,
    read_frame,
    text_body,
)
from earmark.tagfiles.formats.items import SEPARATOR, Item, TagBlock, keys_of, readable
from earmark.tagfiles.formats.source import Inflater, Source

HEADER = re.compile(rb"ID3[\x02-\x04][^\xff].[\x00-\x7f]{4}", re.DOTALL)
HEADER_BYTES = 10

_UNSYNCHRONISED, _EXTENDED, _FOOTER = 0x80, 0x40, 0x10
_NEW_TAG = b"ID3\3\0\0\0\0\2\0" + bytes(256)  # v2.3, which all players read, with some padding
_FRAME_ID = re.compile(rb"[A-Z0-9]{3}[A-Z0-9 \0]?")
_FALSE_SYNC = re.compile(rb"\xff[\xe0-\xff]")
_STUFFED_BYTE_ORDER_MARK = re.compile(rb"\xff\0\xfe|\xfe\xff\0\0[^\0]")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)", re.ASCII)
_DATE = re.compile(
    r"(\d{4})(?:[-/.:]|(?=\d{4}(?!\d)))(1[0-2]|0?[1-9])"
    r"(?:[-/.:]?(3[01]|[12]\d|0?[1-9])(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?)?)?(?!\d)",
    re.ASCII,
)
# What APEv2, INFO and ID3v1 call the fields that have a frame, but are not read by that name.
_CARRIED_FRAMES = {
    "track": "TRCK",
    "tracknumber": "TRCK",
    "trck": "TRCK",
    "disc": "TPOS",
    "discnumber": "TPOS",
    "copyright": "TCOP",
    "lyrics": "USLT",
}


def syncsafe(content: bytes) -> int:
    """Read a number that has seven bits to the byte."""
    return content[0] << 21 | content[1] << 14 | content[2] << 7 | content[3]


def tag_at(source: Source, offset: int, room: int = 2**29) -> "ID3 | None":
    """Return the tag that starts at an offset, if one does. It ends within `room` bytes, whatever size it states."""
    header = source.at(offset, min(room, HEADER_BYTES))
    if not HEADER.match(header):
        return None
    size = min(room, HEADER_BYTES + syncsafe(header[6:]))
    has_footer = header[3] == 4 and header[5] & _FOOTER and source.at(offset + size, 3) == b"3DI"
    refusals = source.inflater.refusals
    tag = ID3(source.at(offset, size), has_footer=bool(has_footer), inflater=source.inflater)
    if source.inflater.refusals > refusals:
        source.swollen.append(range(offset + tag.frames_start, offset + size))
    return tag


class ID3(TagBlock):
    """A tag keeps its version, its flags, and whatever follows its last frame."""

    adds_in_front = True  # Players stop at the first frame that they find ill-formed.

    def __init__(self, content: bytes = b"", *, has_footer: bool = False, inflater: Inflater | None = None) -> None:
        self.exists = bool(content)
        self.size = len(content) + (HEADER_BYTES if has_footer else 0)
        content = content or _NEW_TAG
        self.version, self._revision, self._flags = content[3:6]
        self.format = f"ID3v2.{self.version}"
        self._has_footer = has_footer
        self._id_bytes, self._head_bytes = (3, 6) if self.version == 2 else (4, 10)
        self._has_plain_sizes = self.version < 4
        body = content[HEADER_BYTES:]
        # Before v2.4 the whole tag is unsynchronised, and sizes count the bytes without that. Some only claim to be.
        self._is_stuffed = self.version < 4 and bool(self._flags & _UNSYNCHRONISED) and not _FALSE_SYNC.search(body)
        raws, offset = [], self._first_frame(body)
        self.frames_start = HEADER_BYTES + offset
        while end := self._frame_end(body, offset):
            raws.append(body[offset:end])
            offset = end
        self._rest = body[offset:]
        self.items = self._read(raws, inflater)

    def read(self, raws: Iterable[bytes]) -> list[Item]:
        """An undo may bring frames from before another tagger laid the tag out anew. They take its present layout."""
        raws, own = list(raws), {item.raw for item in self.items}
        if self.version == 4:
            are_plain = {_states_plain_size(raw) for raw in own if len(raw) - self._head_bytes >= 0x80}
            return self._read([raw if raw in own else self._fitted_v24(raw, are_plain) for raw in raws])
        # Where no byte is stuffed, readers agree on a frame whether it is unsynchronised or not.
        stuff = self._is_stuffed and any(b"\xff\0" in raw for raw in raws)
        return self._read([raw if raw in own else self._fitted(raw, stuff=stuff) for raw in raws])

    def _read(self, raws: list[bytes], inflater: Inflater | None = None) -> list[Item]:
        inflater = inflater or Inflater()
        items = [read_frame(*self._unpack(raw, inflater), self.version)._replace(raw=raw) for raw in raws]
        first = {item.key: item.texts[0] for item in reversed(items) if item.texts}
        for index, item in enumerate(items):
            if item.key == "TYER":
                items[index] = item._replace(texts=[] if "TDRC" in first else [_date(t, first) for t in item.texts])
            elif item.key in ("TDAT", "TIME"):
                items[index] = item._replace(texts=[])
            elif item.key == "TIT1" and ("MVNM" in first or "MVIN" in first):  # iTunes names a movement's work there.
                items[index] = item._replace(name="work")
        return items

    def keys(self, field: str, items: list[Item]) -> list[str]:
        standard = [frame_id for frame_id, name in FRAME_FIELDS.items() if name == name_key(field)]
        keys = [*keys_of(field, items), *(key for key in standard if key != "TMOO" or self.version == 4)]
        # beets and FFmpeg keep a grouping in TIT1, but to iTunes and TagLib anything there is the name of a work.
        return [key for key in dict.fromkeys(keys) if key != "TIT1"] or [f"TXXX:{field.upper()}"]

    def make(self, key: str, texts: Sequence[str], like: Item | None = None) -> list[bytes]:
        # Only v2.4 has lists. The customary `/` of v2.3 would make `Pop/Rock` ambiguous.
        texts = texts if self.version == 4 and not key.startswith(("COMM", "USLT")) else [SEPARATOR.join(texts)]
        language = self._unpack(like.raw, Inflater())[1][1:4].ljust(3) if like else b"eng"
        return [self._pack(key[:4], text_body(key, list(map(readable, texts)), self.version, language))]

    def carry(self, item: Item) -> list[bytes]:
        if item.picture:
            return [self._pack("APIC", picture_body(item.picture, self.version))]
        if item.name in ("date", "year"):
            frames = _date_frames(next(filter(None, item.texts)).strip(), self.version)
            return [raw for key, text in frames.items() for raw in self.make(key, [text])]
        key = _CARRIED_FRAMES.get(item.name) or self.keys(item.name, [])[0]
        if item.key in (SHORT_IDS if self.version == 2 else Frames) and item.name != "lyrics":  # from another ID3v2 tag
            key = item.key
        return self.make(key, item.texts)

    def render(self, raws: list[bytes]) -> bytes:
        if self.version == 2 and self._flags & _EXTENDED:
            raise Missing("its ID3v2.2 tag is compressed, in a way that was never defined")
        body = b"".join(raws) + self._rest
        # An extended header holds a checksum and limits, which a changed tag would not meet.
        header = bytes([self.version, self._revision, self._flags & ~_EXTENDED]) + _to_syncsafe(len(body))
        return b"ID3" + header + body + (b"3DI" + header if self._has_footer else b"")

    def _first_frame(self, body: bytes) -> int:
        if self.version == 2 or not self._flags & _EXTENDED:
            return 0
        self.side_effects = ["drops the extended header of its ID3v2 tag, which describes the old tag"]
        if len(body) < 4 or _FRAME_ID.match(body):  # Some taggers set the flag and write no such header.
            return 0
        return syncsafe(body) if self.version == 4 else self._skip(body, 0, 4 + int.from_bytes(body[:4]))

    def _skip(self, body: bytes, start: int, size: int) -> int:
        """Return where `size` bytes end, not counting those that unsynchronisation has added."""
        end = start + size
        while self._is_stuffed and (further := start + size + body.count(b"\xff\0", start, end + 1)) != end:
            end = further
        return end

    def _frame_end(self, body: bytes, start: int) -> int | None:
        head = body[start : self._skip(body, start, self._head_bytes)]
        head = _resynchronise(head) if self._is_stuffed else head
        # Taggers have made up ids of all kinds, so only padding or a size that does not fit ends the frames.
        if len(head) < self._head_bytes or not head[0]:
            return None
        size = head[self._id_bytes : 2 * self._id_bytes]
        end = self._skip(body, start, self._head_bytes + int.from_bytes(size))
        if self.version == 4 and (proper := start + self._head_bytes + syncsafe(size)) != end:
            # iTunes wrote the plain sizes of v2.3 into v2.4.
            if max(size) < 0x80 and (_is_boundary(body, proper) or not _is_boundary(body, end)):
                end = proper
            elif end <= len(body):
                self._has_plain_sizes = True
        return end if end <= len(body) else None

    def _fitted(self, raw: bytes, *, stuff: bool) -> bytes:
        """Unsynchronise a frame from before v2.4, or reverse that. Its stated size shows which state it is in."""
        plain = _resynchronise(raw)
        if plain != raw and len(plain) - self._head_bytes == int.from_bytes(plain[self._id_bytes : 2 * self._id_bytes]):
            return raw if stuff else plain
        return _unsynchronise(raw) if stuff else raw

    def _fitted_v24(self, raw: bytes, are_plain: set[bool]) -> bytes:
        """State a frame's size as all the tag's long frames do, and flag what only its old tag's header did."""
        size, flags, body = raw[4:8], raw[9], raw[10:]
        if len(are_plain) == 1:
            size = len(body).to_bytes(4) if True in are_plain else _to_syncsafe(len(body))
        if not self._flags & _UNSYNCHRONISED and _STUFFED_BYTE_ORDER_MARK.match(body, 4 if raw[:4] == b"COMM" else 1):
            flags |= 0x02 if body[0] == 1 else 0
        return raw[:4] + size + bytes([raw[8], flags]) + body

    def _unpack(self, raw: bytes, inflater: Inflater) -> tuple[str, bytes]:
        """Return a frame's id as in v2.3, and its body. That is empty if it is encrypted, damaged or too large."""
        frame = _resynchronise(raw) if self._is_stuffed else raw
        frame_id, body = frame[: self._id_bytes].decode("latin-1").rstrip("\0 "), frame[self._head_bytes :]
        flags = frame[9] if self.version > 2 else 0
        if self.version == 4:
            if flags & 0x02 or self._flags & _UNSYNCHRONISED:
                body = _resynchronise(body)
            grouped, compressed, encrypted, has_length = flags & 0x40, flags & 0x08, flags & 0x04, flags & 0x09
        else:
            grouped, compressed, encrypted, has_length = flags & 0x20, flags & 0x80, flags & 0x40, flags & 0x80
        body = b"" if encrypted else body[(1 if grouped else 0) + (4 if has_length else 0) :]
        frame_id = LONG_IDS.get(frame_id, frame_id)
        return frame_id, inflater.inflate(body, is_text=is_text(frame_id)) if compressed else body

    def _pack(self, frame_id: str, body: bytes) -> bytes:
        flags = b"\0\0"
        if self.version == 4 and self._flags & _UNSYNCHRONISED:
            flags, body = b"\0\2", _unsynchronise(body)
        size = len(body).to_bytes(self._id_bytes) if self._has_plain_sizes else _to_syncsafe(len(body))
        head = SHORT_IDS[frame_id].encode() + size if self.version == 2 else frame_id.encode() + size + flags
        return _unsynchronise(head + body) if self._is_stuffed else head + body


def _date(year: str, first: dict[str, str]) -> str:
    """Before v2.4, the day and the time have frames of their own, as DDMM and HHMM."""
    day, time = first.get("TDAT", ""), first.get("TIME", "")
    if not re.fullmatch(r"\d{4} \d{4}", f"{year} {day}"):
        return year
    return f"{year}-{day[2:]}-{day[:2]}" + (f" {time[:2]}:{time[2:]}:00" if re.fullmatch(r"\d{4}", time) else "")


def _date_frames(text: str, version: int) -> dict[str, str]:
    """Return the frames for a date in free text. Of one that does not start with its year, only that is certain."""
    if date := _DATE.match(text):
        year, *parts = (part.zfill(2) for part in date.groups() if part)
    elif found := _YEAR.search(text):
        year, parts = found[0], []
    else:
        return {"TXXX:DATE": text}
    if version == 4:
        return {"TDRC": year + "".join(joint + part for joint, part in zip("--T::", parts, strict=False))}
    frames = {"TYER": year, "TDAT": "".join(parts[1::-1]), "TIME": "".join(parts[2:4])}
    return {key: digits for key, digits in frames.items() if len(digits) == 4}


def _states_plain_size(raw: bytes) -> bool:
    return int.from_bytes(raw[4:8]) == len(raw) - 10


def _is_boundary(body: bytes, offset: int) -> bool:
    """Say whether a frame or the padding starts here, or the tag ends."""
    if _FRAME_ID.fullmatch(body, offset, offset + 4):
        return len(body) - offset >= 10 and syncsafe(body[offset + 4 : offset + 8]) < len(body) - offset
    return offset <= len(body) and body.count(0, offset) == len(body) - offset


def _to_syncsafe(number: int) -> bytes:
    if number >> 28:
        raise Missing("its ID3v2 tag would be over the format's limit of 256 MB")
    return bytes(number >> shift & 0x7F for shift in (21, 14, 7, 0))


def _unsynchronise(content: bytes) -> bytes:
    return re.sub(rb"\xff(?=[\0\xe0-\xff]|\Z)", b"\xff\0", content)


def _resynchronise(content: bytes) -> bytes:
    return content.replace(b"\xff\0", b"\xff")
