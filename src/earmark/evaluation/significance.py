"""Intervals and paired tests over the folds of a cross-validation.

The plain test is the cross-validated paired t-test that Foucard et al. (2013) use. Training sets overlap, so it
understates the variance; Nadeau and Bengio (2003) add the ratio of test to training songs to its factor 1/folds.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from earmark._util.types import Doubles
from earmark.evaluation.metrics import defined_mean, ratio

ALPHA = 0.05
ROUNDING = 1e-12


class Estimate(NamedTuple):
    """A mean and its corrected 95% interval."""

    mean: float
    low: float
    high: float


class PairedTest(NamedTuple):
    """Two-sided. With fewer than two folds there is no test, and its statistics are NaN."""

    difference: float
    folds: int
    t: float
    p: float
    t_corrected: float
    p_corrected: float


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


def _standard_errors(values: Doubles, all_folds: int) -> tuple[float, float]:
    variance = values.var(ddof=1)
    return np.sqrt(variance / len(values)), np.sqrt(variance * (1 / len(values) + 1 / (all_folds - 1)))


def estimate(by_fold: Doubles) -> Estimate:
    """Return the mean of (folds,) fractions, NaN where left out, with an interval that is cut to [0, 1].

    Folds that agree exactly give no interval: one of no width would claim a certainty that few songs cannot give.
    """
    values = by_fold[~np.isnan(by_fold)]
    if len(values) < 2 or np.ptp(values) < ROUNDING:
        return Estimate(float(defined_mean(values)), np.nan, np.nan)
    mean = float(values.mean())
    margin = float(stdtrit(len(values) - 1, 1 - ALPHA / 2) * _standard_errors(values, len(by_fold))[1])
    return Estimate(mean, max(mean - margin, 0.0), min(mean + margin, 1.0))


def paired_test(differences: Doubles) -> PairedTest:
    """Test whether (folds,) differences, NaN where left out, have a mean of 0."""
    values = differences[~np.isnan(differences)]
    mean, folds = float(defined_mean(values)), len(values)
    if folds < 2:
        return PairedTest(mean, folds, np.nan, np.nan, np.nan, np.nan)
    if np.ptp(values) < ROUNDING:
        # No variance, so no t. Two tiny folds often agree by luck: the exact sign test stands in, not p = 0.
        p = 1.0 if abs(mean) < ROUNDING else 2 * 0.5**folds
        return PairedTest(mean, folds, np.nan, p, np.nan, p)
    t, corrected = (float(mean / error) for error in _standard_errors(values, len(differences)))
    p, p_corrected = (float(2 * stdtr(folds - 1, -abs(statistic))) for statistic in (t, corrected))
    return PairedTest(mean, folds, t, p, corrected, p_corrected)


def holm(p_values: Doubles) -> Doubles:
    """Adjust a family of p-values by Holm's (1979) step-down method. NaN is no test, and stays NaN."""
    tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)), 1)
    return adjusted
