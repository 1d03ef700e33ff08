"""Tonality: mode, chords, intervals and harmonic change, all unchanged by transposition.

Chroma comes from interpolated spectral peaks, corrected for tuning (Gómez 2006). The key is the best match among
Krumhansl and Kessler's (1982) profiles, and pitch classes and triads are counted from its tonic.
"""

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.audio.excerpt import RATE, Excerpt
from earmark.features.audio._summaries import TINY, averaged, joined, require_seconds, unit

SOURCE = "audio"
VERSION = 1
PROFILES = np.array(
    [
        [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
        [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
    ]
)
CHORDS = {
    "major": (0, 4, 7),
    "minor": (0, 3, 7),
    "fifth": (0, 7),
    "diminished": (0, 3, 6),
    "seventh": (0, 4, 7, 10),
    "major_seventh": (0, 4, 7, 11),
    "minor_seventh": (0, 3, 7, 10),
}
STEP_FRAMES = 8  # 0.19 s
CHANGE_STEPS = (1, 2, 4)
COLUMNS = [
    *("in_tune", "detuning", "major_key", "minor_key", "mode"),
    *(f"degree{degree}_{moment}" for moment in ("mean", "std") for degree in range(12)),
    *(f"interval{index}_{moment}" for moment in ("mean", "std", "overall") for index in range(1, 7)),
    *(f"{chord}_{measure}" for measure in ("fit", "share") for chord in CHORDS),
    *(f"change{steps}_{moment}" for steps in CHANGE_STEPS for moment in ("mean", "std")),
]


def _chroma(excerpt: Excerpt) -> tuple[NDArray[np.float64], complex]:
    """Return (frames, 12) from C, and the peaks' mean direction on a circle of one semitone."""
    from librosa import hz_to_midi

    lowest, highest = 9, 326  # 100 to 3,500 Hz
    power = excerpt.power(2048, 512)[:, lowest - 1 : highest + 1]
    inner = power[:, 1:-1]
    floor = inner.max(axis=1, keepdims=True) * 1e-3 + TINY
    peaks = (inner > power[:, :-2]) & (inner >= power[:, 2:]) & (inner > floor)
    frames, bins = np.divmod(np.flatnonzero(peaks), peaks.shape[1])
    cells, indices = power.ravel(), frames * power.shape[1] + bins
    before, peak, after = (np.log(cells.take(indices + side) + TINY) for side in range(3))
    hz = (lowest + bins + (after - before) / (2 * (2 * peak - before - after) + 1e-6)) * (RATE / 2048)
    pitches, amplitudes = hz_to_midi(hz), np.exp(peak / 2)
    angles = (2 * np.pi * (pitches - np.rint(pitches))).astype(np.float32)
    sums = [np.sum(amplitudes * part(angles), dtype=np.float64) for part in (np.cos, np.sin)]
    tuning = complex(*sums) / float(amplitudes.sum() + TINY)
    classes = np.rint(pitches - np.angle(tuning) / (2 * np.pi)).astype(np.intp) % 12
    return np.bincount(frames * 12 + classes, amplitudes, len(power) * 12).reshape(-1, 12).astype(float), tuning


def _matches(chroma: NDArray[np.float64], templates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (..., templates, 12 roots) correlations of (..., 12) chroma."""
    rotations = np.stack([np.roll(templates, root, axis=1) for root in range(12)], axis=1)
    centred = [unit(vectors - vectors.mean(axis=-1, keepdims=True)) for vectors in (chroma, rotations)]
    return np.tensordot(centred[0], centred[1], (-1, -1))


def extract(excerpt: Excerpt, options: object = None) -> Floats:
    """Return the tuning, the fit of each mode, and statistics of scale degrees, intervals, chords and their change."""
    require_seconds(excerpt, 1)
    frames, tuning = _chroma(excerpt)
    chroma = unit(averaged(frames, STEP_FRAMES))
    keys = _matches(chroma.mean(axis=0), PROFILES)
    major, minor = keys.max(axis=1)
    degrees = np.roll(chroma, -(keys.argmax() % 12), axis=1)
    intervals = np.fft.rfft(chroma)[:, 1:]
    chords = _matches(chroma, np.array([np.bincount(notes, minlength=12) for notes in CHORDS.values()], float))
    fits = chords.max(axis=2)
    changes = [np.linalg.norm(chroma[steps:] - chroma[:-steps], axis=1) for steps in CHANGE_STEPS]
    return joined(
        [abs(tuning), abs(np.angle(tuning)) / (2 * np.pi), major, minor, major - minor],
        [degrees.mean(axis=0), degrees.std(axis=0)],
        [abs(intervals).mean(axis=0), abs(intervals).std(axis=0), abs(intervals.mean(axis=0))],
        [fits.mean(axis=0), np.bincount(fits.argmax(axis=1), minlength=len(CHORDS)) / len(fits)],
        [(change.mean(), change.std()) for change in changes],
    )
