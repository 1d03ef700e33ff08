"""Ranking, decision and calibration metrics, for all tags at once.

`truth` is (songs, tags) of 1, 0 or `UNKNOWN`, and unknown cells are ignored. Results are fractions. A metric that is
undefined, such as the AROC of a tag with one class, is NaN and never 0. Ties count as they do in scikit-learn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark._util.types import Doubles, Floats, Indices, Mask

Truth = NDArray[np.int8]

CELLS_PER_BLOCK = 2**20  # bounds the temporary arrays of a ranking
CALIBRATION_EDGES = np.linspace(0.2, 1, 9).astype(np.float32)


class Ranking(NamedTuple):
    """The areas under the ROC curve and under the precision-recall curve."""

    aroc: Doubles
    average_precision: Doubles


class Decisions(NamedTuple):
    """The binary metrics of Mandel and Ellis (2008), each (tags,). Accuracy on positives is recall."""

    f_measure: Doubles
    precision: Doubles
    accuracy_positives: Doubles
    accuracy_negatives: Doubles


class Curves(NamedTuple):
    """A ROC curve and a precision-recall curve, sampled on one grid."""

    true_positive_rate: Doubles  # at each false positive rate
    precision: Doubles  # at each recall


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Doubles:
    """Divide, with NaN where the denominator is 0."""
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))


def defined_mean(values: Doubles, axis: int | None = None) -> Doubles:
    """Return the mean of the values that are not NaN, or NaN if there are none."""
    return ratio(np.nansum(values, axis=axis), (~np.isnan(values)).sum(axis=axis))


def fold_rows(folds: Indices) -> list[Indices]:
    """Return the songs of each fold that has any."""
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]


def auc_per_tag(truth: Truth, scores: Floats) -> Ranking:
    """Return each tag's ROC AUC and average precision, as (tags,). A tag needs a positive and a negative song."""
    step = max(1, CELLS_PER_BLOCK // max(1, len(truth)))
    result = np.full((2, truth.shape[1]), np.nan)
    for start in range(0, truth.shape[1], step):
        block = slice(start, start + step)
        result[:, block] = _auc_per_row(truth[:, block].T, scores[:, block].T)
    return Ranking(*result)


def auc_per_song(truth: Truth, scores: Floats) -> Ranking:
    """Return the same over each song's tags, as (songs,): the per-clip AROC of Mandel and Ellis (2008)."""
    return auc_per_tag(truth.T, scores.T)


def auc_per_fold(truth: Truth, scores: Floats, folds: Indices) -> Ranking:
    """Return (folds, tags). Scores are never pooled, because each fold's come from a model with its own prior."""
    return Ranking(*np.stack([auc_per_tag(truth[rows], scores[rows]) for rows in fold_rows(folds)], axis=1))


def micro_auc_per_fold(truth: Truth, scores: Floats, folds: Indices) -> Ranking:
    """Return the micro-averages, as (folds,): a fold's labels are ranked as one list, whatever their tag."""
    by_fold = [_auc_per_row(truth[rows].reshape(1, -1), scores[rows].reshape(1, -1)) for rows in fold_rows(folds)]
    return Ranking(*np.hstack(by_fold))


def _auc_per_row(truth: Truth, scores: Floats) -> Ranking:
    order = np.argsort(np.negative(scores, order="C"), axis=1)
    truth, scores = np.take_along_axis(truth, order, axis=1), np.take_along_axis(scores, order, axis=1)
    positive, negative = truth == 1, truth == 0
    hits, misses = positive.cumsum(axis=1, dtype=np.int32), negative.cumsum(axis=1, dtype=np.int32)
    positives, negatives = positive.sum(axis=1), negative.sum(axis=1)

    # Tied songs pass the threshold together, so each takes the counts at the two ends of its run.
    edges = np.ones((len(truth), truth.shape[1] + 1), dtype=bool)
    edges[:, 1:-1] = scores[:, 1:] != scores[:, :-1]
    misses_before = np.maximum.accumulate((misses - negative) * edges[:, :-1], axis=1)
    hits, misses = (
        np.minimum.accumulate(np.where(edges[:, 1:], counts, truth.shape[1])[:, ::-1], axis=1)[:, ::-1]
        for counts in (hits, misses)
    )

    pairs = positives * negatives
    inversions = ((misses_before + misses) * positive).sum(axis=1, dtype=np.int64) / 2
    precisions = (hits * positive / np.maximum(hits + misses, 1)).sum(axis=1)
    return Ranking(1 - ratio(inversions, pairs), ratio(precisions, positives * (pairs > 0)))


def chance_per_fold(truth: Truth, folds: Indices) -> Ranking:
    """Return what a random ranking is expected to score, as (folds, tags).

    Its average precision lies above the tag's prevalence, and far above it in a small fold: a positive song at rank
    k has precision (1 + (k - 1)(positives - 1)/(songs - 1))/k on average, and every k is equally likely.
    """
    parts = [truth[rows] for rows in fold_rows(folds)]
    positives = np.stack([(part == 1).sum(axis=0) for part in parts])
    songs = np.stack([(part >= 0).sum(axis=0) for part in parts])
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, songs.max(initial=0) + 1)))
    expected = ratio(positives - 1 + (songs - positives) * ratio(harmonic[songs], songs), songs - 1)
    scorable = (positives > 0) & (positives < songs)
    return Ranking(np.where(scorable, 0.5, np.nan), np.where(scorable, expected, np.nan))


