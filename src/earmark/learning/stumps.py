"""The booster as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from earmark._util.types import Doubles, Floats
from earmark.corpus.tags import UNKNOWN
from earmark.evaluation.metrics import Truth
from earmark.learning.adaboost import Stumps, fit_stumps


class AbstainingBoost(ClassifierMixin, BaseEstimator):
    """A binary or multi-label booster. `X` may hold NaN.

    `y` is (songs,) of any two labels, or (songs, tags) of 1 and 0. Beside 1 and 0, -1 marks an unknown label. If `y`
    has no 0 at all, -1 is the negative class.

    Each tag starts from half the log odds of its prior, which never abstains. Each of `rounds` rounds adds the stump
    with the least W0 + 2 sqrt(W+ W-), where W0, W+ and W- are the shares of weight on which it abstains, is right and
    is wrong. Its vote is 0.5 ln((W+ + smoothing) / (W- + smoothing)).

    After `fit`, `dimensions_`, `thresholds_` and `votes_` are (rounds, tags). A stump adds its vote above its
    threshold and subtracts it otherwise.
    """

    def __init__(self, rounds: int = 200, smoothing: float = 2.0) -> None:
        self.rounds = rounds
        self.smoothing = smoothing

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        tags.classifier_tags.multi_label = True
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to labels in any of the forms above."""
        _, labels = validate_data(self, X, y, multi_output=True, dtype=np.float32, ensure_all_finite="allow-nan")
        classes, truth = _encode(labels)
        self.fit_tags(X, truth.reshape(len(truth), -1))
        self.classes_, self.tags_shape_ = classes, truth.shape[1:]
        return self

    def fit_tags(self, X: ArrayLike, truth: Truth) -> Self:
        """Fit to (songs, tags) of 1, 0 and -1, where -1 always means unknown."""
        values = validate_data(self, X, dtype=np.float32, order="C", ensure_all_finite="allow-nan")
        self.classes_, self.tags_shape_ = np.array([0, 1]), truth.shape[1:]
        stumps = fit_stumps(values, truth, self.rounds, self.smoothing)
        self.constant_, self.dimensions_, self.thresholds_, self.votes_ = stumps
        return self

    def staged_decision_function(self, X: ArrayLike, stages: ArrayLike) -> Floats:
        """Return the (stages, songs, tags) sums of votes after each of an ascending list of numbers of rounds."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float32, order="C", ensure_all_finite="allow-nan", reset=False)
        return Stumps(self.constant_, self.dimensions_, self.thresholds_, self.votes_).staged_sums(values, stages)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the sums of votes, which are half of the log odds."""
        return self.staged_decision_function(X, [self.rounds]).reshape(-1, *self.tags_shape_)

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Return (songs, tags), or the two columns of a binary classifier if `y` was a vector."""
        positive = expit(2 * self.decision_function(X).astype(np.float64))
        return positive if self.tags_shape_ else np.column_stack([1 - positive, positive])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the likelier label of each song, or of each song and tag."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]


def _encode(y: Any) -> tuple[NDArray[Any], Truth]:
    """Return the negative and the positive label, and `y` as 1, 0 and `UNKNOWN`."""
    kind = type_of_target(y, input_name="y", raise_unknown=True)
    labels = y.toarray() if issparse(y) else y
    found = set(np.unique(labels).tolist())
    if found <= {1, 0, UNKNOWN} and (0 in found or UNKNOWN not in found):
        return np.array([0, 1]).astype(labels.dtype), labels.astype(np.int8)
    if kind.startswith("continuous"):
        raise ValueError(f"Unknown label type: {kind}")
    if len(found) != 2:
        problem = "Only binary classification is supported." if len(found) > 2 else "y has only one class."
        raise ValueError(f"{problem} y needs two labels, or else 1, 0, or -1 for unknown.")
    classes = np.unique(labels)
    return classes, (labels == classes[1]).astype(np.int8)
