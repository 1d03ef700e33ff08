"""The pitches heard in a set of partials (Terhardt, Stoll and Seewann 1982), and their summary (Parncutt 1989)."""

import numpy as np

from earmark._util.types import Floats
from earmark.features.audio.psychoacoustic.jit import jit
from earmark.features.audio.psychoacoustic.scales import bark, threshold_db
from earmark.features.audio.psychoacoustic.spectrum import Partials

DESCRIPTORS = ("pure_tonalness", "complex_tonalness", "multiplicity")

HIGHEST_HZ = 5000
SUBHARMONICS = 12
HIGHEST_HARMONIC = 20
MISTUNING = 0.08
WEAKEST = 0.1
SAME_PITCH = 1.03
MOST_PITCHES = 20


def spectral_weights(partials: Partials) -> Floats:
    """Return (frames, partials): how well each partial is heard as a pitch, given that the others mask it."""
    hz, present = partials.hz.T.copy(), ((partials.intensities > 0) & (partials.hz <= HIGHEST_HZ)).T
    levels = 10 * np.log10(np.maximum(partials.intensities.T, 1e-10, order="C"))
    barks, upward_slopes = bark(hz), np.maximum(24 + 230 / hz - 0.2 * levels, 0)
    masking = np.zeros_like(levels)
    for apart in range(1, len(hz)):
        low, high = slice(None, -apart), slice(apart, None)
        distance = barks[high] - barks[low]
        masking[high] += present[low] * _amplitude(levels[low] - upward_slopes[low] * distance)
        masking[low] += present[high] * _amplitude(levels[high] - 27 * distance)
    excess = np.maximum(levels - 10 * np.log10(np.square(masking) + 10 ** (threshold_db(hz) / 10)), 0)
    weights = present * -np.expm1(-excess / 15) / np.sqrt(1 + 0.07 * np.square(hz / 700 - 700 / hz))
    return np.ascontiguousarray(weights.T, np.float32)


def pattern(partials: Partials) -> tuple[Floats, Floats, Floats]:
    """Return the strongest pitches, each (frames, 20): their frequency, their weight, and 1 for a virtual pitch."""
    pitches = np.zeros((3, len(partials.hz), MOST_PITCHES), np.float32)
    _choose_pitches(np.ascontiguousarray(partials.hz), spectral_weights(partials), pitches)
    return pitches[0], pitches[1], pitches[2]


def describe(partials: Partials) -> Floats:
    """Return (frames, 3) `DESCRIPTORS`. Multiplicity is the number of tones heard at once, and 0 with no pitch."""
    _, weights, virtual = pattern(partials)
    return np.column_stack(
        [
            np.sqrt(np.square(weights).sum(axis=1) / 5.2),
            (weights * virtual).max(axis=1) / 6.2,
            np.sqrt(weights.sum(axis=1) / np.maximum(weights[:, 0], WEAKEST)),
        ]
    )


def _amplitude(level_db: Floats) -> Floats:
    # The floor keeps denormal numbers out.
    return np.exp(np.maximum(level_db, -200) * np.float32(np.log(10) / 20))


@jit
def _choose_pitches(hz: Floats, spectral: Floats, pitches: Floats) -> None:
    """Fill `pitches` (3, frames, 20), strongest first, from each partial and each of its subharmonics."""
    heard = np.empty((2, hz.shape[1]))
    candidates = np.empty((3, hz.shape[1] * (SUBHARMONICS + 1)))
    for frame in range(len(hz)):
        audible = 0
        for partial in range(hz.shape[1]):
            if spectral[frame, partial] > 0:
                heard[0, audible], heard[1, audible] = hz[frame, partial], spectral[frame, partial]
                audible += 1
        count = 0
        for own in range(audible):
            # Subharmonic 0 stands for the partial's own, spectral pitch.
            for subharmonic in range(SUBHARMONICS + 1):
                pitch = heard[0, own] / max(subharmonic, 1)
                weight = 0.0 if subharmonic else heard[1, own] / 2
                for other in range(audible if subharmonic else 0):
                    ratio = heard[0, other] / pitch
                    harmonic = int(ratio + 0.5)
                    if harmonic > HIGHEST_HARMONIC:
                        break
                    fit = 1 - abs(harmonic / ratio - 1) / MISTUNING
                    if fit > 0 and other != own:
                        weight += fit * np.sqrt(heard[1, own] * heard[1, other] / (subharmonic * harmonic))
                if weight >= WEAKEST:
                    candidates[0, count], candidates[1, count] = pitch, weight
                    candidates[2, count] = subharmonic > 0
                    count += 1
        for rank in range(min(count, MOST_PITCHES)):
            best = candidates[1, :count].argmax()
            if candidates[1, best] == 0:
                break
            for field in range(3):
                pitches[field, frame, rank] = candidates[field, best]
            for other in range(count):
                if candidates[0, best] / SAME_PITCH < candidates[0, other] < candidates[0, best] * SAME_PITCH:
                    candidates[1, other] = 0
