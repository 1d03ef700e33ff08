"""From a file to its excerpt, through PyAV."""

import hashlib
from pathlib import Path
from typing import Literal

from earmark.audio.excerpt import Excerpt
from earmark.audio.interval import decode_interval, interval_digest
from earmark.audio.source import open_audio
from earmark.audio.spread import choose_windows, decode_windows, windows_digest

VERSION = 1  # rises whenever a file that was decoded before gives another excerpt

Span = tuple[float, float] | Literal["spread"]  # a start and an end in seconds, or windows across the song
DEFAULT_SPAN = (30, 60)


def decode(path: str | Path, span: Span = DEFAULT_SPAN) -> Excerpt:
    """Return a file's excerpt. Raises `Missing` with the reason why there is none, or `Failed` for a read error.

    Between two times, time is counted in decoded samples, and the excerpt is moved or shortened to fit a shorter song.
    If it is digital silence, or nearly all of it is, the most audible part before its end takes its place, or else
    the start of the music after it.

    "spread" joins five windows of 6 s from across the song. Where there is no room for them, it is the default span.
    """
    with open_audio(path) as audio:
        if span != "spread":
            return decode_interval(audio, *span)
        windows = choose_windows(audio)
        return decode_windows(windows) if windows else decode_interval(audio, *DEFAULT_SPAN)


def audio_key(path: str | Path, span: Span = DEFAULT_SPAN) -> str:
    """Return a hash of all that the excerpt depends on: the span, the codec's parameters and the packets read for it.

    A file keeps its key when it is renamed, moved or tagged. Raises `Missing` if it cannot be opened as audio, or
    `Failed` for a read error.
    """
    with open_audio(path) as audio:
        if span != "spread":
            digest = interval_digest(audio, *span)
        else:
            windows = choose_windows(audio)
            digest = windows_digest(windows) if windows else interval_digest(audio, *DEFAULT_SPAN)
    return hashlib.sha256(digest).hexdigest()[:32]
