"""Drum energy: the mean and deviation of the drums' share of the power on 200 ms frames (Foucard et al. 2013)."""

import numpy as np

from earmark._util.types import Floats
from earmark.audio.excerpt import RATE, Excerpt
from earmark.audio.separation import HOP, LENGTH, SILENCE_DB, drum_mask
from earmark.errors import Missing
from earmark.options import BaseOptions

SOURCE = "audio"
VERSION = 1
COLUMNS = ["drum_share_mean", "drum_share_std"]
FRAME_SECONDS = 0.2


def extract(excerpt: Excerpt, options: BaseOptions) -> Floats:
    """Return the mean and deviation over frames of the drums' share of the power, from 0 to 1."""
    power, mask = excerpt.power(LENGTH, HOP), drum_mask(excerpt)
    frame = (np.arange(len(power)) * HOP / (RATE * FRAME_SECONDS)).astype(int)
    whole_frames = int(excerpt.seconds / FRAME_SECONDS + 1e-6)
    if whole_frames == 0:
        raise Missing("the audio is shorter than one 200 ms frame")
    # Masking the power gives the drums' expected power. Masking the amplitude, as for listening, would shrink it
    # wherever the mask is unsure.
    drums, total = (np.bincount(frame, part)[:whole_frames] for part in (np.vecdot(mask, power), power.sum(axis=1)))
    sounding = total > total.max() * 10 ** (-SILENCE_DB / 10)
    if not sounding.any():
        raise Missing("the audio is silent")
    shares = drums[sounding] / total[sounding]
    return np.array([shares.mean(), shares.std()], dtype=np.float32)
