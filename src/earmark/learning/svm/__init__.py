"""The learner of Mandel and Ellis (2008): SVMs under exp(-gamma d), Platt-scaled for tags and in a DAG for classes."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import expit, logit

from earmark._util.types import Doubles as Doubles
from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.tags import UNKNOWN, Labels
from earmark.errors import UserError
from earmark.evaluation.metrics import Truth, auc_per_tag
from earmark.labels.predictions import Predictions
from earmark.learning import base
from earmark.learning.base import Blocks, decide
from earmark.learning.kernels import choose_landmarks, similarity
from earmark.learning.scaling import Scaler
from earmark.learning.svm import margins
from earmark.learning.svm.dag import Dag
from earmark.learning.svm.nystroem import Nystroem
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
    """The kernel and the cost."""

    gamma: float = Field(1.0, gt=0, allow_inf_nan=False, description="The kernel is exp(-gamma distance).")
    search_gamma: bool = Field(False, description="Try a quarter to four times `gamma` inside the training fold.")
    # At 1, nearly every song reaches the bound under so narrow a kernel, and the biases then decide the DAG.
    C: float = Field(10.0, gt=0, allow_inf_nan=False, description="The cost of a song inside the margin.")
    balanced: bool = Field(True, description="Give each side of an SVM half of the total cost.")
    landmarks: int = Field(2000, ge=1, description="With more training songs, the kernel takes a low-rank form.")


class Learner:
    """After `fit`, `gamma` is the kernel's, as chosen."""

    def __init__(self, options: Options, seed: int, weights: Mapping[str, float] | None = None) -> None:
        """`weights` are the relative weights of the features in a distance; all count alike without them."""
        self.options = options
        self.seed = seed
        self.weights = weights

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices, *, validation: Mask | None = None) -> Self:
        """Learn from songs, as `base.Learner` describes."""
        labels, training = labels.with_weak_negatives(), base.training_rows(len(groups), validation)
        for category in labels.classes:
            if (count := len(labels.categories[category])) > MAX_CLASSES:
                raise UserError(
                    f"{category!r} has {count} classes, and a DAG-SVM takes at most {MAX_CLASSES}: "
                    "raise `min_songs`, or leave the labrosa systems out of `systems`"
                )
        self.vocabulary = labels.rows(np.arange(0))
        self.priors = base.priors(labels.rows(training))
        self.scales = {name: Scaler.fit(blocks[name][training]) for name in self.weights or blocks}
        self.space: Nystroem | None = None
        usable = self._has_data(blocks) & (labels.truth != UNKNOWN).any(axis=1)
        if not (usable & training).any():
            return self
        points, truth, training = self._normalise(blocks, usable), labels.truth[usable], training[usable]
        signs = np.where((truth == UNKNOWN) | ~training[:, None], 0, 2 * truth - 1).astype(np.int8)
        sets = base.held_out_sets(groups[usable], training, INNER_FOLDS, self.seed)

        def held_out_aroc(gamma: float) -> float:
            held_out = self._hold_out(self._space(points[training], gamma).coordinates(points), signs, truth, sets)
            return sum(np.nansum(auc_per_tag(own, outputs).aroc) for _, outputs, own in held_out)

        gammas = [self.options.gamma * factor for factor in GAMMA_FACTORS]
        self.gamma = max(gammas, key=held_out_aroc) if self.options.search_gamma else self.options.gamma
        self.space = self._space(points[training], self.gamma)
        coordinates = self.space.coordinates(points)
        train = partial(self._train, coordinates)
        weights, self.biases = train(signs)
        self.coefficients = self.space.coefficients(weights)
        outputs, held_out = np.zeros(truth.shape, dtype=np.float32), np.full_like(truth, UNKNOWN)
        for held, *results in self._hold_out(coordinates, signs, truth, sets):
            outputs[held], held_out[held] = results
        self._calibrate(outputs, held_out, truth[training])
        members = {category: signs[:, labels.categories[category]] > 0 for category in labels.classes}
        self.dags = {category: Dag(self.space, train, own) for category, own in members.items() if own.any()}
        return self

    def predict(self, blocks: Blocks) -> Predictions:
        """Score songs. One with no data scores the priors."""
        present = self._has_data(blocks)
        scores = np.tile(self.priors, (len(present), 1))
        if self.space is None:
            return Predictions(
                self.vocabulary.tags, scores, decide(scores, np.full_like(self.priors, 0.5), self.vocabulary)
            )
        points = self._normalise(blocks, present)
        probabilities = self._probabilities(self.space.evaluate(points, self.coefficients) + self.biases)
        for category, dag in self.dags.items():
            columns = self.vocabulary.categories[category]
            probabilities[:, columns] = _put_on_top(probabilities[:, columns], dag.winners(points))
        scores[present] = probabilities
        return Predictions(self.vocabulary.tags, scores, decide(scores, self.thresholds, self.vocabulary))

    def _has_data(self, blocks: Blocks) -> Mask:
        return np.logical_or.reduce([base.has_data(blocks[name]) for name in self.scales])

    def _normalise(self, blocks: Blocks, rows: Mask) -> Floats:
        """Standardise each dimension, and give each feature the norm of its weight.

        A missing value is the mean. A missing feature points along an axis of its own, as far from every song.
        """
        parts = []
        for name, scaler in self.scales.items():
            standard = scaler.transform(blocks[name][rows])
            standard = np.column_stack([standard, ~standard.any(axis=1)])
            weight = self.weights[name] if self.weights else 1
            parts.append(standard * (weight / np.linalg.norm(standard, axis=1, keepdims=True)))
        return np.hstack(parts, dtype=np.float32)

    def _space(self, points: Floats, gamma: float) -> Nystroem:
        kernel = partial(similarity, gamma=gamma)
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
        self, coordinates: Floats, signs: NDArray[np.int8], truth: Truth, sets: list[Mask]
    ) -> Iterator[tuple[Mask, Floats, Truth]]:
        """Yield each held-out set, its outputs, and its truth, which is unknown where there was no SVM to ask."""
        songs = 0
        for held in sets:
            rest = signs * ~held[:, None]
            weights, biases = self._train(coordinates, rest)
            trained = (rest > 0).any(axis=0) & (rest < 0).any(axis=0)
            yield held, coordinates[held] @ weights + biases, np.where(trained, truth[held], np.int8(UNKNOWN))
            if (songs := songs + int(held.sum())) >= ENOUGH_HELD_OUT:
                return

    def _calibrate(self, outputs: Floats, held_out: Truth, training: Truth) -> None:
        """Fit each tag's sigmoid and threshold. With too few groups to hold any out, an output shifts the prior."""
        trained, calibrated = base.has_both_sides(training), base.has_both_sides(held_out)
        self.slopes, self.intercepts = trained.astype(np.float64), logit(self.priors.astype(np.float64))
        for tag in np.flatnonzero(calibrated):
            known = held_out[:, tag] != UNKNOWN
            self.slopes[tag], self.intercepts[tag] = fit_sigmoid(outputs[known, tag], held_out[known, tag] == 1)
        best = base.best_thresholds(self._probabilities(outputs), held_out, training)
        self.thresholds = np.select([calibrated, trained], [best, self.priors], np.float32(0.5))

    def _probabilities(self, outputs: Floats) -> Floats:
        return expit(self.slopes * outputs + self.intercepts).astype(np.float32)


def _put_on_top(probabilities: Floats, winners: Indices) -> Floats:
    """Return one-against-the-rest probabilities that sum to 1, with the winner raised just enough to lead."""
    songs, raised = np.arange(len(winners)), probabilities + np.float32(1e-9)
    own = raised[songs, winners]
    raised[songs, winners] = 0
    raised[songs, winners] = np.maximum(own, 1.01 * raised.max(axis=1))
    return raised / raised.sum(axis=1, keepdims=True)
