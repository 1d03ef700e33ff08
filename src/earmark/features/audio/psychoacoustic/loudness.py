"""Loudness by the model of Moore, Glasberg and Baer (1997), and the descriptors of its pattern.

The tables are those of ANSI S3.4-2007 (ISO 532-2), for a frontal free field and two ears.
"""

from functools import cache

import numpy as np

from earmark._util.types import Floats
from earmark.features.audio.psychoacoustic.jit import jit
from earmark.features.audio.psychoacoustic.scales import Reals, bark, erb_number_to_hz, erb_width
from earmark.features.audio.psychoacoustic.spectrum import COMPONENT_HZ

DESCRIPTORS = ("loudness", "sharpness_zwicker", "sharpness_aures", "timbral_width", "volume")

ERB_STEP = 0.1
ERB_NUMBERS = np.linspace(2, 39, 371)
FILTER_HZ = erb_number_to_hz(ERB_NUMBERS)

# fmt: off
_EAR_HZ = (
    20, 25, 31.5, 40, 50, 63, 80, 100, 125, 160, 200, 250, 315, 400, 500, 630, 750, 800, 1000, 1250,
    1500, 1600, 2000, 2500, 3000, 3150, 4000, 5000, 6000, 6300, 8000, 9000, 10000, 11200, 12500, 14000, 15000, 16000,
    18000, 20000,
)
_FREE_FIELD_GAIN_DB = (
    0, 0, 0, 0, 0, 0, 0, 0, 0.1, 0.3, 0.5, 0.9, 1.4, 1.6, 1.7, 2.5, 2.7, 2.6, 2.6, 3.2,
    5.2, 6.6, 12, 16.8, 15.3, 15.2, 14.2, 10.7, 7.1, 6.4, 1.8, -0.9, -1.6, 1.9, 4.9, 2, -2, 2.5,
    2.5, 2.5,
)
_MIDDLE_EAR_LOSS_DB = (
    39.6, 32, 25.85, 21.4, 18.5, 15.9, 14.1, 12.4, 11, 9.6, 8.3, 7.4, 6.2, 4.8, 3.8, 3.3, 2.9, 2.6, 2.6, 4.5,
    5.4, 6.1, 8.5, 10.4, 7.3, 7, 6.6, 7, 9.2, 10.2, 12.2, 10.8, 10.1, 12.7, 15, 18.2, 23.8, 32.3,
    45.5, 50,
)
# The excitation at threshold, which is constant from 500 Hz up.
_THRESHOLD_HZ = (50, 63, 80, 100, 125, 160, 200, 250, 315, 400, 500)
_THRESHOLD_DB = (28.18, 23.9, 19.2, 15.68, 12.67, 10.09, 8.08, 6.3, 5.3, 4.5, 3.73)
# The compressive exponent and the constant A, by the gain of the cochlear amplifier.
_EXPONENT_GAIN_DB = (-25, -20, -15, -10, -5, 0)
_EXPONENT = (0.26692, 0.25016, 0.23679, 0.22228, 0.21055, 0.2)
_OFFSET_GAIN_DB = (-24.545, -22.782, -19.783, -16.211, -11.239, -7.383, -4.977, -2.5, -1.24, 0)
_OFFSET = (8.852, 8.358, 7.653, 7.0, 6.107, 5.553, 5.251, 4.982, 4.849, 4.721)
# fmt: on
_SONES = 2 * 0.046871

# The filters are tabulated at these levels per ERB, and interpolated between them.
_LEVEL_STEP_DB = 4
_LEVELS_DB = np.arange(0, 132, _LEVEL_STEP_DB, dtype=np.float32)


def excitation(components: Floats) -> Floats:
    """Return the (frames, 371) excitation at `ERB_NUMBERS` for (frames, 108) intensities in the free field."""
    transfer, per_erb, filters = _filter_bank()
    at_cochlea = components * transfer
    levels = 10 * np.log10(np.maximum(at_cochlea @ per_erb, 1))
    pattern = np.zeros((len(components), len(ERB_NUMBERS)), np.float32)
    _spread(at_cochlea, np.minimum(levels / _LEVEL_STEP_DB, len(_LEVELS_DB) - 1.001), filters, pattern)
    return pattern


