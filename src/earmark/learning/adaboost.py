"""AdaBoost over decision stumps that abstain on a missing value (Schapire and Singer 1999; Smeraldi et al. 2010).

Each dimension is sorted once. A round then walks it once for all tags together, with a tag in each vector lane.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.evaluation.metrics import Truth

LANES = 64  # tags per pass: more would push the weights of a large corpus out of the processor's cache


class Stumps(NamedTuple):
    """A stump adds its vote above its threshold and subtracts it otherwise. All but `constant` are (rounds, tags)."""

    constant: Doubles  # (tags,): half the log odds of the prior, which never abstains
    dimensions: NDArray[np.integer]
    thresholds: Floats
    votes: Floats

    def staged_sums(self, values: Floats, stages: ArrayLike) -> Floats:
        """Return the (stages, songs, tags) sums of votes after each of an ascending list of numbers of rounds."""
        return _sum_votes(np.ascontiguousarray(values, np.float32), *self, np.minimum(stages, len(self.votes)))


def fit_stumps(values: Floats, truth: Truth, rounds: int, smoothing: float) -> Stumps:
    """Boost on (songs, dimensions), which may hold NaN, for (songs, tags) of 1, 0 and `UNKNOWN`."""
    values = np.ascontiguousarray(values, np.float32)
    constant = 0.5 * np.log(((truth == 1).sum(axis=0) + 0.5) / ((truth == 0).sum(axis=0) + 0.5))
    scans = (*_sort(values), *_presence(values))
    passes = []
    for first in range(0, truth.shape[1], LANES):
        tags = slice(first, first + LANES)
        passes.append(_boost(values, scans, _first_weights(truth[:, tags], constant[tags]), rounds, smoothing))
    return Stumps(constant, *(np.hstack(parts)[:, : truth.shape[1]].copy() for parts in zip(*passes, strict=True)))


def _sort(values: Floats) -> tuple[NDArray[np.int32], Floats, Floats]:
    """Return, for each dimension, the songs in ascending order, whether a cut may follow each, and the thresholds.

    Threshold `k` lies below the `k`th song. Missing values, and the padding to a multiple of four, point at an extra
    song that has no weight.
    """
    songs = len(values)
    padded = np.pad(values.T, ((0, 0), (0, 4 - songs % 4)), constant_values=np.nan)
    order = np.argsort(padded, axis=1, kind="stable")
    ranked = np.take_along_axis(padded, order, axis=1)
    below, above = ranked, np.roll(ranked, -1, axis=1)
    middle = below / 2 + above / 2
    middle = np.where(middle < above, middle, below)  # neighbouring floats have nothing between them
    thresholds = np.pad(middle, ((0, 0), (1, 0)), constant_values=-np.inf)
    order = np.where(np.isnan(ranked), songs, order)
    return (
        order.astype(np.int32, order="C"),
        (below < above).astype(np.float32, order="C"),
        thresholds.astype(np.float32, order="C"),
    )


def _presence(values: Floats) -> tuple[Mask, Indices]:
    """Return the distinct sets of songs on which dimensions are present, and the set of each dimension."""
    present = np.ascontiguousarray(~np.isnan(values.T))
    seen: dict[bytes, int] = {}
    pattern_of = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in present])
    return present[np.unique(pattern_of, return_index=True)[1]], pattern_of


def _first_weights(truth: NDArray[Any], constant: Doubles) -> Floats:
    """Return each song's weight after the constant term, with its label's sign, padded to whole vectors."""
    learnable = (truth == 1).any(axis=0) & (truth == 0).any(axis=0)
    signed = ((truth == 1) * np.exp(-constant) - (truth == 0) * np.exp(constant)) * learnable
    signed /= np.where(learnable, np.abs(signed).sum(axis=0), 1)
    return np.pad(signed, ((0, 1), (0, -truth.shape[1] % 8))).astype(np.float32, order="C")


@numba.njit(cache=True, fastmath={"nnan", "nsz"})
def _scan(signed: Floats, order: Any, cuts: Floats, running: Floats, best: Floats, position: Any) -> None:
    """Find, for each tag, the cut with the largest edge. `running` starts as minus half of the signed total."""
    for tag in range(len(running)):
        best[tag], position[tag] = abs(running[tag]), 0
    for at in range(0, len(order), 4):  # four songs a step keep the running values in registers
        a, b, c, d = order[at], order[at + 1], order[at + 2], order[at + 3]
        cut_a, cut_b, cut_c, cut_d = cuts[at], cuts[at + 1], cuts[at + 2], cuts[at + 3]
        for tag in range(len(running)):
            after_a = running[tag] + signed[a, tag]
            after_b = after_a + signed[b, tag]
            after_c = after_b + signed[c, tag]
            after_d = after_c + signed[d, tag]
            edge = max(max(abs(after_a) * cut_a, abs(after_b) * cut_b), max(abs(after_c) * cut_c, abs(after_d) * cut_d))
            running[tag] = after_d
            position[tag] = np.int32(at + 1) if edge > best[tag] else position[tag]
            best[tag] = max(edge, best[tag])


@numba.njit(cache=True)
def _boost(
    values: Floats, scans: Any, signed: Floats, rounds: int, smoothing: float
) -> tuple[NDArray[np.int32], Floats, Doubles]:
    order, cuts, levels, patterns, pattern_of = scans
    songs, tags = len(values), signed.shape[1]
    dimensions = np.zeros((rounds, tags), np.int32)
    thresholds = np.zeros((rounds, tags), np.float32)
    votes = np.zeros((rounds, tags))
    running, best, position = np.zeros(tags, np.float32), np.zeros(tags, np.float32), np.zeros(tags, np.int32)
    says = np.zeros((songs, tags), np.int8)
    for step in range(rounds):
        total, present = np.zeros((len(patterns), tags)), np.zeros((len(patterns), tags))
        for pattern in range(len(patterns)):
            for song in range(songs):
                if patterns[pattern, song]:
                    for tag in range(tags):
                        total[pattern, tag] += signed[song, tag]
                        present[pattern, tag] += abs(signed[song, tag])

        # With edge = W+ - W- and present = W+ + W-, the loss is 1 - present + sqrt(present^2 - edge^2).
        gains, positions = np.zeros(tags), np.zeros(tags, np.int32)
        for dimension in range(values.shape[1]):
            pattern = pattern_of[dimension]
            for tag in range(tags):
                running[tag] = -total[pattern, tag] / 2
            _scan(signed, order[dimension], cuts[dimension], running, best, position)
            for tag in range(tags):
                weight = present[pattern, tag]
                gain = weight - np.sqrt(max(weight**2 - 4.0 * best[tag] * best[tag], 0.0))
                if gain > gains[tag]:
                    gains[tag], dimensions[step, tag], positions[tag] = gain, dimension, position[tag]

        # The scan narrowed each cut to four places: try them exactly.
        for tag in range(tags):
            dimension, chosen = dimensions[step, tag], 0
            if positions[tag]:
                balance, edge = -total[pattern_of[dimension], tag] / 2, -1.0
                for at in range(positions[tag] + 3):
                    balance += signed[order[dimension, at], tag]
                    if at + 1 >= positions[tag] and cuts[dimension, at] and abs(balance) > edge:
                        edge, chosen = abs(balance), at + 1
            thresholds[step, tag] = levels[dimension, chosen]

        right, wrong, whole = np.zeros(tags), np.zeros(tags), np.zeros(tags)
        for song in range(songs):
            for tag in range(tags):
                value, threshold = values[song, dimensions[step, tag]], thresholds[step, tag]
                says[song, tag] = np.int8(value > threshold) - np.int8(value <= threshold)
            for tag in range(tags):
                agreement = signed[song, tag] * np.float32(says[song, tag])
                right[tag] += max(agreement, np.float32(0))
                wrong[tag] += max(-agreement, np.float32(0))
                whole[tag] += abs(signed[song, tag])
        factors = np.ones((3, tags), np.float32)
        for tag in range(tags):
            if right[tag] + wrong[tag] > 0:
                growth = np.sqrt((right[tag] + smoothing) / (wrong[tag] + smoothing))
                votes[step, tag] = np.log(growth)
                norm = whole[tag] + right[tag] * (1 / growth - 1) + wrong[tag] * (growth - 1)
                factors[0, tag], factors[1, tag], factors[2, tag] = 1 / growth / norm, growth / norm, 1 / norm
        for song in range(songs):
            for tag in range(tags):
                agreement = signed[song, tag] * np.float32(says[song, tag])
                if_right, if_wrong, if_silent = factors[0, tag], factors[1, tag], factors[2, tag]
                signed[song, tag] *= if_right if agreement > 0 else if_wrong if agreement < 0 else if_silent
    return dimensions, thresholds, votes


@numba.njit(cache=True)
def _sum_votes(values: Floats, constant: Any, dimensions: Any, thresholds: Floats, votes: Any, stages: Any) -> Floats:
    sums = np.zeros((len(stages), len(values), len(constant)), np.float32)
    for song in range(len(values)):
        total, done = constant.copy(), 0
        for stage in range(len(stages)):
            for step in range(done, stages[stage]):
                for tag in range(len(total)):
                    value, threshold = values[song, dimensions[step, tag]], thresholds[step, tag]
                    total[tag] += votes[step, tag] * (np.int8(value > threshold) - np.int8(value <= threshold))
            for tag in range(len(total)):
                sums[stage, song, tag] = total[tag]
            done = stages[stage]
    return sums
