"""WAV and AIFF files: chunks, one of which holds an ID3v2 tag, while others hold text of their own."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from earmark.errors import Missing
from earmark.tagfiles.formats import id3
from earmark.tagfiles.formats.items import Item, TagBlock, lossless
from earmark.tagfiles.formats.source import Source, Splice
from earmark.tagfiles.formats.trailers import starts_trailer

_TEXT_CHUNKS = {
    # in a WAV file's INFO list, by the names that TagLib gives them
    b"INAM": "title",
    b"IART": "artist",
    b"IPRD": "album",
    b"IGNR": "genre",
    b"ICMT": "comment",
    b"ICRD": "date",
    b"IPRT": "tracknumber",
    b"ITRK": "tracknumber",
    b"IMUS": "composer",
    b"IWRI": "lyricist",
    b"IENG": "arranger",
    b"ISTR": "performer",
    b"IEDT": "remixer",
    b"IPUB": "label",
    b"ICOP": "copyright",
    b"ICNT": "releasecountry",
    b"ILNG": "language",
    b"IMED": "media",
    b"IBPM": "bpm",
    b"ISRC": "isrc",
    b"IBSU": "artistwebpage",
    b"PRT1": "discsubtitle",
    b"ITCH": "encodedby",
    b"ISFT": "encoding",
    b"IDIT": "encodingtime",
    b"IKEY": "keywords",
    b"ISBJ": "subject",
    # in an AIFF file
    b"NAME": "title",
    b"AUTH": "artist",
    b"ANNO": "comment",
    b"(c) ": "copyright",
}
_CHUNK_ID = re.compile(rb"[ -~]{4}")
_Order = Literal["little", "big"]


class _Chunk(NamedTuple):
    kind: bytes
    start: int
    size: int
    end: int  # after its pad byte, if it has one

    @property
    def body(self) -> int:
        return self.start + 8


def read_iff(source: Source) -> tuple[TagBlock, list[list[Item]]]:
    """Return the first ID3v2 chunk, and the items of later ones and of the text chunks."""
    is_wav = source.at(0, 4) == b"RIFF"
    order: _Order = "little" if is_wav else "big"
    stated_end = 8 + int.from_bytes(source.at(4, 4), order)
    # The stated size is often wrong. Past it, though, what only looks like a chunk may be anything.
    chunks = [c for c in _chunks(source, 12, source.size, order) if c.start < stated_end or c.end <= source.size]
    found = [(chunk, id3.tag_at(source, chunk.body, chunk.size)) for chunk in chunks if chunk.kind.lower() == b"id3 "]
    tags = [(chunk, tag) for chunk, tag in found if tag]
    old, tag = tags[0] if tags else (None, id3.ID3())

    is_size_right = bool(chunks) and chunks[-1].end <= stated_end <= source.size
    if not is_size_right:
        tag.side_effects = [*tag.side_effects, "corrects the size that its header states"]

    def place(rendered: bytes | None) -> list[Splice]:
        has_audio = any(chunk.kind in (b"data", b"SSND") and chunk.size for chunk in chunks)
        if not has_audio or chunks[-1].end > source.size:
            raise Missing("the file is cut off, or its header was never finished")
        last, content = chunks[-1], b""
        if rendered is not None:
            body = rendered + (source.at(old.body + tag.size, old.size - tag.size) if old else b"")
            kind = old.kind if old else b"id3 " if is_wav else b"ID3 "
            content = kind + len(body).to_bytes(4, order) + body + bytes(len(body) % 2)
        if old:
            splice = Splice(old.start, old.end, content)
        elif found:  # Players read only the first such chunk, and this one holds no tag.
            splice = Splice(found[0][0].start, found[0][0].start, content)
        else:
            splice = Splice(last.end, last.end, bytes((last.end - last.start) % 2) + content)
        size = (stated_end if is_size_right else last.end) + splice.growth - 8
        if size >> 32:
            raise Missing("the file would be over its format's limit of 4 GB")
        return [Splice(4, 8, size.to_bytes(4, order)), splice]

    tag.place = place
    lists = [chunk for chunk in chunks if chunk.kind == b"LIST" and source.at(chunk.body, 4) == b"INFO"]
    inner = [chunk for info in lists for chunk in _chunks(source, info.body + 4, info.end, order)]
    texts = [
        Item(_TEXT_CHUNKS[chunk.kind], [lossless(source.at(chunk.body, min(chunk.size, 2**20)).split(b"\0")[0])])
        for chunk in (inner if is_wav else chunks)
        if chunk.kind in _TEXT_CHUNKS
    ]
    appended = id3.tag_at(source, chunks[-1].end) if chunks else None
    return tag, [*(other.items for _, other in tags[1:]), texts, appended.items if appended else []]


def _chunks(source: Source, offset: int, limit: int, order: _Order) -> Iterator[_Chunk]:
    """Yield chunks up to a tag that was appended to the file, whose first bytes may pass for an id and a size."""
    while offset + 8 <= limit and _CHUNK_ID.match(head := source.at(offset, 8)) and not starts_trailer(source, offset):
        size = int.from_bytes(head[4:], order)
        end = offset + 8 + size
        # Some programs leave the pad byte out, and some fill it with anything.
        if size % 2 and end < limit and not (_starts_chunk(source, end, limit, order) or starts_trailer(source, end)):
            end += 1
        yield _Chunk(head[:4], offset, size, end)
        offset = end


def _starts_chunk(source: Source, offset: int, limit: int, order: _Order) -> bool:
    head = source.at(offset, 8)
    return bool(_CHUNK_ID.match(head)) and offset + 8 + int.from_bytes(head[4:], order) <= limit
