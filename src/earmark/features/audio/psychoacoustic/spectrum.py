"""Calibrated short-time spectra, and the components and partials that the models of hearing take from them.

An intensity is relative to 0 dB SPL, so that ten times its logarithm is a level.
"""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.features.audio.psychoacoustic.jit import jit
from earmark.features.audio.psychoacoustic.scales import threshold_db

RATE = 44100
FRAME = 4096
BIN_HZ = np.fft.rfftfreq(FRAME, 1 / RATE)
WINDOW = np.blackman(FRAME + 1)[:-1]

# The 108 components are bins 1 to 41, then semitone bands centred from 458.5 Hz up.
_SEMITONE_EDGES_HZ = 458.5 * 2 ** ((np.arange(68) - 0.5) / 12)
_EDGES = np.concatenate([np.arange(1, 42), np.searchsorted(BIN_HZ, _SEMITONE_EDGES_HZ)])
COMPONENT_HZ = ((BIN_HZ[_EDGES[:-1]] + BIN_HZ[_EDGES[1:] - 1]) / 2).astype(np.float32)
_COMPONENT_OF_BIN = np.searchsorted(_EDGES[1:-1], np.arange(len(BIN_HZ)), side="right")

_LAST_TONAL_BIN = 511  # 5.5 kHz
_TONAL_PROMINENCE = 10 ** (7 / 10)


class Partials(NamedTuple):
    """Both are (frames, partials), by rising frequency. Frames with fewer partials end in zero intensities."""

    hz: Floats
    intensities: Floats


def frames(signal: Floats, hop: int) -> Floats:
    """Return a (frames, `FRAME`) view of a signal at `RATE`, which is padded only if it is shorter than a frame."""
    lacking = FRAME - len(signal)
    if lacking > 0:
        signal = np.pad(signal, (lacking // 2, lacking - lacking // 2))
    return sliding_window_view(signal, FRAME)[::hop]


def intensities(framed: Floats, *, full_scale_db: float) -> Floats:
    """Return the (frames, bins) intensities. They sum to `full_scale_db` for a signal whose RMS is 1."""
    gain = np.sqrt(2 * 10 ** (full_scale_db / 10) / (FRAME * (WINDOW @ WINDOW)))
    return spectra.power(scipy.fft.rfft(framed * (gain * WINDOW).astype(np.float32), overwrite_x=True))


def components(spectrum: Floats) -> Floats:
    """Sum (frames, bins) intensities into (frames, 108), at `COMPONENT_HZ`."""
    return np.add.reduceat(spectrum, _EDGES, axis=1)[:, :-1]


def peaks(spectrum: Floats) -> tuple[Partials, Partials]:
    """Return all peaks of (frames, bins) intensities, summed into the 108 components, and the audible tonal ones.

    A peak has the intensity of all bins down to the valleys on either side. So the window's smear is undone, and a
    lone tone is one component, with no neighbour to beat against. A peak is tonal if it lies under 5.5 kHz and
    stands 7 dB above the bins 2 and 3 away (Terhardt, Stoll and Seewann 1982).
    """
    pooled = np.zeros((len(spectrum), len(COMPONENT_HZ)), np.float32)
    bins = np.full((len(spectrum), _LAST_TONAL_BIN // 2), FRAME // 2, np.float32)
    tonal = np.zeros_like(bins)
    floors = (10 ** (threshold_db(BIN_HZ[1 : _LAST_TONAL_BIN + 1]) / 10)).astype(np.float32)
    most = _gather_peaks(spectrum, _COMPONENT_OF_BIN, floors, pooled, bins, tonal)
    return Partials(COMPONENT_HZ[None], pooled), Partials(bins[:, :most] * (RATE / FRAME), tonal[:, :most])


@jit
def _gather_peaks(
    spectrum: Floats, component_of_bin: NDArray[np.intp], floors: Floats, pooled: Floats, bins: Floats, tonal: Floats
) -> int:
    """Fill the last three arrays, and return the most tonal peaks in any frame. `floors` starts at bin 1."""
    most = 0
    last = spectrum.shape[1] - 1
    for frame in range(len(spectrum)):
        row = spectrum[frame]
        count, at = 0, 1
        while at < last:
            total = row[at]
            while at < last and row[at + 1] >= row[at]:
                at += 1
                total += row[at]
            top = at
            while at < last and row[at + 1] < row[at]:
                at += 1
                total += row[at]
            at += 1
            pooled[frame, component_of_bin[top]] += total
            if not 3 <= top <= _LAST_TONAL_BIN or total <= floors[top - 1] or row[top] <= row[top - 1]:
                continue
            if row[top] >= _TONAL_PROMINENCE * max(row[top - 3], row[top - 2], row[top + 2], row[top + 3]):
                # The vertex of a parabola through three levels.
                rise, fall = np.log(row[top] / (row[top - 1] + 1e-30)), np.log(row[top] / (row[top + 1] + 1e-30))
                bins[frame, count] = top + (rise - fall) / (2 * (rise + fall))
                tonal[frame, count] = total
                count += 1
        most = max(most, count)
    return most
