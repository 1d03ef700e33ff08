"""A name for a file's audio that is stored with a user's answers, and so must never change."""

import hashlib
from pathlib import Path

from earmark.audio.packets import demux
from earmark.audio.source import open_audio
from earmark.errors import Missing

HASHED_BYTES = 2**19


def fingerprint(path: str | Path) -> str:
    """Return the hash of the first 512 KiB of compressed audio, after any leading zero bytes; or "" if there is none.

    It stays the same when the file is renamed, moved or tagged, and depends on no setting and on no decoder.
    """
    content = bytearray()
    try:
        with open_audio(path) as audio:
            for packet in demux(next(audio.streams())):
                content += bytes(packet) if content else bytes(packet).lstrip(b"\0")
                if len(content) >= HASHED_BYTES:
                    break
    except Missing:
        return ""
    return f"sha256:{hashlib.sha256(content[:HASHED_BYTES]).hexdigest()[:32]}" if content else ""
