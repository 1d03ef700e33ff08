"""Mixing channels down without cancelling what they hold."""

from collections.abc import Sequence

import numpy as np

from earmark._util.types import Floats

# FFmpeg's names of loudspeaker positions.
LEFT = frozenset({"FL", "BL", "FLC", "SL", "TFL", "TBL", "DL", "WL", "SDL", "TSL", "BFL"})
RIGHT = frozenset({"FR", "BR", "FRC", "SR", "TFR", "TBR", "DR", "WR", "SDR", "TSR", "BFR"})
HALF_POWER = np.float32(np.sqrt(0.5))


def polarity(first: Floats, second: Floats) -> int:
    """Return -1 where the sum of two signals would be more than 6 dB weaker than their difference, and else 1."""
    return -1 if -10 * float(first @ second) > 3 * (float(first @ first) + float(second @ second)) else 1


def to_stereo(channels: Floats, names: Sequence[str]) -> Floats:
    """Return (channels, time) as at most two channels.

    The front pair counts in full and any other channel at -3 dB, on its own side, or on both if it has none.
    The low-frequency channel is kept, and a channel that would cancel the others is inverted.
    """
    if len(channels) <= 2:
        return channels
    stereo = np.zeros((2, channels.shape[1]), dtype=np.float32)
    for channel, name in zip(channels, names, strict=True):
        scaled = channel if name in ("FL", "FR") else channel * HALF_POWER
        for side, opposite in zip(stereo, (RIGHT, LEFT), strict=True):
            if name not in opposite:
                side += polarity(side, scaled) * scaled
    return stereo
