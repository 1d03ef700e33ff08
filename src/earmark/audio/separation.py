"""Drums and the rest of a mixture, by a Wiener mask.

Liutkus, Badeau and Richard (2011) take each source for a Gaussian process. Where the sources are locally stationary,
the best estimate of one is the mixture's spectrum times that source's share of the variance. Their parameters are not
available, so this is an approximation: the log ratio of the two variances is a weighted sum of local averages of the
log spectrogram, each over a neighbourhood in which one source is smooth. Drums are broadband, come back a period
later, sound the same at each hit and die away; the rest is sustained.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.excerpt import RATE, Excerpt, shared

LENGTH, HOP = 2048, 512
# Period and likeness are sought within blocks of at most 16 s, which also keeps the cost linear in the duration.
BLOCK_FRAMES = 690
PERIOD_FRAMES = range(20, 200)  # 0.46 to 4.6 s: a beat to a slow bar
SUSTAIN_FRAMES = range(-8, 9)  # 0.4 s
DECAY_FRAMES = range(3, 7)  # 70 to 140 ms later
BROAD_BINS = range(-4, 5)  # 100 Hz
BROAD_BANDS = range(-3, 4)  # about two octaves
SIMILAR_FRAMES = 10
LEAST_RISE = 0.05  # keeps the log finite for a steady tone
SILENCE_DB = 60  # below the loudest frame
# Above 2.8 kHz, where partials hold little power, eight bins share a column and so a gain.
COLUMN_BINS = np.r_[0:256, 256 : LENGTH // 2 : 8]
COLUMN_WIDTHS = np.diff(COLUMN_BINS, append=LENGTH // 2 + 1)
COLUMN_HZ = (COLUMN_BINS * RATE / LENGTH).astype(np.float32)
# The first column of each band. Bands are a quarter of an octave wide where the bins are fine enough.
BAND_COLUMNS = np.unique(np.r_[0, np.searchsorted(COLUMN_HZ, 32 * 2 ** (np.arange(33) / 4))])
BAND_WIDTHS = np.diff(BAND_COLUMNS, append=len(COLUMN_BINS))
MIDDLE_BANDS = (COLUMN_HZ[BAND_COLUMNS] > 250) & (COLUMN_HZ[BAND_COLUMNS] < 2000)


class Weights(NamedTuple):
    """The weight of each cue in the log of the drums' variance over the rest's. `benchmarks/drums.py` fits them.

    A "rise" is a band's level above its running median. "Similar" frames are those whose bands rise alike.
    """

    periodic_rise: float  # a broadband rise that comes back in the periods before and after
    similar_rise: float  # the rise in the similar frames
    similar_level: float  # their level, relative to the level here
    similar_spread: float  # how much their level varies: notes change, drums do not
    similar_decay: float  # how far the level falls after them
    broadband_level: float  # the level at neighbouring frequencies, relative to the level here
    sustained_level: float  # the level at neighbouring times, relative to the level here
    block_rise: float  # how much the whole block rises and falls
    block_middle_rise: float  # how much it does so from 250 Hz to 2 kHz, where plucked strings and syllables do
    per_octave_from_bass: float  # from 60 Hz to 1 kHz: out of the bass drum's range and into that of voices
    per_octave_of_treble: float  # from 2 kHz: into the cymbals' range
    bias: float


WEIGHTS = Weights(
    periodic_rise=0.77,
    similar_rise=0.59,
    similar_level=0.51,
    similar_spread=-0.52,
    similar_decay=0.17,
    broadband_level=0.32,
    sustained_level=-0.32,
    block_rise=5.57,
    block_middle_rise=-3.57,
    per_octave_from_bass=-0.72,
    per_octave_of_treble=1.66,
    bias=0.21,
)


def separate(excerpt: Excerpt) -> tuple[Floats, Floats]:
    """Return the drums and the rest, at `RATE` (22,050 Hz). Their sum is `excerpt.mono(RATE)`."""
    mixture = excerpt.mono(RATE)
    drums = _overlap_add(excerpt.stft(LENGTH, HOP) * drum_mask(excerpt))[: len(mixture)]
    return drums, mixture - drums


@shared
def drum_mask(excerpt: Excerpt) -> Floats:
    """Return the Wiener gain of the drums, from 0 to 1, for each cell of `excerpt.stft(LENGTH, HOP)`."""
    ratio = log_variance_ratio(excerpt.power(LENGTH, HOP))
    return np.repeat(0.5 + 0.5 * np.tanh(0.5 * ratio), COLUMN_WIDTHS, axis=1)


def log_variance_ratio(power: Floats, weights: Weights = WEIGHTS) -> Floats:
    """Return (frames, columns): the log of the drums' variance over the rest's. It is linear in the weights."""
    columns = np.add.reduceat(power, COLUMN_BINS, axis=1) / COLUMN_WIDTHS.astype(np.float32)
    blocks = np.array_split(columns, -(-len(power) // BLOCK_FRAMES))
    return np.concatenate([_block_ratio(block, weights) for block in blocks])


def _block_ratio(power: Floats, weights: Weights) -> Floats:
    # The floor follows the level, so that a quiet copy of a song gets the same mask.
    levels = np.log(power + np.float32(1e-7 * power.mean() + 1e-30))
    decays = levels - _local_mean(levels, DECAY_FRAMES, axis=0)
    rises = _rises(levels)
    loudness = power.sum(axis=1)
    mean_rises = rises[loudness >= loudness.max() * 10 ** (-SILENCE_DB / 10)].mean(axis=0)
    similar = _similar_frames(rises)
    similar_levels = _mean_of_rows(levels, similar)
    similar_variance = sum(np.square(levels[rows] - similar_levels) for rows in similar) / len(similar)
    periodic = _periodic_part(_local_mean(rises, BROAD_BANDS, axis=1), _period(rises))
    by_band = weights.periodic_rise * periodic + weights.similar_rise * _mean_of_rows(rises, similar)
    return (
        np.repeat(by_band, BAND_WIDTHS, axis=1)
        + weights.similar_level * (similar_levels - levels)
        + weights.similar_spread * np.sqrt(similar_variance)
        + weights.similar_decay * _mean_of_rows(decays, similar)
        + weights.broadband_level * (_local_mean(levels, BROAD_BINS, axis=1) - levels)
        + weights.sustained_level * (_local_mean(levels, SUSTAIN_FRAMES, axis=0) - levels)
        + weights.block_rise * np.log(mean_rises.mean() + LEAST_RISE)
        + weights.block_middle_rise * np.log(mean_rises[MIDDLE_BANDS].mean() + LEAST_RISE)
        + weights.per_octave_from_bass * np.log2(COLUMN_HZ.clip(60, 1000) / 60)
        + weights.per_octave_of_treble * np.log2(COLUMN_HZ.clip(min=2000) / 2000)
        + weights.bias
    )


def _rises(levels: Floats) -> Floats:
    """Return (frames, bands): how far each band's level stands above its median over the surrounding frames."""
    bands = np.add.reduceat(levels, BAND_COLUMNS, axis=1) / BAND_WIDTHS.astype(np.float32)
    reach = SUSTAIN_FRAMES[-1]
    windows = sliding_window_view(np.pad(bands, ((reach, reach), (0, 0)), "reflect"), 2 * reach + 1, axis=0)
    return np.maximum(bands - np.sort(windows)[..., reach], 0)


