"""Rhythm: tempo, metre and the strength of onsets, from the rise in level of the mel bands.

The tempo is the highest peak of the onsets' autocorrelation under a log-normal prior (Ellis 2007). The scale transform
of that autocorrelation describes the pattern whatever its tempo (Holzapfel and Stylianou 2011).
"""

import numpy as np
import scipy

from earmark._util.types import Floats
from earmark.audio.excerpt import RATE, Excerpt
from earmark.features.audio._summaries import TINY, averaged, joined, require_seconds, skewness, triangles

SOURCE = "audio"
VERSION = 1
FRAME_RATE = RATE / 256
LAGS = 345  # 4 s
REGISTERS = {"bass": slice(0, 2), "low": slice(2, 12), "middle": slice(12, 28), "high": slice(28, 40), "all": slice(40)}
BEATS = {"1/4": 1 / 4, "1/3": 1 / 3, "1/2": 1 / 2, "2/3": 2 / 3, "3/4": 3 / 4, "1": 1, "2": 2, "3": 3, "4": 4}
PULSES_HZ = np.geomspace(0.7, 16, 14)
SCALES = 16
STATISTICS = ("mean", "std", "skew", "per_second", "clarity")
COLUMNS = [
    "log2_bpm",
    *(f"onset_{statistic}_{register}" for statistic in STATISTICS for register in REGISTERS),
    *(f"repeat_at_{beats}_beats" for beats in BEATS),
    *(f"pulse_{hz:.1f}hz" for hz in PULSES_HZ),
    *(f"scale{index}" for index in range(1, SCALES + 1)),
]


def _beat_frames(repeats: Floats) -> float:
    """Return the beat's period, between 40 and 240 beats a minute."""
    lags = np.arange(round(FRAME_RATE / 4), round(FRAME_RATE * 1.5))
    prior = np.exp(-0.5 * np.log2(lags / (FRAME_RATE / 2)) ** 2)
    lag = lags[np.argmax(repeats[lags] * prior)]
    before, peak, after = repeats[lag - 1 : lag + 2]
    return lag + np.clip((after - before) / (2 * max(2 * peak - before - after, TINY)), -0.5, 0.5)


def _pairs(frames: int) -> Floats:
    """Return how many products make each lag of the autocorrelation of so many frames."""
    return np.maximum(frames - np.arange(LAGS, dtype=np.float32), 1)


def extract(excerpt: Excerpt, options: object = None) -> Floats:
    """Return the tempo, the onsets' statistics by register, and their autocorrelation, spectrum and scale transform."""
    require_seconds(excerpt, 1)
    levels = excerpt.mel_levels()
    rises = np.maximum(levels[2:] - levels[:-2], 0)
    strengths = np.stack([rises[:, bands].mean(axis=1) for bands in REGISTERS.values()], axis=1)
    windows = excerpt.windows(strengths, FRAME_RATE)
    onsets = np.concatenate(windows)
    mean, spread = onsets.mean(axis=0), onsets.std(axis=0)
    peaks = (onsets[1:-1] > onsets[:-2]) & (onsets[1:-1] >= onsets[2:]) & (onsets[1:-1] > mean + 3)

    # The beat does not carry over a join, so each window is matched with itself alone.
    length = scipy.fft.next_fast_len(len(onsets) + LAGS, real=True)
    power = np.sum(
        [abs(scipy.fft.rfft(window - window.mean(axis=0), length, axis=0)) ** 2 for window in windows], axis=0
    )
    repeats = scipy.fft.irfft(power, length, axis=0)[:LAGS]
    repeats /= repeats[0] + TINY
    if len(windows) > 1:
        repeats *= (_pairs(len(onsets)) / sum(_pairs(len(window)) for window in windows))[:, None]
    beat = _beat_frames(repeats[:, -1])
    pulses = (
        power[:, -1] @ triangles(scipy.fft.rfftfreq(length, 1 / FRAME_RATE), PULSES_HZ) / (power[:, -1].mean() + TINY)
    )

    lags = np.geomspace(4, LAGS - 1, 1024)
    stretched = np.interp(lags, np.arange(LAGS), repeats[:, -1]) * np.sqrt(lags)
    scales = averaged(abs(scipy.fft.rfft(stretched, norm="forward"))[1 : 4 * SCALES + 1], 4)
    return joined(
        np.log2(60 * FRAME_RATE / beat),
        [mean, spread, skewness(onsets), peaks.mean(axis=0) * FRAME_RATE, repeats[round(FRAME_RATE / 4) :].max(axis=0)],
        np.interp(beat * np.array(list(BEATS.values())), np.arange(LAGS), repeats[:, -1]),
        np.log(pulses + 1e-3),
        np.log(scales + 1e-3),
    )
