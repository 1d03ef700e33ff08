"""From an SVM's output to a probability, by a rising sigmoid (Platt 1999)."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

# Held-out outputs may, by chance, favour the negatives. A falling sigmoid would then reverse the SVM's ranking.
LEAST_SLOPE = 0.05
# A faint pull towards a slope of 1, which settles the fit where the outputs do not vary.
RIDGE = 1e-5


def fit_sigmoid(outputs: NDArray[np.floating], positive: NDArray[np.bool_]) -> tuple[float, float]:
    """Return the slope and the intercept of the log odds, by Newton's method on held-out outputs."""
    positives, negatives = np.count_nonzero(positive), np.count_nonzero(~positive)
    # Platt's targets stop short of 0 and 1, so that separable outputs do not give a step function.
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    inputs = np.stack([outputs, np.ones(len(outputs))])

    def loss(line: NDArray[np.float64]) -> float:
        log_odds = line @ inputs
        return np.logaddexp(0, log_odds).sum() - targets @ log_odds + RIDGE / 2 * (line[0] - 1) ** 2

    line = np.array([1, np.log((positives + 1) / (negatives + 1)) - outputs.mean()])
    least = loss(line)
    for _ in range(50):
        probabilities = expit(line @ inputs)
        gradient = inputs @ (probabilities - targets) + [RIDGE * (line[0] - 1), 0]
        hessian = inputs * (probabilities * (1 - probabilities)) @ inputs.T + np.diag([RIDGE, 1e-12])
        step = -np.linalg.solve(hessian, gradient)
        if line[0] + step[0] < LEAST_SLOPE:
            step[0] = LEAST_SLOPE - line[0]
            step[1] = -(gradient[1] + hessian[0, 1] * step[0]) / hessian[1, 1]
        while np.abs(step).max() > 1e-4 and (tried := loss(line + step)) > least:
            step /= 2
        if np.abs(step).max() <= 1e-4:
            break
        line, least = line + step, tried
    return float(line[0]), float(line[1])
