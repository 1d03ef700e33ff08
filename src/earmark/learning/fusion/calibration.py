"""From a blend of experts to probabilities and thresholds, for the tags of one category.

The log odds are the prior's, plus weights times the blend, the neighbours' vote and the strength of the song's experts.
A middling blend from strong experts is evidence against a rare tag; from no experts it is no evidence at all.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.learning.fusion.neighbours import logit
from earmark.learning.fusion.ridge import Doubles

LEAST_SLOPE = 0.1  # so that chance never reverses a tag's ranking
SHARED_SPREAD = 10  # prior standard deviation of the weights that the tags have in common
TAG_SPREADS = np.array([0.25, 2.0])  # and of a tag's own factor on its evidence, and its own weight on the strength
# The shift from the prior is bent at these log odds. Where people tag only some of the songs that a word fits, the
# chance of a tag levels off well short of 1, which a sigmoid cannot do.
KNOTS = np.array([-np.inf, -1, 0, 1, 2, 3, np.inf])
BEND_SPREAD = 0.3


class Evidence(NamedTuple):
    blend: Doubles  # (songs, tags)
    votes: Doubles  # (songs, tags)
    strength: Doubles  # (songs,)


class Calibration(NamedTuple):
    """`slopes` has an entry per segment between `KNOTS`, and the others one per tag."""

    prior: Doubles
    on_blend: Doubles
    on_votes: Doubles
    on_strength: Doubles
    slopes: Doubles

    def segments(self, evidence: Evidence) -> Doubles:
        """Return the (songs, tags, segments) parts of the shift from the prior's log odds."""
        shift = self.on_blend * _compress(evidence.blend) + self.on_votes * evidence.votes
        shift += self.on_strength * evidence.strength[:, None]
        return shift[..., None].clip(KNOTS[:-1], KNOTS[1:]) - np.clip(0, KNOTS[:-1], KNOTS[1:])

    def probabilities(self, evidence: Evidence, *, exclusive: bool) -> Doubles:
        """Return (songs, tags). If the tags are `exclusive`, a song's probabilities sum to 1."""
        each = _sigmoid(logit(self.prior) + self.segments(evidence) @ self.slopes)
        return each / each.sum(axis=1, keepdims=True) if exclusive else each


def fit_calibration(evidence: Evidence, truth: NDArray[np.bool_], prior: Doubles) -> Calibration:
    """Fit to held-out evidence: first what all tags share, then each tag's own departure, then the bends."""
    blend, votes, base = _compress(evidence.blend), evidence.votes, logit(prior)
    learnt = blend.any(axis=0)
    strength = evidence.strength[:, None] * learnt
    # A blend is in standard deviations of its tag, and what one of those does to the odds depends on the tag's rarity.
    inputs = np.stack([blend, blend * abs(base), votes, strength, strength * base], axis=2).reshape(1, -1, 5)
    cells = np.tile(base, len(truth))[None], truth.reshape(1, -1)
    start = np.array([2.0, 0, 0, 0, 0])
    [shared] = _logistic(inputs, *cells, start, np.full(5, SHARED_SPREAD))
    if shared[2] < 0:
        inputs[..., 2] = 0
        [shared] = _logistic(inputs, *cells, start, np.full(5, SHARED_SPREAD))
    on_blend, on_votes = (shared[0] + shared[1] * abs(base)).clip(LEAST_SLOPE), shared[2]

    inputs = np.stack([(on_blend * blend + on_votes * votes).T, strength.T], axis=2)
    usual = np.column_stack([np.ones(len(base)), shared[3] + shared[4] * base])
    factor, on_strength = _logistic(inputs, base[:, None], truth.T, usual, TAG_SPREADS).T
    factor = factor.clip(LEAST_SLOPE)
    straight = Calibration(prior, factor * on_blend, factor * on_votes, on_strength * learnt, np.ones(len(KNOTS) - 1))

    inputs = straight.segments(evidence).reshape(1, truth.size, -1)
    [slopes] = _logistic(inputs, *cells, straight.slopes, BEND_SPREAD * straight.slopes)
    return straight._replace(slopes=slopes.clip(LEAST_SLOPE))


def thresholds(probabilities: Doubles, prior: Doubles) -> Doubles:
    """Return the cuts with the highest expected F-measure: half of that measure (Lipton, Elkan and Narayanaswamy 2014).

    Calibrated probabilities stand in for the labels, which are too few for a rare tag. A tag that is less likely than
    not must also be likelier than usual, or one that cannot be learnt would go to every song.
    """
    hits = -np.sort(-probabilities, axis=0).cumsum(axis=0)
    measures = 2 * hits / (np.arange(1, len(hits) + 1)[:, None] + hits[-1])
    return np.maximum(measures.max(axis=0) / 2, np.minimum(1.1 * prior, 0.5))


def _logistic(inputs: Doubles, base: Doubles, truth: NDArray[np.bool_], means: Doubles, spreads: Doubles) -> Doubles:
    """Return the (problems, weights) of logistic regressions on (problems, cases, weights), under a normal prior."""
    weights, precisions = np.broadcast_to(means, inputs.shape[::2]), 1 / spreads**2
    for _ in range(25):
        fitted = _sigmoid(base + (inputs @ weights[..., None])[..., 0])
        gradient = ((fitted - truth)[:, None] @ inputs)[:, 0] + (weights - means) * precisions
        hessian = (inputs.mT * (fitted * (1 - fitted))[:, None]) @ inputs + np.diag(precisions)
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        # Newton's step overshoots where the loss is flat, so it is cut short.
        weights = weights - step / np.maximum(1, abs(step).max(axis=1, keepdims=True) / 2)
        if abs(step).max() < 0.01:
            break
    return weights


def _compress(blend: Doubles) -> Doubles:
    """A regression's output grows as the probability does, and so faster than the log odds."""
    return np.arcsinh(2 * blend) / 2


def _sigmoid(log_odds: Doubles) -> Doubles:
    return 1 / (1 + np.exp(-log_odds.clip(-30, 30)))
