"""The linear probe: standardised, L2-penalised logistic regression, with the penalty chosen inside training.

The objective is scikit-learn's. All tags are fitted at once, so that a step is two matrix products, and along the
principal axes, where scaling each weight by its curvature leaves L-BFGS few steps to take.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator
from scipy.optimize import minimize
from scipy.special import expit, logit

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.corpus.tags import UNKNOWN, Labels
from earmark.evaluation.metrics import Truth
from earmark.labels.predictions import Predictions
from earmark.learning import base
from earmark.learning.base import Blocks
from earmark.learning.logistic import cross_entropy
from earmark.learning.training_set import TrainingSet
from earmark.options import BaseOptions

VERSION = 1
INNER_FOLDS = 3
# Of the gradient, in units of each weight's posterior standard deviation.
TOLERANCE, SEARCH_TOLERANCE = 0.003, 0.2
MAX_STEPS = 200


class Options(BaseOptions):
    """`C` is the inverse of the penalty, as in scikit-learn."""

    C: tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...] = Field(
        (1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0), min_length=1, description="One value, or those to try."
    )

    @field_validator("C", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]


class Learner:
    """After `fit`, `weights` is (dimensions, tags) on standardised values, and `C` holds each tag's choice."""

    def __init__(self, options: Options, seed: int) -> None:
        self.options = options
        self.seed = seed

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices, *, validation: Mask | None = None) -> Self:
        """Learn from songs, as `base.Learner` describes. Each category takes the `C` of least held-out loss."""
        values, labels, groups, training, self.priors, self.scaler = TrainingSet.of(blocks, labels, groups, validation)
        self.names, self.vocabulary = list(blocks), labels.rows(np.arange(0))
        points = self.scaler.transform(values)
        axes = _principal_axes(points[training])
        points = np.column_stack([points @ axes, np.ones(len(points), dtype=np.float32)])

        candidates, truth = np.unique(self.options.C), labels.truth
        log_odds = np.zeros((len(candidates), *truth.shape), dtype=np.float32)
        held_out = np.full_like(truth, UNKNOWN)
        for held in base.held_out_sets(groups, training, INNER_FOLDS, self.seed):
            rest = training & ~held
            path = _path(points[rest], truth[rest], candidates[:, None], SEARCH_TOLERANCE)
            for trial, weights in zip(log_odds, path, strict=True):
                trial[held] = points[held] @ weights
            held_out[held] = np.where(base.has_both_sides(truth[rest]), truth[held], UNKNOWN)
        choices = _least_loss(log_odds, held_out, labels)
        self.C = candidates[choices]

        [weights] = _path(points[training], truth[training], self.C[None], TOLERANCE)
        learnt = base.has_both_sides(truth[training])
        self.weights, self.intercepts = axes @ weights[:-1], np.where(learnt, weights[-1], logit(self.priors))
        scores = expit(np.take_along_axis(log_odds, choices[None, None], axis=0)[0])
        self.thresholds = base.best_thresholds(scores, held_out, truth[training])
        return self

    def predict(self, blocks: Blocks) -> Predictions:
        """Score songs. A missing value takes its column's mean."""
        values = base.concatenate(blocks, self.names)
        scores = expit(self.scaler.transform(values) @ self.weights + self.intercepts)
        scores[~base.has_data(values)] = self.priors
        scores = base.normalise_classes(scores, self.vocabulary)
        return Predictions(self.vocabulary.tags, scores, base.decide(scores, self.thresholds, self.vocabulary))


def _principal_axes(points: Floats) -> Floats:
    """Return (dimensions, axes) that span the songs. The penalty is the same along any orthonormal axes."""
    if len(points) < points.shape[1]:
        return np.asarray(np.linalg.svd(points, full_matrices=False)[2].T)
    return np.linalg.eigh((points.T @ points).astype(np.float64))[1].astype(np.float32)


def _least_loss(log_odds: Floats, truth: Truth, labels: Labels) -> Indices:
    """Return each tag's choice among (candidates, songs, tags): its category's best, or with no evidence the middle."""
    signs, known = np.where(truth == 1, np.float32(-1), np.float32(1)), truth != UNKNOWN
    losses = np.array([np.logaddexp(0, signs * trial).sum(axis=0, where=known, dtype=np.float64) for trial in log_odds])
    choices = np.full(truth.shape[1], len(log_odds) // 2)
    for columns in labels.categories.values():
        if known[:, columns].any():
            choices[columns] = losses[:, columns].sum(axis=1).argmin()
    return choices


def _path(points: Floats, truth: Truth, costs: Doubles, tolerance: float) -> Iterator[Floats]:
    """Yield the (axes + 1, tags) weights for each row of `costs`, starting each fit from the one before.

    The last column of `points` is 1, for the intercept. A tag that lacks positives or negatives gets no weights.
    """
    known = ((truth != UNKNOWN) & base.has_both_sides(truth)).astype(np.float32)
    targets = (truth == 1).astype(np.float32)
    weights = np.zeros((points.shape[1], truth.shape[1]))
    weights[-1] = logit(((targets * known).sum(axis=0) + 0.5) / (known.sum(axis=0) + 1))
    previous = weights
    for index, cost in enumerate(costs):
        # The solutions lie on a smooth curve, so the last step along it is a good guess at the next.
        previous, weights = weights, weights + (weights - previous if index > 1 else 0)
        penalties = np.ones_like(weights) / cost
        penalties[-1] = 0
        weights = _minimise(points, targets, known, penalties, weights, tolerance)
        yield weights.astype(np.float32)


def _minimise(
    points: Floats, targets: Floats, known: Floats, penalties: Doubles, start: Doubles, tolerance: float
) -> Doubles:
    fitted = expit(points @ start.astype(np.float32))
    units = 1 / np.sqrt(np.square(points).T @ (fitted * (1 - fitted) * known) + penalties + 1e-6)

    def loss(steps: Doubles) -> tuple[float, Doubles]:
        weights = start + steps.reshape(start.shape) * units
        losses, residuals = cross_entropy(points @ weights.astype(np.float32), targets)
        gradient = ((residuals * known).T @ points).T + penalties * weights
        return (losses * known).sum(dtype=np.float64) + (penalties * weights**2).sum() / 2, (gradient * units).ravel()

    options = {"gtol": tolerance, "ftol": 1e-8, "maxiter": MAX_STEPS, "maxcor": 5}
    steps = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x
    return np.asarray(start + steps.reshape(start.shape) * units)
