"""Small logistic regressions under a normal prior, which calibrate the learners' outputs."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from earmark._util.types import Doubles

Numbers = NDArray[Any] | tuple[float, ...] | float  # anything that broadcasts


def fit_logistic(
    inputs: Doubles,
    offsets: Numbers,
    targets: NDArray[Any],
    means: Numbers,
    spreads: Numbers,
    *,
    least: Numbers = -np.inf,
) -> Doubles:
    """Return the most probable (problems, weights) of independent regressions on (problems, cases, weights) inputs.

    `offsets` are added to the log odds, and `targets` lie in [0, 1]; both are (problems, cases). Each weight has a
    normal prior, and is no less than `least`. A case whose inputs are all 0 has no effect.
    """
    start = np.broadcast_to(np.asarray(means, dtype=np.float64), inputs.shape[::2])
    columns, precisions = np.ascontiguousarray(inputs.mT), 1 / np.square(spreads)
    # L-BFGS needs few steps in units in which the loss curves alike along every weight.
    units = 1 / np.sqrt(np.einsum("pwc,pwc->pw", columns, columns) / 10 + precisions + 1e-12)

    def loss(steps: Doubles) -> tuple[float, Doubles]:
        change = steps.reshape(start.shape) * units
        log_odds = offsets + ((start + change)[:, None] @ columns)[:, 0]
        losses, residuals = cross_entropy(log_odds, targets)
        gradient = (columns @ residuals[..., None])[..., 0] + precisions * change
        return losses.sum() + (precisions * change**2).sum() / 2, (gradient * units).ravel()

    bounds = scipy.optimize.Bounds(((least - start) / units).ravel())
    options = {"gtol": 1e-3, "ftol": 0}
    steps = scipy.optimize.minimize(
        loss, np.zeros(start.size), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
    return np.asarray(start + steps.reshape(start.shape) * units)


def cross_entropy(log_odds: NDArray[Any], targets: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each cell's logistic loss, and its gradient in the log odds."""
    softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-abs(log_odds)))
    return softplus - log_odds * targets, np.exp(log_odds - softplus) - targets
