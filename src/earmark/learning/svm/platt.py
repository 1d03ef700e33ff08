"""From an SVM's output to a probability, by a rising sigmoid (Platt 1999)."""

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Mask
from earmark.learning.logistic import fit_logistic

# Held-out outputs may, by chance, favour the negatives. A falling sigmoid would then reverse the SVM's ranking.
LEAST_SLOPE = 0.05
# A faint prior around a slope of 1, which settles the fit where the outputs do not vary.
SLOPE_SPREAD = 300


def fit_sigmoid(outputs: NDArray[np.floating], positive: Mask) -> tuple[float, float]:
    """Return the slope and the intercept of the log odds, fitted to held-out outputs."""
    positives, negatives = np.count_nonzero(positive), np.count_nonzero(~positive)
    # Platt's targets stop short of 0 and 1, so that separable outputs do not give a step function.
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre = float(outputs.mean())
    inputs = np.column_stack([outputs - centre, np.ones(len(outputs))])[None]
    means = 1, np.log((positives + 1) / (negatives + 1))
    [[slope, level]] = fit_logistic(inputs, 0, targets, means, (SLOPE_SPREAD, np.inf), least=(LEAST_SLOPE, -np.inf))
    return float(slope), float(level - slope * centre)
