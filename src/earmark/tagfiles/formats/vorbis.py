"""Vorbis comments, as a list of raw comments, and the FLAC files that hold them. For Ogg files, see `ogg`."""

import base64
import binascii
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from earmark.errors import Missing
from earmark.tagfiles.formats.items import Item, Picture, TagBlock, field_name, keys_of, lossless, readable, stored
from earmark.tagfiles.formats.source import Source, Splice

_COMMENT_BLOCK, _PICTURE_BLOCK, _LAST_BLOCK = 4, 6, 0x80
# What ID3v2 calls the fields that are read by their frame's id.
_CARRIED_KEYS = {"trck": "TRACKNUMBER", "tpos": "DISCNUMBER", "tcop": "COPYRIGHT", "tsrc": "ISRC"}


class VorbisComments(TagBlock):
    """The vendor's name and whatever follows the last comment are kept."""

    format = "Vorbis comments"
    repeats_keys = True

    def __init__(self, content: bytes | None = None) -> None:
        self.exists = content is not None
        content = bytes(8) if content is None else content
        offset = 4 + _number(content, 0)
        self._vendor, count = content[:offset], _number(content, offset)
        offset += 4
        self._is_whole = offset <= len(content)
        raws: list[bytes] = []
        while len(raws) < count and (end := offset + 4 + _number(content, offset)) <= len(content):
            raws.append(content[offset + 4 : end])
            offset = end
        self._rest, self._unread = content[offset:], count - len(raws)
        self.items = self.read(raws)

    def read(self, raws: Iterable[bytes]) -> list[Item]:
        items = list(map(_read_comment, raws))
        # FFmpeg and beets keep a comment in DESCRIPTION, and beets looks there first.
        comments = [item.texts for item in items if item.name == "comment"]
        if not comments or comments == [item.texts for item in items if item.name == "description"]:
            return [item._replace(alias="comment") if item.name == "description" else item for item in items]
        return items

    def keys(self, field: str, items: list[Item]) -> list[str]:
        keys = keys_of(field, items)
        return keys if keys and keys != ["DESCRIPTION"] else list(dict.fromkeys([*keys, field.upper()]))

    def make(self, key: str, texts: Sequence[str], like: Item | None = None) -> list[bytes]:
        spelling = like.raw.partition(b"=")[0] if like else key.encode()
        return [spelling + b"=" + stored(text) for text in texts]

    def carry(self, item: Item) -> list[bytes]:
        key = _CARRIED_KEYS.get(item.name, item.name.upper())
        is_allowed = key.isascii() and key.isprintable() and "=" not in key
        return self.make(key, list(map(readable, item.texts))) if is_allowed else []

    def render(self, raws: list[bytes]) -> bytes:
        if not self._is_whole or (count := len(raws) + self._unread) >> 32:
            raise Missing("its Vorbis comments are damaged")
        comments = b"".join(len(raw).to_bytes(4, "little") + raw for raw in raws)
        return self._vendor + count.to_bytes(4, "little") + comments + self._rest


def _number(content: bytes, offset: int) -> int:
    return int.from_bytes(content[offset : offset + 4], "little")


def _read_comment(raw: bytes) -> Item:
    spelling, equals, value = raw.partition(b"=")
    if not equals or not spelling.isascii():
        return Item(raw=raw)
    key = spelling.decode().upper()
    if key not in ("METADATA_BLOCK_PICTURE", "COVERART"):
        return Item(field_name(key), [lossless(value)], key, raw)
    try:
        content = base64.b64decode(value)
    except binascii.Error:
        return Item(raw=raw)
    return Item(raw=raw, picture=Picture(0, content) if key == "COVERART" else _picture(content))


def _picture(block: bytes) -> Picture:
    offset = 4
    for _ in ("MIME type", "description"):
        offset += 4 + int.from_bytes(block[offset : offset + 4])
    offset += 20  # the dimensions and colours, then the size
    return Picture(int.from_bytes(block[:4]), block[offset : offset + int.from_bytes(block[offset - 4 : offset])])


def block_size(content: bytes) -> bytes:
    """Return the size of a FLAC block, as its header states it."""
    if len(content) >> 24:
        raise Missing("its comments would be over FLAC's limit of 16 MB")
    return len(content).to_bytes(3)


class _FlacBlock(NamedTuple):
    kind: int
    last_flag: int
    start: int
    end: int


def read_flac(source: Source, start: int) -> tuple[TagBlock | None, list[list[Item]]]:
    """Return the first comment block of the FLAC stream at `start`, and the items of its other blocks."""
    blocks = list(_blocks(source, start + 4))
    if not blocks:
        return None, []

    def content(block: _FlacBlock) -> bytes:
        return source.at(block.start + 4, block.end - block.start - 4)

    found = [block for block in blocks if block.kind == _COMMENT_BLOCK]
    tag, *others = [VorbisComments(content(block)) for block in found] or [VorbisComments()]

    def place(rendered: bytes | None) -> list[Splice]:
        if not blocks[-1].last_flag:
            raise Missing("the file is cut off or damaged")
        # A new block follows STREAMINFO. If it is the last, it takes that flag over, and gives it back when it goes.
        old = found[0] if found else _FlacBlock(_COMMENT_BLOCK, blocks[0].last_flag, blocks[0].end, blocks[0].end)
        new = b"" if rendered is None else bytes([_COMMENT_BLOCK | old.last_flag]) + block_size(rendered) + rendered
        splices = [Splice(old.start, old.end, new)]
        for before in blocks:
            if before.end == old.start:
                splices.append(
                    Splice(before.start, before.start + 1, bytes([before.kind | (0 if new else old.last_flag)]))
                )
        return splices

    tag.place = place
    pictures = [Item(picture=_picture(content(block))) for block in blocks if block.kind == _PICTURE_BLOCK]
    return tag, [pictures, *(other.items for other in others)]


def _blocks(source: Source, offset: int) -> Iterator[_FlacBlock]:
    while len(head := source.at(offset, 4)) == 4 and any(head):
        end = offset + 4 + int.from_bytes(head[1:])
        if end > source.size:
            return
        yield _FlacBlock(head[0] & ~_LAST_BLOCK, head[0] & _LAST_BLOCK, offset, end)
        if head[0] & _LAST_BLOCK:
            return
        offset = end