def precision_recall(truth: Truth, decisions: Mask) -> Decisions:
    """Return precision, recall, specificity and F-measure. A tag that is never predicted has no precision."""
    positive, negative = truth == 1, truth == 0
    positives, negatives = positive.sum(axis=0), negative.sum(axis=0)
    hits, false_alarms = (decisions & positive).sum(axis=0), (decisions & negative).sum(axis=0)
    return Decisions(
        f_measure=ratio(2 * hits, (hits + false_alarms + positives) * (positives > 0)),
        precision=ratio(hits, hits + false_alarms),
        accuracy_positives=ratio(hits, positives),
        accuracy_negatives=ratio(negatives - false_alarms, negatives),
    )


def confusion(truth: Truth, decisions: Mask) -> Indices:
    """Count songs as (true class, predicted class), from the columns of one class category."""
    known, classes = (truth == 1).any(axis=1), truth.shape[1]
    pairs = truth[known].argmax(axis=1) * classes + decisions[known].argmax(axis=1)
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def calibration_error(truth: Truth, scores: Floats) -> tuple[float, int]:
    """Return the expected calibration error of the probabilities above 0.2, in bins of 0.1, and how many there are.

    Most probabilities of a rare tag are near 0 and right, and would hide the errors of those that a user acts on.
    """
    chosen = (truth >= 0) & (scores > CALIBRATION_EDGES[0])
    probabilities = scores[chosen]
    gaps = np.bincount(np.searchsorted(CALIBRATION_EDGES, probabilities), probabilities - truth[chosen])
    return float(ratio(np.abs(gaps).sum(), len(probabilities))), len(probabilities)


def mean_curves(truth: Truth, scores: Floats, folds: list[Indices], grid: Doubles) -> Curves | None:
    """Return one tag's ROC and precision-recall curves at `grid`, or None if no fold holds both classes.

    `truth` and `scores` are (songs,), and `folds` is from `fold_rows`. The folds' curves are averaged vertically, so
    that the areas under them are the tag's AROC and average precision.
    """
    curves = []
    for fold in folds:
        rows = fold[truth[fold] >= 0]
        if 0 < truth[rows].sum() < len(rows):
            _, level = np.unique(-scores[rows], return_inverse=True)
            hits, chosen = np.bincount(level, truth[rows]).cumsum(), np.bincount(level).cumsum()
            recall, fallout = hits / hits[-1], (chosen - hits) / (chosen[-1] - hits[-1])
            reached = np.searchsorted(recall, np.maximum(grid - 1e-9, 1e-9))
            curves.append((np.interp(grid, np.append(0, fallout), np.append(0, recall)), (hits / chosen)[reached]))
    return Curves(*np.mean(curves, axis=0)) if curves else None