def _period(rises: Floats) -> int:
    """Return the lag in frames at which the rises best match themselves, or 0 if three periods cannot fit."""
    lags = np.array([lag for lag in PERIOD_FRAMES if 3 * lag <= len(rises)])
    centred = rises - rises.mean(axis=0)
    return int(max(lags, key=lambda lag: np.vdot(centred[lag:], centred[:-lag]), default=0))


def _periodic_part(values: Floats, period: int) -> Floats:
    """Return the median over five frames a period apart. Near an end, they are taken from further inside."""
    count = len(values)
    rows = np.arange(count)[:, None] + period * np.arange(-2, 3)
    inside = rows + 5 * period * ((rows < 0).astype(int) - (rows >= count))
    return np.sort(values[np.where((inside >= 0) & (inside < count), inside, rows[:, 2:3])], axis=1)[:, 2]


def _similar_frames(rises: Floats) -> NDArray[np.intp]:
    """Return (at most SIMILAR_FRAMES, frames): the frames around which the bands rise most as around each frame."""
    padded = np.pad(rises, ((1, 1), (0, 0)), "edge")
    shapes = np.hstack([padded[:-2], rises, padded[2:]])
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-6
    likeness = shapes @ shapes.T
    # Only the best frame of each other hit counts, or the frames of one hit would fill the list.
    peaks = np.ones(likeness.shape, dtype=bool)
    peaks[:, 1:] = likeness[:, 1:] >= likeness[:, :-1]
    peaks[:, :-1] &= likeness[:, :-1] >= likeness[:, 1:]
    likeness += peaks
    frames, chosen = np.arange(len(rises)), []
    for _ in range(min(SIMILAR_FRAMES, len(rises))):
        chosen.append(likeness.argmax(axis=1))
        likeness[frames, chosen[-1]] = -1
    return np.stack(chosen)


def _mean_of_rows(values: Floats, rows: NDArray[np.intp]) -> Floats:
    """Return `values[rows].mean(axis=0)`, without an array too large for the processor's cache."""
    total = np.zeros_like(values)
    for chosen in rows:
        total += values[chosen]
    total /= len(rows)
    return total


def _local_mean(values: Floats, offsets: Sequence[int], *, axis: int) -> Floats:
    """Return the mean of the values at the offsets along an axis, where the edge value holds beyond each end."""
    reach, count = max(map(abs, offsets)), values.shape[axis]
    padded = np.pad(values, [(reach, reach) if index == axis else (0, 0) for index in range(2)], "edge")
    shifted, total = padded.swapaxes(0, axis), np.zeros_like(values)
    for offset in offsets:
        total += shifted[reach + offset : reach + offset + count].swapaxes(0, axis)
    total /= len(offsets)
    return total


def _overlap_add(spectrum: NDArray[np.complex64]) -> Floats:
    """Invert `spectra.stft` by least squares. The result runs past the end of the original signal."""
    window, overlap = spectra.hann(LENGTH), LENGTH // HOP
    parts = (scipy.fft.irfft(spectrum) * window).reshape(-1, overlap, HOP)
    signal, weight = np.zeros((2, len(parts) + overlap - 1, HOP), dtype=np.float32)
    for index, squares in enumerate(np.square(window).reshape(overlap, HOP)):
        signal[index : index + len(parts)] += parts[:, index]
        weight[index : index + len(parts)] += squares
    return signal.ravel()[LENGTH // 2 :] / weight.ravel()[LENGTH // 2 :]
