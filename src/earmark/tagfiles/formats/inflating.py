"""Unpacking compressed ID3v2 frames, of which a few megabytes can stand for gigabytes."""

import zlib

MAX_BINARY_BYTES = 65 * 2**20  # just over the limit for a cover
MAX_TEXT_BYTES = 4 * 2**20  # as strings, text may take twenty times that


class Inflater:
    """Unpacks the frames of one file, within limits that they share."""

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
