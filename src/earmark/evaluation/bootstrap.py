"""A paired bootstrap over the groups of test songs, for designs with too few folds for a t-test.

It is Rubin's (1981) Bayesian bootstrap: a replicate gives each group an exponential weight, so that a rare tag never
loses its last song. All systems, tags and repeats get the same weights, which pairs them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.evaluation.metrics import Ranking, Truth, defined_mean, fold_rows, ratio
from earmark.evaluation.significance import Uncertainty

Columns = NDArray[np.intp] | list[int] | slice
FEWEST_REPLICATES, MOST_REPLICATES = 200, 1000
WEIGHTED_CELLS = 10**9  # replicates times labels, within those bounds
# In cross-validation two songs meet twice, each trained on while the other is scored. Resampling the scored songs takes
# the two meetings for independent, when on random labels they say the same.
CROSS_VALIDATION_FACTOR = 2


class Draws(NamedTuple):
    """A metric in each replicate and in each repeat, for each of some tags or categories; NaN where undefined."""

    replicates: Doubles  # (replicates, columns)
    unseen: Doubles  # (columns,): the variance that resampling so few groups does not show
    by_repeat: Doubles  # (repeats, columns)

    def mean(self, columns: Columns = slice(None)) -> "Draws":
        """Return the mean over some columns, as one column."""
        unseen = self.unseen[columns]
        return Draws(
            defined_mean(self.replicates[:, columns], axis=1)[:, None],
            ratio([np.nansum(unseen)], np.count_nonzero(~np.isnan(unseen)) ** 2),
            defined_mean(self.by_repeat[:, columns], axis=1)[:, None],
        )

    def minus(self, other: "Draws") -> "Draws":
        """Return the paired difference."""
        return Draws(self.replicates - other.replicates, self.unseen + other.unseen, self.by_repeat - other.by_repeat)


def pool(repeats: Sequence[Draws]) -> Draws:
    """Average repeats within each replicate. They score the same songs, so they do not count as more of them."""
    replicates, unseen, by_repeat = (np.stack(part) for part in zip(*repeats, strict=True))
    return Draws(defined_mean(replicates, axis=0), defined_mean(unseen, axis=0), by_repeat[:, 0])


class Bootstrap:
    """`groups` numbers the songs so that those which are not independent share a number."""

    def __init__(self, truth: Truth, groups: Indices, *, cross_validated: bool) -> None:
        self._truth = truth
        _, self._groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        self._count = int(
            np.clip(WEIGHTED_CELLS // (len(truth) * max(truth.shape[1], 50)), FEWEST_REPLICATES, MOST_REPLICATES)
        )
        self._weights = np.random.default_rng(0).standard_exponential((len(sizes), self._count), dtype=np.float32)
        self._factor = CROSS_VALIDATION_FACTOR if cross_validated else 1
        self._degrees = float(np.clip(_effective_number(sizes) - 1, 1, self._count - 1)) if len(sizes) > 1 else np.nan

    def uncertainty(self, draws: Draws) -> Uncertainty:
        """Return the standard error of a one-column metric, from the songs and from the seeds."""
        by_repeat = draws.by_repeat[~np.isnan(draws.by_repeat)]
        of_seeds = by_repeat.var(ddof=1) / len(by_repeat) if len(by_repeat) > 1 else 0
        variance = self._factor * (draws.replicates.var(ddof=1) + draws.unseen[0]) + of_seeds
        return Uncertainty(float(np.sqrt(variance)), self._degrees)

    def ranking(self, scores: Floats, folds: Indices, measured: Ranking) -> tuple[Draws, Draws]:
        """Return each tag's AROC and average precision as means over folds. `measured` is from `auc_per_fold`."""
        scorable = ~np.isnan(measured.aroc)
        sums, unseen = np.zeros((2, self._count, scorable.shape[1])), np.zeros((2, scorable.shape[1]))
        for rows, tags in zip(fold_rows(folds), scorable, strict=True):
            groups, by_tag, scores_by_tag = self._groups[rows], self._truth[rows].T.copy(), scores[rows].T.copy()
            for tag in np.flatnonzero(tags):
                positive, negative, own = by_tag[tag] == 1, by_tag[tag] == 0, scores_by_tag[tag]
                sums[:, :, tag] += self._areas(own[positive], groups[positive], own[negative], groups[negative])
                unseen[:, tag] += _unseen_in_ranking(groups[positive], groups[negative])
        used = scorable.sum(axis=0)
        aroc, precision = (
            Draws(ratio(total, used), ratio(variance, used**2), defined_mean(cells, axis=0)[None])
            for total, variance, cells in zip(sums, unseen, measured, strict=True)
        )
        return aroc, precision

    def _areas(self, positives: Floats, their_groups: Indices, negatives: Floats, groups: Indices) -> Floats:
        """Return (2, replicates). Only the weight between one positive song's score and the next one's is needed."""
        levels, level = np.unique(-positives, return_inverse=True)
        passed = np.searchsorted(levels, -negatives)
        is_tied = levels[passed.clip(max=len(levels) - 1)] == -negatives
        found = self._sums(level, their_groups, len(levels))
        hits, misses = found.cumsum(axis=0), self._sums(passed, groups, len(levels) + 1).cumsum(axis=0)
        inversions = np.einsum("lr,lr->r", found, misses[:-1])
        if is_tied.any():
            inversions -= np.einsum("lr,lr->r", found, self._sums(passed[is_tied], groups[is_tied], len(levels))) / 2
        precisions = np.einsum("lr,lr->r", found, hits / np.maximum(hits + misses[:-1], 1e-30))
        return np.stack([1 - inversions / (hits[-1] * misses[-1]), precisions / hits[-1]])

    def _sums(self, bins: Indices, groups: Indices, count: int) -> Floats:
        """Return the (bins, replicates) weight of some songs."""
        members = csr_array((np.ones(len(bins), dtype=np.float32), (bins, groups)), (count, len(self._weights)))
        return np.asarray(members @ self._weights)

    def f_measure(self, decisions: Mask) -> tuple[Draws, Draws]:
        """Return each tag's F-measure, and that of as many decisions dealt out at random."""
        known, positive = self._truth >= 0, self._truth == 1
        songs, positives, chosen, hits = map(self._totals, (known, positive, decisions & known, decisions & positive))
        both = (positives + chosen) * (positives > 0)
        measured, chance = ratio(2 * hits, both), ratio(2 * ratio(positives * chosen, songs), both)
        groups = np.fmax(_effective_number(self._by_group(decisions & positive)), 1)  # the hits carry its variance
        unseen = 2 / (groups + 1) * ratio(2 * chance[0] * (1 - chance[0]), both[0])
        return Draws(measured[1:], unseen, measured[:1]), Draws(chance[1:], 0 * unseen, chance[:1])

    def accuracy(self, decisions: Mask, classes: Sequence[Indices]) -> tuple[Draws, Draws]:
        """Return the accuracy in each class category, given by its columns, and that of its commonest class."""
        positive = self._truth == 1
        commonest = [columns[positive[:, columns].sum(axis=0).argmax()] for columns in classes]
        known, right = (
            np.column_stack([cells[:, columns].any(axis=1) for columns in classes])
            for cells in (positive, positive & decisions)
        )
        measured, chance = (ratio(self._totals(each), self._totals(known)) for each in (right, positive[:, commonest]))
        groups = _effective_number(self._by_group(known))
        unseen = 2 / (groups + 1) * ratio(1, 4 * groups)
        return Draws(measured[1:], unseen, measured[:1]), Draws(chance[1:], 0 * unseen, chance[:1])

    def _by_group(self, cells: Mask) -> Floats:
        songs = np.arange(len(cells))
        return np.asarray(csr_array((np.ones(len(cells), dtype=np.float32), (self._groups, songs))) @ cells)

    def _totals(self, cells: Mask) -> Doubles:
        """Return (1 + replicates, columns): the count of each column, and then its weight in each replicate."""
        return np.vstack([cells.sum(axis=0), self._weights.T @ self._by_group(cells)], dtype=np.float64)


def _effective_number(sizes: NDArray[np.number]) -> Doubles:
    """Return how many groups of one size would weigh as evenly as these do (Kish 1965), for each column."""
    return ratio(sizes.sum(axis=0, dtype=np.float64) ** 2, np.square(sizes, dtype=np.float64).sum(axis=0))


def _unseen_in_ranking(positive_groups: Indices, negative_groups: Indices) -> Doubles:
    """Return the variance of AROC and of average precision that the replicates lack.

    Weighting m groups shows (m - 1) / (m + 1) of the variance of their mean, and so none for a tag with one positive
    song. Nor does it show the top song's large share in the variance of average precision. What is lacking is taken
    from a random ranking, whose variance is exact for AROC and rough for average precision.
    """
    positives, negatives = (_effective_number(np.bincount(groups)) for groups in (positive_groups, negative_groups))
    total = positives + negatives
    at_random = (total + 1) / (12 * positives * negatives), negatives * (positives / total + 1 / positives) / total**2
    lacking = 2 / (np.minimum(positives, negatives) + 1) + np.array([0, (np.log(total) - 1) ** 2 / total])
    return np.asarray(lacking.clip(max=1) * at_random)
