"""Intervals and paired tests over the folds of a cross-validation.

The plain test is the cross-validated paired t-test that Foucard et al. (2013) use. Training sets overlap, so it
understates the variance; Nadeau and Bengio (2003) add the ratio of test to training songs to its factor 1/folds.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, stdtr, stdtrit

from earmark._util.types import Doubles, Indices
from earmark.evaluation.metrics import Truth, defined_mean, fold_rows, ratio

ALPHA = 0.05
ROUNDING = 1e-12


class Estimate(NamedTuple):
    """A mean and its corrected 95% interval."""

    mean: float
    low: float
    high: float


class Uncertainty(NamedTuple):
    """A standard error, and its degrees of freedom."""

    error: float
    degrees: float

    def test(self, difference: float) -> tuple[float, float]:
        """Return t and the two-sided p."""
        t = float(ratio(difference, self.error))
        return t, float(2 * stdtr(self.degrees, -abs(t)))


class PairedTest(NamedTuple):
    """Two-sided. `t` and `p` are the plain test's, and the corrected ones come from `method`. NaN is no test."""

    difference: float
    folds: int
    t: float
    p: float
    t_corrected: float
    p_corrected: float
    method: str = "corrected t"


def fold_values(cells: Doubles) -> Doubles:
    """Reduce (folds, tags) to a value per fold, NaN for a fold in which no tag is scorable.

    Their mean is the mean over folds, then tags. Where every cell is scorable, a value is its fold's mean over tags.
    Otherwise a cell's deviation counts with the weight that the cell has in the overall mean, so that the spread of
    the values gives the cluster-robust variance of that mean.
    """
    scorable = ~np.isnan(cells)
    used, folds_of_tag = scorable.any(axis=1), scorable.sum(axis=0)
    mean = defined_mean(defined_mean(cells, axis=0))
    deviations = np.nansum(ratio(cells - mean, folds_of_tag * np.count_nonzero(folds_of_tag)), axis=1)
    return np.where(used, mean + used.sum() * deviations, np.nan)


def _uncertainties(values: Doubles, all_folds: int, repeats: int) -> tuple[Uncertainty, Uncertainty]:
    """Return the plain and the corrected one. Repeats steady the mean and the variance, but add no songs or folds."""
    variance, folds = values.var(ddof=1), len(values) / repeats
    plain, corrected = variance / folds, variance * (1 / folds + 1 / (all_folds / repeats - 1))
    return Uncertainty(np.sqrt(plain), folds - 1), Uncertainty(np.sqrt(corrected), folds - 1)


def interval(mean: float, uncertainty: Uncertainty) -> Estimate:
    """Return a fraction with its 95% interval, cut to [0, 1]."""
    margin = stdtrit(uncertainty.degrees, 1 - ALPHA / 2) * uncertainty.error
    return Estimate(mean, *np.clip([mean - margin, mean + margin], 0, 1).tolist())


def estimate(by_fold: Doubles, repeats: int = 1) -> Estimate:
    """Return the mean of the fractions of all repeats' folds, NaN where left out, with its interval.

    Folds that agree exactly give no interval: one of no width would claim a certainty that few songs cannot give.
    """
    values = by_fold[~np.isnan(by_fold)]
    if len(values) < 2 * repeats or np.ptp(values) < ROUNDING:
        return Estimate(float(defined_mean(values)), np.nan, np.nan)
    return interval(float(values.mean()), _uncertainties(values, len(by_fold), repeats)[1])


def paired_test(differences: Doubles, repeats: int = 1) -> PairedTest:
    """Test whether the differences in all repeats' folds, NaN where left out, have a mean of 0."""
    values = differences[~np.isnan(differences)]
    mean, folds = float(defined_mean(values)), len(values)
    if folds < 2 * repeats:
        return PairedTest(mean, folds, np.nan, np.nan, np.nan, np.nan)
    if np.ptp(values) < ROUNDING:
        # No variance, so no t. Two tiny folds often agree by luck: the exact sign test stands in, not p = 0.
        p = 1.0 if abs(mean) < ROUNDING else 2 * 0.5 ** (folds / repeats)
        return PairedTest(mean, folds, np.nan, p, np.nan, p, "sign")
    plain, corrected = _uncertainties(values, len(differences), repeats)
    return PairedTest(mean, folds, *plain.test(mean), *corrected.test(mean))


def perfect_ranking_p(truth: Truth, groups: Indices, folds: Indices) -> float:
    """Return a two-sided p for ranking every tag perfectly in every fold, from the tag for which that is least likely.

    A random order of a fold's groups is perfect once in (positives + negatives choose positives). Folds train on each
    other, so the evidence of several counts half.
    """
    parts, log_p = fold_rows(folds), np.zeros(truth.shape[1])
    for rows in parts:
        for tag, own in enumerate(truth[rows].T):
            positives, negatives = (len(np.unique(groups[rows][own == side])) for side in (1, 0))
            log_p[tag] += betaln(positives + 1, negatives + 1) + np.log(positives + negatives + 1)
    return min(1.0, 2 * float(np.exp(log_p.min() / min(len(parts), 2))))


def holm(p_values: Doubles) -> Doubles:
    """Adjust a family of p-values by Holm's (1979) step-down method. NaN is no test, and stays NaN."""
    tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)), 1)
    return adjusted