def specific_loudness(pattern: Floats) -> Floats:
    """Return sones per ERB for a (frames, 371) excitation."""
    threshold, gain, exponent, offset = _compression()
    # (G X + A)^a - A^a, in a form that keeps its precision in very quiet sound.
    specific = offset**exponent * np.expm1(exponent * np.log1p(pattern * (gain / offset)))
    fading = np.minimum(2 * pattern / (pattern + threshold), 1)
    return _SONES * np.where(pattern > 1e10, np.sqrt(pattern / 1.04e6), specific * fading * np.sqrt(fading))


def describe(specific: Floats) -> Floats:
    """Return (frames, 5) `DESCRIPTORS` of a (frames, 371) specific loudness.

    Loudness is in sones and both sharpnesses in acums. Timbral width (Malloch) is the squared share of the loudness
    that lies over half an ERB from its peak. Volume (Cabrera) is the size that the sound seems to have.
    """
    barks = bark(FILTER_HZ)
    zwicker_weight = np.maximum(1, 0.15 * np.exp(0.42 * (barks - 15.8)) + 0.85)  # DIN 45692
    weights = np.stack([np.ones_like(barks), zwicker_weight * barks, 0.0165 * np.exp(0.171 * barks), ERB_NUMBERS], 1)
    total, zwicker, aures, place = (specific @ (ERB_STEP * weights).astype(np.float32)).T
    divisor = np.maximum(total, 1e-30)
    reach = round(0.5 / ERB_STEP)
    around_peak = specific.argmax(axis=1)[:, None] + np.arange(2 * reach + 1)
    padded = np.pad(specific, ((0, 0), (reach, reach)))
    near = np.trapezoid(np.take_along_axis(padded, around_peak, axis=1), dx=ERB_STEP)
    return np.column_stack(
        [
            total,
            0.11 * zwicker / divisor,
            0.585 * aures / np.log1p(divisor / 20),
            np.square((total - near) / divisor),
            3.47e5 * np.sqrt(total) / (place / divisor + 8.65) ** 4,
        ]
    )


def _rounded_exponential(hz: Reals, centre_hz: Reals, level_db: Reals | float) -> Floats:
    """Return the weight of a component in an auditory filter, whose lower skirt flattens as the level rises."""
    steepness = 4 * centre_hz / erb_width(centre_hz)
    distance = (steepness * np.abs(hz - centre_hz) / centre_hz).astype(np.float32)
    # Past 40 the weight is under -150 dB, and denormal numbers would slow every product.
    distance = np.minimum(distance * np.where(hz < centre_hz, 1 - 0.35 / 30.2 * (level_db - 51), np.float32(1)), 40)
    return np.where(distance < 40, (1 + distance) * np.exp(-distance), 0)


@cache
def _filter_bank() -> tuple[Floats, Floats, Floats]:
    """Return the ear's transfer (108), the sums per ERB (108, 108) and the filters (108, levels, 371)."""
    transfer_db = np.interp(COMPONENT_HZ, _EAR_HZ, np.subtract(_FREE_FIELD_GAIN_DB, _MIDDLE_EAR_LOSS_DB))
    return (
        np.where(_EAR_HZ[0] > COMPONENT_HZ, 0, 10 ** (transfer_db / 10)).astype(np.float32),
        _rounded_exponential(COMPONENT_HZ[:, None], COMPONENT_HZ, 51),
        _rounded_exponential(COMPONENT_HZ[:, None, None], FILTER_HZ, _LEVELS_DB[:, None]),
    )


@cache
def _compression() -> Floats:
    """Return (4, 371): each filter's threshold excitation, gain G, exponent and constant A."""
    threshold_db = np.interp(FILTER_HZ, _THRESHOLD_HZ, _THRESHOLD_DB)
    gain_db = _THRESHOLD_DB[-1] - threshold_db
    exponent, offset = np.interp(gain_db, _EXPONENT_GAIN_DB, _EXPONENT), np.interp(gain_db, _OFFSET_GAIN_DB, _OFFSET)
    return np.array([10 ** (threshold_db / 10), 10 ** (gain_db / 10), exponent, offset], np.float32)


@jit
def _spread(intensities: Floats, level_steps: Floats, filters: Floats, pattern: Floats) -> None:
    """Add each component to `pattern` through the filters of its level, which is a fractional index into them."""
    for frame in range(intensities.shape[0]):
        row = pattern[frame]
        for component in range(intensities.shape[1]):
            step = int(level_steps[frame, component])
            upper = intensities[frame, component] * np.float32(level_steps[frame, component] - step)
            lower = intensities[frame, component] - upper
            below, above = filters[component, step], filters[component, step + 1]
            for place in range(len(row)):
                row[place] += lower * below[place] + upper * above[place]
