"""Novelty detection: a category gives no tag to a song that is unlike those it was taught.

A song's familiarity is its closeness to the training songs, under the experts that the category relies on, plus
its best tag's margin over the threshold. Each is in standard deviations over held-out songs. A tag with few
examples may get a lower cutoff, as all its songs are less familiar than those of a well-taught one.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from earmark._util.types import Doubles, Floats, Mask
from earmark.learning.fusion.closeness import MEASURES

# For each measure of closeness: its weight, and the least standard deviation that it is taken to have.
CLOSENESS_WEIGHTS = np.array([1 / 3, 1 / 6, 1])
LEAST_SPREADS = np.array([0.01, 0.01, 0.1])
MARGIN_WEIGHT = 0.5
TAG_TOLERANCE = 0.5  # a tag's cutoff is lowered by as much as its songs fall further below the usual than this
# Two songs are about 1 apart. One this near a training song is familiar, however much nearer most others are.
NEAR = 0.25
LEAST_SONGS = 5  # held out and rightly tagged; with fewer, no song is declined


class Novelty(NamedTuple):
    """For one category."""

    centre: Doubles  # (experts, measures)
    gain: Doubles  # (experts, measures)
    margin_gain: Doubles  # ()
    cutoffs: Doubles  # (tags,)

    @classmethod
    def never(cls, experts: int, tags: int) -> "Novelty":
        """Return a detector that declines no song."""
        return cls(np.zeros((experts, MEASURES)), np.zeros((experts, MEASURES)), np.array(0.0), np.full(tags, -np.inf))

    def likeness(self, closeness: Floats, weights: Doubles) -> Doubles:
        """Return (songs,), from (experts, songs, measures) closeness and (songs, experts) weights."""
        scores = np.nan_to_num((closeness - self.centre[:, None]) * self.gain[:, None]) @ CLOSENESS_WEIGHTS
        return np.asarray((scores.T * weights).sum(axis=1) / (weights.sum(axis=1) + 1e-20))

    def declines(self, closeness: Floats, weights: Doubles, margins: Doubles) -> Mask:
        """Return the (songs, tags) that are too unfamiliar to tag."""
        familiarity = self.likeness(closeness, weights) + self.margin_gain * margins
        near = (np.nan_to_num(NEAR + closeness[..., 1]).T * weights).sum(axis=1) > 0
        return np.asarray((familiarity[:, None] < self.cutoffs) & ~near[:, None])


def best_margins(probabilities: Doubles, thresholds: Floats) -> Doubles:
    """Return how far each song's best tag is over its threshold, in log odds. Rare tags have low thresholds."""
    return np.asarray((logit(probabilities.clip(1e-9, 1 - 1e-9)) - logit(thresholds.clip(1e-6, 1 - 1e-6))).max(axis=1))


def fit_novelty(
    closeness: Floats, weights: Doubles, margins: Doubles, positive: Mask, chosen: Mask, share: float
) -> Novelty:
    """Set the cutoffs to decline `share` of the held-out songs with a right tag. The masks are (songs, tags)."""
    right = positive & chosen
    if not share or right.any(axis=1).sum() < LEAST_SONGS:
        return Novelty.never(len(closeness), right.shape[1])
    counts = (~np.isnan(closeness)).sum(axis=1).clip(1)
    centre = np.nansum(closeness, axis=1, dtype=np.float64) / counts
    spread = np.sqrt(np.nansum(np.square(closeness - centre[:, None]), axis=1) / counts)
    margin_gain = np.array(MARGIN_WEIGHT / max(margins.std(), 1))
    novelty = Novelty(centre, (spread > 0) / np.maximum(spread, LEAST_SPREADS), margin_gain, np.zeros(0))
    likeness = novelty.likeness(closeness, weights)
    offsets = (likeness - likeness[positive.any(axis=1)].mean()) @ positive / (positive.sum(axis=0) + 1)
    offsets = (offsets + TAG_TOLERANCE).clip(max=0)
    relative = np.where(right, (likeness + margin_gain * margins)[:, None] - offsets, -np.inf).max(axis=1)
    # Under Weibull's rule a new song falls below the quantile with just that probability, in a small sample too.
    cutoff = np.quantile(relative[right.any(axis=1)], share, method="weibull")
    return novelty._replace(cutoffs=offsets + cutoff - 1e-4)
