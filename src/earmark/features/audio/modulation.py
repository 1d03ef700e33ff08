"""Spectro-temporal modulation (Chi, Ru and Shamma 2005): the two-dimensional spectrum of the mel spectrogram.

For each of three registers, the energy at each rate (in time) and scale (ripples across the bands). Drums lie at
coarse scales and fast rates, held chords at fine scales and slow rates, and a voice's glides between them.
"""

import numpy as np
import scipy

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.excerpt import RATE, Excerpt
from earmark.features.audio._summaries import joined, require_seconds, triangles

SOURCE = "audio"
VERSION = 1
REGISTERS = ("low", "middle", "high")
BANDS = 48  # in each register
RATES_HZ = np.geomspace(0.25, 21, 9)
SCALES = (0, 1, 2, 4, 8, 16, 32)  # the first cosine of each group
COLUMNS = [f"{register}_rate{hz:.2f}hz_scale{scale}" for register in REGISTERS for hz in RATES_HZ for scale in SCALES]


def extract(excerpt: Excerpt, options: object = None) -> Floats:
    """Return the log energy at each register, rate and scale."""
    require_seconds(excerpt, 1)
    filters = spectra.mel_filters(RATE, 2048, BANDS * len(REGISTERS), 30, 8000)
    levels = spectra.decibels(excerpt.power(2048, 512) @ filters)
    ripples = scipy.fft.dct((levels - levels.mean(axis=0)).reshape(len(levels), -1, BANDS), norm="ortho")
    length = scipy.fft.next_fast_len(max(len(levels), 512), real=True)
    power = spectra.power(scipy.fft.rfft(ripples, length, axis=0)) / len(levels)
    by_rate = np.tensordot(triangles(scipy.fft.rfftfreq(length, 512 / RATE), RATES_HZ), power, (0, 0))
    return joined(np.log(np.add.reduceat(by_rate, SCALES, axis=2).transpose(1, 0, 2) + 1e-3))
