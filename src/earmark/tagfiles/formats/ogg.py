"""The comment packet of Ogg Vorbis, Opus, FLAC and Speex, which may span pages and share them with other packets."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from mutagen.ogg import OggPage

from earmark.errors import Missing
from earmark.tagfiles.formats.items import TagBlock
from earmark.tagfiles.formats.source import Source, Splice
from earmark.tagfiles.formats.vorbis import VorbisComments, block_size

# How a stream's first packet starts, and how many bytes precede the comments in its second.
_PREFIX_BYTES = {b"\1vorbis": 7, b"OpusHead": 8, b"\x7fFLAC": 4, b"Speex   ": 0}
_HEADER_BYTES = 27
_FULL = 255  # bytes in a segment that does not end its packet, and segments in a page
_CONTINUED, _FIRST, _LAST = 1, 2, 4


class _Page(NamedTuple):
    start: int
    flags: int
    granule: int
    serial: int
    sequence: int
    lacing: bytes  # the size of each segment

    @property
    def body(self) -> int:
        return self.start + _HEADER_BYTES + len(self.lacing)

    @property
    def end(self) -> int:
        return self.body + sum(self.lacing)


def read_ogg(source: Source) -> TagBlock | None:
    """Return the comments of the first audio stream."""
    for first in _pages(source, 0):
        if not first.flags & _FIRST:
            break
        for codec, prefix_bytes in _PREFIX_BYTES.items():
            if source.at(first.body, len(codec)) == codec:
                return _comments(source, first, prefix_bytes)
    return None


def _comments(source: Source, first: _Page, prefix_bytes: int) -> TagBlock | None:
    pages: list[_Page] = []
    segments: list[bytes] = []
    ends: list[int] = []
    for page in _stream(source, first.start, first.serial):
        pages.append(page)
        ends += [index for index, size in enumerate(page.lacing, len(segments) + 1) if size < _FULL]
        segments += _segments(source, page)
        if len(ends) >= 2:
            break
    else:
        return None
    packet = b"".join(segments[ends[0] : ends[1]])
    tag = VorbisComments(packet[prefix_bytes:])

    def place(rendered: bytes | None) -> list[Splice]:
        assert rendered is not None  # An Ogg stream always has comments.
        if any(_page_bytes(p, _segments(source, p)) != source.at(p.start, p.end - p.start) for p in pages):
            raise Missing("its first pages are damaged")  # New checksums would hide that.
        is_flac = prefix_bytes == _PREFIX_BYTES[b"\x7fFLAC"]
        new = (packet[:1] + block_size(rendered) if is_flac else packet[:prefix_bytes]) + rendered
        cut = [new[start : start + _FULL] for start in range(0, len(new) + 1, _FULL)]
        return _repaged(source, pages, [*segments[: ends[0]], *cut, *segments[ends[1] :]])

    tag.place = place
    return tag


def _repaged(source: Source, pages: list[_Page], segments: list[bytes]) -> list[Splice]:
    """Fill the pages with other segments. The last page grows or shrinks, so the later ones seldom need new numbers."""
    starts = [
        start for start in accumulate((len(page.lacing) for page in pages[:-1]), initial=0) if start < len(segments)
    ]
    starts += range(starts[-1] + _FULL, len(segments), _FULL)
    written = []
    for index, (start, end) in enumerate(pairwise([*starts, len(segments)])):
        is_last = end == len(segments)
        flags = (_FIRST if index == 0 else 0) | (pages[-1].flags & _LAST if is_last else 0)
        flags |= _CONTINUED if start and len(segments[start - 1]) == _FULL else 0
        granule = max(0, pages[-1].granule) if is_last else 0
        if all(len(segment) == _FULL for segment in segments[start:end]):
            granule = -1  # No packet ends on this page.
        page = pages[0]._replace(flags=flags, granule=granule, sequence=pages[0].sequence + index)
        written.append(_page_bytes(page, segments[start:end]))
    contents = [*written[: len(pages) - 1], b"".join(written[len(pages) - 1 :])]
    contents += [b""] * (len(pages) - len(contents))
    splices = [Splice(page.start, page.end, content) for page, content in zip(pages, contents, strict=True)]
    if (added := len(written) - len(pages)) and not pages[-1].flags & _LAST:
        for page in _stream(source, pages[-1].end, pages[-1].serial):
            renumbered = _page_bytes(page._replace(sequence=page.sequence + added), _segments(source, page))
            splices.append(Splice(page.start + 18, page.start + 26, renumbered[18:26]))  # the number and the checksum
    return splices


def _page_bytes(page: _Page, segments: list[bytes]) -> bytes:
    new = OggPage()
    new.serial, new.sequence, new.position = page.serial, page.sequence % 2**32, page.granule
    new.continued, new.first, new.last = (bool(page.flags & flag) for flag in (_CONTINUED, _FIRST, _LAST))
    ends = [index for index, segment in enumerate(segments, 1) if len(segment) < _FULL or index == len(segments)]
    new.packets = [b"".join(segments[start:end]) for start, end in pairwise([0, *ends])]
    new.complete = not segments or len(segments[-1]) < _FULL
    return new.write()


def _segments(source: Source, page: _Page) -> list[bytes]:
    body = source.at(page.body, page.end - page.body)
    return [body[start:end] for start, end in pairwise(accumulate(page.lacing, initial=0))]


def _stream(source: Source, offset: int, serial: int) -> Iterator[_Page]:
    """Yield the pages of one stream. The next link of a chain may have the same serial number."""
    for page in _pages(source, offset):
        if page.serial == serial:
            yield page
            if page.flags & _LAST:
                return


def _pages(source: Source, offset: int) -> Iterator[_Page]:
    while (head := source.at(offset, _HEADER_BYTES + _FULL)).startswith(b"OggS") and len(head) >= _HEADER_BYTES:
        granule = int.from_bytes(head[6:14], "little", signed=True)
        serial, sequence = int.from_bytes(head[14:18], "little"), int.from_bytes(head[18:22], "little")
        page = _Page(offset, head[5], granule, serial, sequence, head[_HEADER_BYTES : _HEADER_BYTES + head[26]])
        if (offset := page.end) > source.size:
            return
        yield page
