"""The learner of Mandel and Ellis (2008): SVMs under exp(-gamma d), Platt-scaled for tags and in a DAG for classes."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import expit, logit

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.corpus.songs import UNKNOWN, Labels
from earmark.errors import UserError
from earmark.evaluation.metrics import auc_per_tag
from earmark.learning.base import Blocks, Prediction, best_thresholds, decide, inner_folds, priors
from earmark.learning.kernels import Nystroem, choose_landmarks, distances
from earmark.learning.svm import margins
from earmark.learning.svm.dag import Dag
from earmark.learning.svm.platt import fit_sigmoid
from earmark.options import BaseOptions

VERSION = 1
INNER_FOLDS = 3
# No further inner fold is trained once this many songs have been held out.
ENOUGH_HELD_OUT = 3000
GAMMA_FACTORS = (1, 0.5, 2, 0.25, 4)
# The DAG holds an SVM for each pair of classes: about 45,000 at this limit.
MAX_CLASSES = 300


class Options(BaseOptions):
    gamma: float = Field(1.0, gt=0, allow_inf_nan=False, description="The kernel is exp(-gamma distance).")
    search_gamma: bool = Field(False, description="Try a quarter to four times `gamma` inside the training fold.")
    # At 1, nearly every song reaches the bound under so narrow a kernel, and the biases then decide the DAG.
    C: float = Field(10.0, gt=0, allow_inf_nan=False, description="The cost of a song inside the margin.")
    balanced: bool = Field(True, description="Give each side of an SVM half of the total cost.")
    landmarks: int = Field(2000, ge=1, description="With more training songs, the kernel takes a low-rank form.")


class Learner:
    def __init__(self, options: Options, seed: int, weights: Mapping[str, float] | None = None) -> None:
        """`weights` are the relative weights of the features in a distance; all count alike without them."""
        self.options = options
        self.seed = seed
        self.weights = weights

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices) -> Self:
        for category in labels.classes:
            if (count := len(labels.categories[category])) > MAX_CLASSES:
                raise UserError(
                    f"{category!r} has {count} classes, and a DAG-SVM takes at most {MAX_CLASSES}: "
                    "raise `min_songs`, or leave the labrosa systems out of `systems`"
                )
        self.vocabulary = labels.rows(np.arange(0))
        self.priors = priors(labels)
        self.scales = {name: _scales(blocks[name]) for name in self.weights or blocks}
        self.space: Nystroem | None = None
        usable = self._has_data(blocks) & (labels.truth != UNKNOWN).any(axis=1)
        if not usable.any():
            return self
        points, labels = self._normalise(blocks, usable), labels.rows(usable)
        signs = np.where(labels.truth == UNKNOWN, 0, 2 * labels.truth - 1).astype(np.int8)
        folds = inner_folds(groups[usable], INNER_FOLDS, self.seed)

        self.gamma = self._search_gamma(points, signs, folds) if self.options.search_gamma else self.options.gamma
        self.space = self._space(points, self.gamma)
        coordinates = self.space.coordinates(points)
        train = partial(self._train, coordinates)
        weights, self.biases = train(signs)
        self.coefficients = self.space.coefficients(weights)
        outputs, truths = zip(*self._hold_out(coordinates, signs, folds), strict=True)
        self._calibrate(np.vstack(outputs), np.vstack(truths), _has_both_sides(signs))
        members = {category: signs[:, labels.categories[category]] > 0 for category in labels.classes}
        self.dags = {category: Dag(self.space, train, own) for category, own in members.items() if own.any()}
        return self

    def predict(self, blocks: Blocks) -> Prediction:
        present = self._has_data(blocks)
        scores = np.tile(self.priors, (len(present), 1))
        if self.space is None:
            return Prediction(scores, decide(scores, np.full_like(self.priors, 0.5), self.vocabulary))
        points = self._normalise(blocks, present)
        probabilities = self._probabilities(self.space.evaluate(points, self.coefficients) + self.biases)
        for category, dag in self.dags.items():
            columns = self.vocabulary.categories[category]
            probabilities[:, columns] = _put_on_top(probabilities[:, columns], dag.winners(points))
        scores[present] = probabilities
        return Prediction(scores, decide(scores, self.thresholds, self.vocabulary))

    def _has_data(self, blocks: Blocks) -> Mask:
        return np.logical_or.reduce([np.isfinite(blocks[name]).any(axis=1) for name in self.scales])

    def _normalise(self, blocks: Blocks, rows: Mask) -> Floats:
        """Standardise each dimension, and give each feature the norm of its weight.

        A missing value is the mean. A missing feature points along an axis of its own, as far from every song.
        """
        parts = []
        for name, (mean, inverse_spread) in self.scales.items():
            standard = np.nan_to_num((blocks[name][rows] - mean) * inverse_spread, copy=False)
            standard = np.column_stack([standard, ~standard.any(axis=1)])
            weight = self.weights[name] if self.weights else 1
            parts.append(standard * (weight / np.linalg.norm(standard, axis=1, keepdims=True)))
        return np.hstack(parts, dtype=np.float32)

    def _space(self, points: Floats, gamma: float) -> Nystroem:
        kernel = partial(_similarities, gamma)
        if len(points) <= self.options.landmarks:
            return Nystroem(kernel, points)
        # All songs have one norm, so the kernel is a power series in their dot product, with no negative term.
        # Its first-order term is its slope at the distance of two orthogonal songs.
        orthogonal = np.sqrt(2) * float(np.linalg.norm(points[0]))
        landmarks = points[choose_landmarks(len(points), self.options.landmarks, self.seed)]
        return Nystroem(kernel, landmarks, linear=gamma * np.exp(-gamma * orthogonal) / orthogonal)

    def _train(self, coordinates: Floats, signs: NDArray[np.int8]) -> margins.Machines:
        return margins.train(coordinates, signs, cost=self.options.C, balanced=self.options.balanced, seed=self.seed)

    def _hold_out(
        self, coordinates: Floats, signs: NDArray[np.int8], folds: Indices
    ) -> Iterator[tuple[Floats, NDArray[np.int8]]]:
        """Yield each inner fold's outputs and its truth, which is unknown where there was no SVM to ask."""
        for fold in np.unique(folds):
            held = folds == fold
            rest = signs * ~held[:, None]
            weights, biases = self._train(coordinates, rest)
            truth = np.where(_has_both_sides(rest) & (signs[held] != 0), signs[held] > 0, np.int8(UNKNOWN))
            yield coordinates[held] @ weights + biases, truth
            if np.count_nonzero(folds <= fold) >= ENOUGH_HELD_OUT:
                return

    def _search_gamma(self, points: Floats, signs: NDArray[np.int8], folds: Indices) -> float:
        def held_out_aroc(gamma: float) -> float:
            held_out = self._hold_out(self._space(points, gamma).coordinates(points), signs, folds)
            return sum(np.nansum(auc_per_tag(truth, outputs).aroc) for outputs, truth in held_out)

        return max((self.options.gamma * factor for factor in GAMMA_FACTORS), key=held_out_aroc)

    def _calibrate(self, outputs: Floats, truth: NDArray[np.int8], trained: Mask) -> None:
        """Fit each tag's sigmoid and threshold. With too few groups to hold any out, an output shifts the prior."""
        self.slopes, self.intercepts = trained.astype(np.float64), logit(self.priors.astype(np.float64))
        calibrated = (truth == 1).any(axis=0) & (truth == 0).any(axis=0)
        for tag in np.flatnonzero(calibrated):
            known = truth[:, tag] != UNKNOWN
            self.slopes[tag], self.intercepts[tag] = fit_sigmoid(outputs[known, tag], truth[known, tag] == 1)
        best = best_thresholds(self._probabilities(outputs), Labels(self.vocabulary.tags, truth))
        self.thresholds = np.select([calibrated, trained], [best, self.priors], np.float32(0.5))

    def _probabilities(self, outputs: Floats) -> Floats:
        return expit(self.slopes * outputs + self.intercepts).astype(np.float32)


