"""An open audio file, read by offset, and the limits on what it may unpack to."""

import errno
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

BLOCK_BYTES = 2**20
MAX_BINARY_BYTES = 65 * 2**20  # just over the limit for a cover
MAX_TEXT_BYTES = 4 * 2**20  # as strings, text may take twenty times that


class Splice(NamedTuple):
    """Bytes that take the place of a file's bytes from `start` to `end`."""

    start: int
    end: int
    content: bytes

    @property
    def growth(self) -> int:
        return len(self.content) - (self.end - self.start)


class Inflater:
    """Unpacks a file's compressed ID3v2 frames within limits that they share: megabytes can stand for gigabytes."""

    def __init__(self) -> None:
        self.refusals = 0
        self._bytes_left = {False: MAX_BINARY_BYTES, True: MAX_TEXT_BYTES}

    def inflate(self, content: bytes, *, is_text: bool) -> bytes:
        """Return a frame's body, or nothing if it is damaged or over the limit."""
        left = self._bytes_left[is_text]
        try:
            body = zlib.decompressobj().decompress(content, left + 1)
        except zlib.error:
            return b""
        self._bytes_left[is_text] = max(0, left - len(body))
        if len(body) > left:
            self.refusals += 1
            return b""
        return body


class Source:
    """A file whose stated offsets and sizes may be anything: what lies outside it reads as nothing."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.size = file.seek(0, io.SEEK_END)
        self.inflater = Inflater()
        self.swollen: list[range] = []  # the frames of each ID3v2 tag found so far that unpacks to too much

    def at(self, offset: int, size: int) -> bytes:
        """Return up to `size` bytes."""
        if not 0 <= offset < self.size or size <= 0:
            return b""
        self.file.seek(offset)
        return self.file.read(min(size, self.size - offset))

    def spliced(self, splices: list[Splice]) -> Iterator[bytes]:
        """Yield the file's content, in blocks, as it is with the splices made."""
        offset = 0
        for start, end, content in [*sorted(splices), Splice(self.size, self.size, b"")]:
            for block in range(offset, start, BLOCK_BYTES):
                yield self.at(block, min(BLOCK_BYTES, start - block))
            yield content
            offset = end

    @contextmanager
    def lent(self) -> Iterator[IO[bytes]]:
        """Lend the file to a library. A read error is raised at the end, whatever the library made of it."""
        self.file.seek(0)
        watched = _Watched(self.file, self.swollen)
        try:
            yield watched  # type: ignore[misc]
        finally:
            if watched.error:
                raise watched.error


def blanked(content: bytes, offset: int, spans: list[range]) -> bytes:
    """Return what was read at an offset, with nulls in the spans. FFmpeg unpacks any frame, but skips padding."""
    for span in spans:
        start, end = max(0, span.start - offset), min(len(content), span.stop - offset)
        if start < end:
            content = content[:start] + bytes(end - start) + content[end:]
    return content


class _Watched:
    def __init__(self, file: IO[bytes], hidden: list[range]) -> None:
        self.name, self.tell = file.name, file.tell
        self.error: OSError | None = None
        self._file, self._hidden = file, hidden

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError as error:
            if error.errno != errno.EINVAL:  # That is no read error: a short or damaged file has led outside itself.
                self.error = error
            return -1

    def read(self, size: int = -1) -> bytes:
        try:
            offset = self.tell()
            return blanked(self._file.read(size), offset, self._hidden)
        except OSError as error:
            self.error = error
            return b""
