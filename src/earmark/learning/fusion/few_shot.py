"""Weights and probabilities for a category with few positives, or with positives only.

Validation on a handful of songs is mostly noise, so both start from a prior, which the held-out positives then move.
With positives only, a tag's probability is that a song fits it, not that the user has listed the song. How many songs
fit is then estimated from the presence-only likelihood, and mostly set by the prior.
"""

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import expit, log_expit, logit

from earmark._util.types import Doubles, Floats, Mask
from earmark.evaluation.metrics import Truth
from earmark.learning.fusion.calibration import KNOTS, Calibration, Signals, compress
from earmark.learning.fusion.stacking import Stack

# Scores are in standard deviations over the sample of songs.
PRIOR_EVIDENCE = 5  # each expert is credited with positives whose scores sum to this
EXPERT_CORRELATION = 0.5  # assumed; it decides how the others make up for an expert that a song lacks
TYPICAL_SCORE = 1.5  # of a positive song that cannot be held out
# The normal priors of the log odds `slope * score + level`.
LOG_SLOPE, LOG_SLOPE_SPREAD = np.log(1.2), 0.35
LEVEL, LEVEL_SPREAD = -3.3, 0.7


def fit_stack(predictions: Floats, positive: Mask, sample: Mask) -> Stack:
    """Weigh experts alike, but for how high each scores the positives.

    `predictions` is held-out (experts, songs, tags), NaN where missing. `positive` is (songs, tags), `sample` (songs,).
    """
    values, counts = np.nan_to_num(predictions), (~np.isnan(predictions[:, sample])).sum(axis=1)
    spreads = np.sqrt(np.square(values[:, sample]).sum(axis=1, dtype=np.float64) / counts.clip(1))
    usable = spreads.any(axis=1)
    evidence = ((values * positive).sum(axis=1) / np.where(spreads > 0, spreads, np.inf)).sum(axis=1)
    weights = (evidence + PRIOR_EVIDENCE).clip(1) * usable
    correlations = EXPERT_CORRELATION + (1 - EXPERT_CORRELATION) * np.eye(len(weights))
    gain = spreads.mean() / np.where(usable, spreads.mean(axis=1), np.inf)
    # These are the correlations with the truth under which stacking gives `weights`.
    return Stack(gain, correlations, usable * (correlations @ weights) / max(weights.sum(), 1))


def fit_calibration(
    evidence: Signals, truth: Truth, sample: Mask, validated: Mask, counts: NDArray[np.integer], *, positive_only: bool
) -> Calibration:
    """Fit a sigmoid per tag to held-out evidence. `counts` is (2, tags): the positive and the known training songs."""
    blend, has_data = compress(evidence.blend), evidence.r_squared > 0
    prior = (counts[0] + 0.5) / (counts[1] + 1)
    on_blend, on_r_squared = np.zeros((2, len(prior)))
    for tag in np.flatnonzero(blend[sample].any(axis=0) & (counts[0] > 0) & (counts[0] < counts[1])):
        spread = np.sqrt(np.square(blend[sample & has_data, tag]).mean())
        scores, positive = blend[:, tag] / spread, has_data & (truth[:, tag] == 1)
        if not validated[tag]:
            scores[positive] = TYPICAL_SCORE
        rejected = scores[has_data & (truth[:, tag] == 0)] if positive_only else None
        population = scores[sample & has_data]
        slope, level = _fit_sigmoid(scores[positive & validated[tag]], rejected, population, *counts[:, tag])
        if positive_only:
            prior[tag] = expit(slope * population + level).mean().clip(1e-6, 1 - 1e-6)
        on_blend[tag] = slope / spread
        on_r_squared[tag] = (level - logit(prior[tag])) / evidence.r_squared[has_data].mean()
    return Calibration(prior, on_blend, np.zeros(len(prior)), on_r_squared, np.ones(len(KNOTS) - 1))


def _fit_sigmoid(
    positives: Doubles, rejected: Doubles | None, population: Doubles, positive_songs: int, songs: int
) -> tuple[float, float]:
    """Return the most probable slope and level, given scores. `rejected` is None unless the tag is positive-only."""

    def loss(line: Doubles) -> float:
        slope, level = np.exp(line[0]), line[1]
        prevalence = expit(slope * population + level).mean().clip(1e-12, 1 - 1e-12)
        fits = log_expit(slope * positives + level)
        total = fits.sum() - len(fits) * np.log(prevalence) - ((line[0] - LOG_SLOPE) / LOG_SLOPE_SPREAD) ** 2 / 2
        if rejected is not None:
            total -= ((level - LEVEL) / LEVEL_SPREAD) ** 2 / 2
            # Rejections come from questions about likely songs. As many positives stand for the answers that were yes.
            total += log_expit(-slope * rejected - level).sum() + fits.sum() * min(1, len(rejected) / max(len(fits), 1))
            prevalence = min(prevalence, positive_songs / songs)  # the listed songs bound it only from below
        return -float(total + positive_songs * np.log(prevalence) + (songs - positive_songs) * np.log1p(-prevalence))

    log_slope, level = scipy.optimize.minimize(
        loss, [LOG_SLOPE, LEVEL], method="L-BFGS-B", bounds=[(-3, 3), (-25, 25)]
    ).x
    return float(np.exp(log_slope)), float(level)
