"""From a blend of experts to probabilities and thresholds, for the tags of one category.

The log odds are the prior's, plus weights times the blend, the neighbours' vote and the R² of the song's experts.
A middling blend from strong experts is evidence against a rare tag; from no experts it is no evidence at all.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from earmark._util.types import Doubles
from earmark.evaluation.metrics import Truth
from earmark.learning.logistic import fit_logistic

LEAST_SLOPE = 0.1  # so that chance never reverses a tag's ranking
SHARED_SPREAD = 10  # prior standard deviation of the weights that the tags have in common
TAG_SPREADS = np.array([0.25, 2.0])  # and of a tag's own factor on its evidence, and its own weight on R²
# The calibration is piecewise linear between these log odds. Where people tag only some of the songs that a word fits,
# the chance of a tag levels off well short of 1, which a sigmoid cannot do.
KNOTS = np.array([-np.inf, -1, 0, 1, 2, 3, np.inf])
SLOPE_SPREAD = 0.3


class Signals(NamedTuple):
    """What is known of songs when their probabilities are set."""

    blend: Doubles  # (songs, tags)
    votes: Doubles  # (songs, tags)
    r_squared: Doubles  # (songs,)


class Calibration(NamedTuple):
    """`slopes` has an entry per segment between `KNOTS`, and the others one per tag."""

    prior: Doubles
    on_blend: Doubles
    on_votes: Doubles
    on_r_squared: Doubles
    slopes: Doubles

    def segments(self, evidence: Signals) -> Doubles:
        """Return the (songs, tags, segments) parts of the shift from the prior's log odds."""
        shift = self.on_blend * compress(evidence.blend) + self.on_votes * evidence.votes
        shift += self.on_r_squared * evidence.r_squared[:, None]
        return shift[..., None].clip(KNOTS[:-1], KNOTS[1:]) - np.clip(0, KNOTS[:-1], KNOTS[1:])

    def probabilities(self, evidence: Signals, *, exclusive: bool) -> Doubles:
        """Return (songs, tags). If the tags are `exclusive`, a song's probabilities sum to 1."""
        each = expit((logit(self.prior) + self.segments(evidence) @ self.slopes).clip(-30, 30))
        return each / each.sum(axis=1, keepdims=True) if exclusive else each


def fit_calibration(evidence: Signals, truth: Truth, prior: Doubles) -> Calibration:
    """Fit to held-out evidence: first what all tags share, then each tag's own departure, then the segments' slopes."""
    blend, votes, base = compress(evidence.blend), evidence.votes, logit(prior)
    known, learnt = truth >= 0, blend.any(axis=0)
    blend, votes, r_squared = blend * known, votes * known, evidence.r_squared[:, None] * (known & learnt)
    # A blend is in standard deviations of its tag, and what one of those does to the odds depends on the tag's rarity.
    inputs = np.stack([blend, blend * abs(base), votes, r_squared, r_squared * base], axis=2).reshape(1, -1, 5)
    cells = np.tile(base, len(truth))[None], (truth == 1).reshape(1, -1)
    start = np.array([2.0, 0, 0, 0, 0])
    [shared] = fit_logistic(inputs, *cells, start, np.full(5, SHARED_SPREAD))
    if shared[2] < 0:
        inputs[..., 2] = 0
        [shared] = fit_logistic(inputs, *cells, start, np.full(5, SHARED_SPREAD))
    on_blend, on_votes = (shared[0] + shared[1] * abs(base)).clip(LEAST_SLOPE), shared[2]

    inputs = np.stack([(on_blend * blend + on_votes * votes).T, r_squared.T], axis=2)
    usual = np.column_stack([np.ones(len(base)), shared[3] + shared[4] * base])
    factor, on_r_squared = fit_logistic(inputs, base[:, None], truth.T == 1, usual, TAG_SPREADS).T
    factor = factor.clip(LEAST_SLOPE)
    straight = Calibration(prior, factor * on_blend, factor * on_votes, on_r_squared * learnt, np.ones(len(KNOTS) - 1))

    inputs = (straight.segments(evidence) * known[..., None]).reshape(1, truth.size, -1)
    [slopes] = fit_logistic(inputs, *cells, straight.slopes, SLOPE_SPREAD * straight.slopes)
    return straight._replace(slopes=slopes.clip(LEAST_SLOPE))


def thresholds(probabilities: Doubles) -> Doubles:
    """Return the cuts with the highest expected F-measure: half of that measure (Lipton, Elkan and Narayanaswamy 2014).

    Calibrated probabilities stand in for the labels, which are too few for a rare tag.
    """
    hits = -np.sort(-probabilities, axis=0).cumsum(axis=0)
    measures = 2 * hits / (np.arange(1, len(hits) + 1)[:, None] + hits[-1])
    return np.asarray(measures.max(axis=0) / 2)


def compress(blend: Doubles) -> Doubles:
    """A regression's output grows as the probability does, and so faster than the log odds."""
    return np.arcsinh(2 * blend) / 2
