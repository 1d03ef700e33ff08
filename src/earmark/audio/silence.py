"""Telling sound from digital silence."""

from collections import deque
from collections.abc import Iterable, Sequence

import av
import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import SampleBlock, decode_run, join
from earmark.audio.excerpt import Excerpt

# A stretch of signal that moves by less than -120 dBFS is digital silence, or a lossy decoder's rendering of it.
SILENCE = 1e-6
STRETCH_SECONDS = 0.1
# Not zero, because a lossy codec smears the music around a gap into it.
LEAST_AUDIBLE_SHARE = 0.2
# Enough for a decoder that starts in mid-stream to give sound. An MP3 frame may need 511 bytes of earlier ones.
PROBE_SECONDS, PROBE_BYTES = 0.15, 1024
LONGEST_PROBE_SECONDS = 1


def audible(excerpt: Excerpt) -> NDArray[np.bool_]:
    """Return whether each stretch holds sound. A constant offset is not sound."""
    starts = np.arange(0, excerpt.samples.shape[1], _stretch(excerpt))
    highest, lowest = (extreme.reduceat(excerpt.samples, starts, axis=1) for extreme in (np.maximum, np.minimum))
    return (highest - lowest).max(axis=0) > 2 * SILENCE


def fills_probe(packets: Sequence[av.Packet], seconds: float) -> bool:
    """Return whether packets that last `seconds` are enough for `has_sound`."""
    if seconds < PROBE_SECONDS or len(packets) < 2:
        return False
    return seconds > LONGEST_PROBE_SECONDS or sum(packet.size for packet in packets) >= PROBE_BYTES


def has_sound(codec: av.AudioCodecContext, packets: Iterable[av.Packet]) -> bool:
    """Return whether a few consecutive packets decode to any sound."""
    return any(_audible_times(block).size for block in decode_run(codec, packets))


def most_audible(song: Excerpt, seconds: float) -> Excerpt | None:
    """Return the latest of the most audible spans of `seconds`, less any silence at its ends. Silence has none."""
    sounding, stretch = np.flatnonzero(audible(song)), _stretch(song)
    if not sounding.size:
        return None
    firsts = np.searchsorted(sounding, sounding - max(1, round(seconds * song.rate / stretch)), side="right")
    counts = np.arange(len(sounding)) - firsts
    best = np.flatnonzero(counts == counts.max())[-1]
    first, last = int(sounding[firsts[best]]) * stretch, int(sounding[best] + 1) * stretch
    return Excerpt(song.samples[:, first:last].copy(), song.rate, song.start_seconds + first / song.rate)


def first_sound(blocks: Iterable[SampleBlock], seconds: float) -> tuple[float, float] | None:
    """Return the times of the first sound that fills enough of a span of `seconds`, or else of that which fills most.

    A click in the silence is thus passed over.
    """
    recent: deque[float] = deque()
    found, most = None, 0
    for time in (float(time) for block in blocks for time in _audible_times(block)):
        recent.append(time)
        while recent[0] <= time - seconds:
            recent.popleft()
        if len(recent) > most:
            found, most = (recent[0], time), len(recent)
        if most * STRETCH_SECONDS >= LEAST_AUDIBLE_SHARE * seconds:
            break
    return found


def _stretch(excerpt: Excerpt) -> int:
    return max(2, round(STRETCH_SECONDS * excerpt.rate))


def _audible_times(block: SampleBlock) -> NDArray[np.float64]:
    part = join([block], block.start_seconds, block.end_seconds)
    return part.start_seconds + np.flatnonzero(audible(part)) * (_stretch(part) / part.rate)
