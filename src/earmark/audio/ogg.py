"""The pages of an Ogg file (RFC 3533), as far as FFmpeg does not tell of them."""

import re
from collections.abc import Callable
from itertools import pairwise

ReadAt = Callable[[int, int], bytes]  # from an offset and a count to those bytes of the file

HEADER_BYTES = 27
LONGEST_PAGE = HEADER_BYTES + 255 * 256
END_OF_STREAM = 4
SERIAL = slice(14, 18)
CHUNK_BYTES = 2**18
# Each link should have a serial number of its own, but files joined by `cat` may not. Up to this size, none is trusted.
SEARCHED_BYTES = 2**24
_FIRST_PAGE = re.compile(rb"(?s)OggS\x00\x02\x00{8}.{4}\x00{4}")


def link_ranges(read_at: ReadAt, size: int) -> list[range]:
    """Return the bytes of each link of a chained file. Any other file, Ogg or not, is one link."""
    head = read_at(0, HEADER_BYTES)
    if not _FIRST_PAGE.match(head) or (size > SEARCHED_BYTES and _last_page(read_at, size)[SERIAL] == head[SERIAL]):
        return [range(size)]
    first_pages = [
        offset + found.start()
        for offset in range(0, size, CHUNK_BYTES)
        for found in _FIRST_PAGE.finditer(read_at(offset, CHUNK_BYTES + HEADER_BYTES))
        if found.start() < CHUNK_BYTES
    ]
    # First pages in a row open streams that play together.
    starts = [
        page for before, page in pairwise(first_pages) if page != before + _page_bytes(read_at(before, LONGEST_PAGE))
    ]
    return [range(start, stop) for start, stop in pairwise([0, *starts, size])]


def is_closed(read_at: ReadAt, size: int) -> bool:
    """Return whether the file's last page is whole and ends its stream."""
    page = _last_page(read_at, size)
    return len(page) >= HEADER_BYTES and bool(page[5] & END_OF_STREAM) and len(page) >= _page_bytes(page)


def _last_page(read_at: ReadAt, size: int) -> bytes:
    _, capture, rest = read_at(max(0, size - LONGEST_PAGE), LONGEST_PAGE).rpartition(b"OggS\x00")
    return capture + rest if capture else b""


def _page_bytes(page: bytes) -> int:
    segments = page[HEADER_BYTES - 1]
    return HEADER_BYTES + segments + sum(page[HEADER_BYTES : HEADER_BYTES + segments])
