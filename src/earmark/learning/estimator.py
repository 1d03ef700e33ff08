"""Any scikit-learn classifier as a learner: a copy for each tag, fitted on the songs for which the tag is known."""

import inspect
import json
import pkgutil
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator
from scipy.special import expit
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import get_tags

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.tags import UNKNOWN, Labels
from earmark.errors import UserError, nearest
from earmark.evaluation.metrics import Truth
from earmark.labels.predictions import Predictions
from earmark.learning import base
from earmark.learning.base import Blocks
from earmark.learning.svm.platt import fit_sigmoid
from earmark.learning.training_set import TrainingSet
from earmark.options import BaseOptions

VERSION = 1
INNER_FOLDS = 3


class Options(BaseOptions):
    """Which classifier, and how it is set up."""

    estimator: str = Field(description="The import path of a classifier, such as sklearn.svm.SVC.")
    parameters: dict[str, Any] = Field({}, description="Its keyword arguments.")
    standardise: bool = Field(True, description="Give each column zero mean and unit variance first.")

    @field_validator("parameters")
    @classmethod
    def _read_values(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {key: _value(value) for key, value in given.items()}


class Learner:
    """A wrong import path or parameter name is a `UserError` as soon as the learner is made."""

    def __init__(self, options: Options, seed: int) -> None:
        self.options = options
        self.seed = seed
        self.template = _classifier(options, seed)

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices, *, validation: Mask | None = None) -> Self:
        """Learn from songs, as `base.Learner` describes. Held-out outputs set the thresholds."""
        values, labels, groups, training, self.priors, self.scaler = TrainingSet.of(blocks, labels, groups, validation)
        self.names, self.vocabulary = list(blocks), labels.rows(np.arange(0))
        points, truth = self._prepare(values), labels.truth

        self.classifiers = self._fit_tags(points[training], truth[training])
        outputs, held_out = np.zeros(truth.shape, dtype=np.float32), np.full_like(truth, UNKNOWN)
        for held in base.held_out_sets(groups, training, INNER_FOLDS, self.seed):
            rest = training & ~held
            inner = self.classifiers if np.array_equal(rest, training) else self._fit_tags(points[rest], truth[rest])
            for tag, classifier in inner.items():
                outputs[held, tag], held_out[held, tag] = self._output(classifier, points[held]), truth[held, tag]

        self.slopes, self.intercepts = np.ones(len(labels.tags)), np.zeros(len(labels.tags))
        if not hasattr(self.template, "predict_proba"):
            for tag in np.flatnonzero(base.has_both_sides(held_out)).tolist():
                known = held_out[:, tag] != UNKNOWN
                self.slopes[tag], self.intercepts[tag] = fit_sigmoid(outputs[known, tag], held_out[known, tag] == 1)
        self.thresholds = base.best_thresholds(self._probabilities(outputs), held_out, truth[training])
        return self

    def predict(self, blocks: Blocks) -> Predictions:
        """Score songs. One with no data scores the priors."""
        values = base.concatenate(blocks, self.names)
        present, tags = base.has_data(values), list(self.classifiers)
        scores = np.tile(self.priors, (len(values), 1))
        if present.any():
            points, outputs = self._prepare(values[present]), scores[present]
            for tag, classifier in self.classifiers.items():
                outputs[:, tag] = self._output(classifier, points)
            scores[np.flatnonzero(present)[:, None], tags] = self._probabilities(outputs)[:, tags]
        scores = base.normalise_classes(scores, self.vocabulary)
        return Predictions(self.vocabulary.tags, scores, base.decide(scores, self.thresholds, self.vocabulary))

    def _prepare(self, values: Floats) -> Floats:
        """Leave missing values to a classifier that takes them, and give the others the column's mean."""
        finite = np.isfinite(values)
        points = (
            self.scaler.transform(values) if self.options.standardise else np.where(finite, values, self.scaler.mean)
        )
        if get_tags(self.template).input_tags.allow_nan:
            points[~finite & (self.scaler.gain > 0)] = np.nan
        return points

    def _fit_tags(self, points: Floats, truth: Truth) -> dict[int, Any]:
        classifiers = {}
        for tag in np.flatnonzero(base.has_both_sides(truth)).tolist():
            known = truth[:, tag] != UNKNOWN
            try:
                classifiers[tag] = clone(self.template).fit(points[known], truth[known, tag].astype(int))
            except (TypeError, ValueError) as error:
                name = self.vocabulary.tags[tag].name
                raise UserError(f"{self.options.estimator} could not learn {name!r}: {error}") from error
        return classifiers

    def _output(self, classifier: Any, points: Floats) -> Any:
        """Return the probability of a tag if the classifier has one, or else a number that rises with it."""
        try:
            if hasattr(classifier, "predict_proba"):
                outputs = classifier.predict_proba(points)[:, 1]
            elif hasattr(classifier, "decision_function"):
                outputs = classifier.decision_function(points)
            else:
                outputs = 2 * classifier.predict(points) - 1
        except ValueError as error:
            raise UserError(f"{self.options.estimator} could not score songs: {error}") from error
        if not np.isfinite(outputs).all():
            raise UserError(f"{self.options.estimator} gave scores that are not finite; a feature may be constant")
        return outputs

    def _probabilities(self, outputs: Floats) -> Floats:
        if hasattr(self.template, "predict_proba"):
            return outputs.clip(0, 1)
        return np.asarray(expit(self.slopes * outputs + self.intercepts), dtype=np.float32)


def _value(given: Any) -> Any:
    """Read a number, a truth value or None from text: `--config` gives only text, and so does YAML for `1e-3`."""
    if isinstance(given, list):
        return [_value(each) for each in given]
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(given, given))
    except (TypeError, ValueError):
        return given


def _classifier(options: Options, seed: int) -> Any:
    """Return the unfitted classifier, seeded unless the user has set its `random_state`."""
    path = options.estimator
    try:
        kind = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"cannot import the classifier {path!r}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise UserError(f"{path!r} is not a scikit-learn estimator class, such as sklearn.svm.SVC")
    try:
        classifier = kind(**options.parameters)
    except TypeError as error:
        names = list(inspect.signature(kind).parameters)
        hints = "".join(nearest(key, names) for key in options.parameters if key not in names)
        raise UserError(f"wrong parameters for {path}: {error}.{hints}") from error
    if not is_classifier(classifier):
        raise UserError(f"{path!r} is not a classifier")
    unset = [key for key, value in classifier.get_params().items() if key.endswith("random_state") and value is None]
    return classifier.set_params(**dict.fromkeys(unset, seed))
