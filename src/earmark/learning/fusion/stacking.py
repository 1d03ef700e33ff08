"""Weights for whichever experts a song has: stacked regression (Breiman 1996) with missing predictors.

The covariance of the experts' held-out predictions and the truth is estimated once. The best weights for any subset of
the experts follow from it, whether or not a training song had that subset.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.learning.fusion.ridge import Doubles, Rows

Mask = NDArray[np.bool_]

# Experts are much alike, and this spreads the weight among them where the evidence cannot tell them apart.
RIDGE = 0.01
# Standard errors by which an expert's correlation with the truth must exceed 0.
SIGNIFICANCE = 2
LEAST_MERIT = 0.01
EM_STEPS = 30
MAX_PATTERNS = 64


class Stack(NamedTuple):
    """For one category. Each array has an entry per expert."""

    gain: Doubles  # brings an expert's predictions to unit variance
    correlations: Doubles  # (experts, experts)
    merit: Doubles  # correlation with the truth less its standard error; 0 for an expert that is not used

    def only(self, experts: Rows) -> "Stack":
        return Stack(self.gain[experts], self.correlations[np.ix_(experts, experts)], self.merit[experts])

    def blend(self, predictions: NDArray[np.floating], present: Mask) -> tuple[Doubles, Doubles]:
        """Combine (experts, songs, tags) where (songs, experts) are `present`.

        Return the (songs, tags) blend, and the share of variance that each song's experts are expected to explain.
        """
        blend, strength = np.zeros(predictions.shape[1:]), np.zeros(len(present))
        for pattern, songs in _patterns(present & (self.merit > 0)):
            experts = np.flatnonzero(pattern)
            weights = non_negative_solve(self.correlations[np.ix_(experts, experts)], self.merit[experts])
            blend[songs] = np.tensordot(weights * self.gain[experts], predictions[np.ix_(experts, songs)], 1)
            strength[songs] = weights @ self.merit[experts]
        return blend, strength


def fit_stack(predictions: Floats, targets: Floats, groups: Rows) -> Stack:
    """Learn from held-out (experts, songs, tags) predictions, NaN where missing, and (songs, tags) targets."""
    present = ~np.isnan(predictions[:, :, 0].T)
    values = np.nan_to_num(np.concatenate([predictions, targets[None]])).transpose(1, 0, 2).astype(np.float64)
    products = values @ values.mT / targets.shape[1]  # (songs, experts + 1, experts + 1)
    observed = np.column_stack([present, np.ones(len(present), dtype=bool)])
    covariance = _covariance(products, observed)
    gain = 1 / np.sqrt(covariance.diagonal())
    correlations = covariance * gain * gain[:, None]

    # Songs of one group err together, so the standard error counts groups.
    by_group = np.zeros((len(groups), len(predictions)))
    np.add.at(by_group, np.unique(groups, return_inverse=True)[1], products[:, -1, :-1])
    evidence = by_group.sum(axis=0) / (np.linalg.norm(by_group, axis=0) + 1e-20)
    trusted = (evidence >= SIGNIFICANCE) & (correlations[-1, :-1] > 0)
    merit = np.where(trusted, correlations[-1, :-1] * (1 - 1 / evidence.clip(1)), 0)
    if not trusted.any():
        # Too few songs to prove anything: a faint ranking still serves better than a tie.
        merit = LEAST_MERIT * values[:, :-1].any(axis=(0, 2))
    return Stack(gain[:-1] / gain[-1], correlations[:-1, :-1] + RIDGE * np.eye(len(merit)), merit)


def _covariance(products: Doubles, observed: Mask) -> Doubles:
    """Return the maximum-likelihood covariance of zero-mean variables with gaps, by EM (Little and Rubin 2002).

    Taking each pair's own songs instead could give a matrix that is no covariance.
    """
    patterns = sorted(_patterns(observed), key=lambda pattern: -len(pattern[1]))[:MAX_PATTERNS]
    sums = [(seen, len(songs), products[songs].sum(axis=0)[np.ix_(seen, seen)]) for seen, songs in patterns]
    variances = np.einsum("sii->i", products) / observed.sum(axis=0).clip(1)
    # One imaginary song with unrelated variables keeps the matrix invertible.
    prior = covariance = np.diag(np.where(variances > 1e-20, variances, 1))
    for _ in range(EM_STEPS):
        total = prior.copy()
        for seen, count, product in sums:
            regression = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen])
            total += regression.T @ product @ regression + count * (covariance - covariance[:, seen] @ regression)
        covariance = (total + total.T) / (2 + 2 * sum(count for _, count, _ in sums))
    return covariance


def _patterns(present: Mask) -> Iterator[tuple[Mask, Rows]]:
    """Yield each distinct row, and where it occurs."""
    patterns, index, counts = np.unique(present, axis=0, return_inverse=True, return_counts=True)
    return zip(patterns, np.split(np.argsort(index.ravel(), kind="stable"), counts.cumsum())[:-1], strict=True)


def non_negative_solve(matrix: Doubles, vector: Doubles) -> Doubles:
    """Minimise `w @ matrix @ w / 2 - w @ vector` over `w >= 0`, by Murty's pivoting.

    It ends for any positive definite matrix, and spares tagging the import of scipy.optimize.
    """
    free = np.ones(len(vector), dtype=bool)
    while True:
        weights = np.zeros(len(vector))
        weights[free] = np.linalg.solve(matrix[np.ix_(free, free)], vector[free])
        wrong = np.flatnonzero(np.where(free, weights, matrix @ weights - vector) < -1e-10)
        if not len(wrong):
            return weights.clip(0)
        free[wrong[-1]] ^= True