def _similarities(gamma: float, points: Floats, others: Floats) -> Doubles:
    return np.exp(-gamma * distances(points, others))


def _scales(block: Floats) -> tuple[Floats, Floats]:
    """Return each dimension's mean and the inverse of its deviation, which is 0 for one that does not vary."""
    finite = np.isfinite(block)
    count = np.maximum(finite.sum(axis=0), 1)
    mean = (block.sum(axis=0, where=finite, dtype=np.float64) / count).astype(np.float32)
    spread = np.sqrt(np.square(block - mean).sum(axis=0, where=finite, dtype=np.float64) / count)
    varies = spread > 1e-6 * np.abs(mean)
    return mean, np.divide(1, spread, out=np.zeros_like(mean), where=varies)


def _has_both_sides(signs: NDArray[np.int8]) -> Mask:
    return np.logical_and((signs > 0).any(axis=0), (signs < 0).any(axis=0))


def _put_on_top(probabilities: Floats, winners: Indices) -> Floats:
    """Return one-against-the-rest probabilities that sum to 1, with the winner raised just enough to lead."""
    songs, raised = np.arange(len(winners)), probabilities + np.float32(1e-9)
    own = raised[songs, winners]
    raised[songs, winners] = 0
    raised[songs, winners] = np.maximum(own, 1.01 * raised.max(axis=1))
    return raised / raised.sum(axis=1, keepdims=True)
