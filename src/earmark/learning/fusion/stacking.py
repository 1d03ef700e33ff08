"""Weights for whichever experts a song has: stacked regression (Breiman 1996) with missing predictors.

The covariance of the experts' held-out predictions and the truth is estimated once. The best weights for any subset of
the experts follow from it, whether or not a training song had that subset.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from earmark._util.types import Doubles, Floats, Indices, Mask

# Experts are much alike, and this spreads the weight among them where the evidence cannot tell them apart.
RIDGE = 0.01
# Standard errors by which an expert's correlation with the truth must exceed 0.
SIGNIFICANCE = 2
LEAST_CORRELATION = 0.01
EM_STEPS = 30
MAX_PATTERNS = 64


class Stack(NamedTuple):
    """For one category. Each array has an entry per expert."""

    gain: Doubles  # brings an expert's predictions to unit variance
    correlations: Doubles  # (experts, experts)
    target_correlation: Doubles  # correlation with the truth less its standard error; 0 for an expert that is not used

    def only(self, experts: Indices) -> "Stack":
        """Return the stack of some of the experts."""
        return Stack(self.gain[experts], self.correlations[np.ix_(experts, experts)], self.target_correlation[experts])

    def weights(self, present: Mask) -> Doubles:
        """Return each song's best non-negative weights, given the (songs, experts) that are `present`."""
        weights = np.zeros(present.shape)
        for pattern, songs in _patterns(present & (self.target_correlation > 0)):
            own = self.only(np.flatnonzero(pattern))
            weights[np.ix_(songs, pattern)] = _non_negative_solve(own.correlations, own.target_correlation)
        return weights

    def blend(self, predictions: Floats, weights: Doubles) -> tuple[Doubles, Doubles]:
        """Combine (experts, songs, tags) predictions, NaN where missing, by (songs, experts) `weights`.

        Return the (songs, tags) blend, and R²: the share of variance that each song's experts are expected to explain.
        """
        blend = np.einsum("se,est->st", weights * self.gain, np.where(np.isnan(predictions), 0, predictions))
        return blend, weights @ self.target_correlation


def fit_stack(predictions: Floats, targets: Floats, groups: Indices) -> Stack:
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
    significant = (evidence >= SIGNIFICANCE) & (correlations[-1, :-1] > 0)
    target_correlation = np.where(significant, correlations[-1, :-1] * (1 - 1 / evidence.clip(1)), 0)
    if not significant.any():
        # Too few songs to prove anything: a faint ranking still serves better than a tie.
        target_correlation = LEAST_CORRELATION * values[:, :-1].any(axis=(0, 2))
    return Stack(
        gain[:-1] / gain[-1], correlations[:-1, :-1] + RIDGE * np.eye(len(target_correlation)), target_correlation
    )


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


def _patterns(present: Mask) -> Iterator[tuple[Mask, Indices]]:
    """Yield each distinct row, and where it occurs."""
    patterns, index, counts = np.unique(present, axis=0, return_inverse=True, return_counts=True)
    return zip(patterns, np.split(np.argsort(index.ravel(), kind="stable"), counts.cumsum())[:-1], strict=True)


def _non_negative_solve(matrix: Doubles, vector: Doubles) -> Doubles:
    """Minimise `w @ matrix @ w / 2 - w @ vector` over `w >= 0`, for a positive definite matrix."""
    root = np.linalg.cholesky(matrix)
    return np.asarray(scipy.optimize.nnls(root.T, np.linalg.solve(root, vector))[0]) if len(vector) else vector
