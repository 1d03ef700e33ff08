"""The vote of training songs whose blends are like a song's own, which lets a rare tag borrow from related ones.

A regression on a dozen positives is noisy. The whole category's blend places a song far more surely, and the tag's
frequency around that place is a second opinion (Nadaraya-Watson regression).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from earmark._util.types import Doubles, Floats, Indices
from earmark.evaluation.metrics import Truth

SHARPNESS = 8  # a song at the mean squared distance has a weight of exp(-8)
PRIOR_SHARE = 0.1  # of the vote, which bounds how far it can speak against a tag
CACHED_SONGS = 64  # their weights fit in the processor's cache


class Neighbours(NamedTuple):
    """The voters of one category. There may be none."""

    blends: Floats  # (voters, tags), held out
    r_squared: Doubles  # (voters,)
    truth: Truth  # (voters, tags)

    def votes(self, blend: Doubles, r_squared: Doubles, *, groups: tuple[Indices, Indices] | None = None) -> Doubles:
        """Return the (songs, tags) log odds among the neighbours, less those among all voters.

        `groups` are the songs' and the voters', where a song must not hear from its own group.
        """
        positive, known = self.truth == 1, self.truth >= 0
        telling = positive.any(axis=0) & (self.truth == 0).any(axis=0) & (r_squared[:, None] > 0)
        if not telling.any():
            return np.zeros_like(blend)
        voters = self.blends.astype(np.float64)
        lengths = np.square(voters).sum(axis=1)
        # With weaker experts a song's blend is a shrunken copy of the full one, so it is compared with shrunken voters
        # through a wider kernel. With none, all voters count alike.
        songs = np.column_stack([2 * blend, -r_squared / (self.r_squared.mean() + 1e-20)])
        voters = np.vstack([voters.T, lengths]) * (SHARPNESS / (2 * lengths.mean() + 1e-20))
        # Tags that are known for the same voters share a denominator.
        patterns, pattern_of = np.unique(known, axis=1, return_inverse=True)
        ballots = np.hstack([positive, patterns], dtype=np.float64)
        sums = np.empty((len(songs), ballots.shape[1]))
        for first in range(0, len(songs), CACHED_SONGS):
            batch = slice(first, first + CACHED_SONGS)
            closeness = songs[batch] @ voters
            if groups:
                closeness[groups[0][batch, None] == groups[1]] = -1e30
            closeness -= closeness.max(axis=1, keepdims=True)
            sums[batch] = np.exp(closeness, out=closeness) @ ballots
        hits, totals = np.hsplit(sums, [positive.shape[1]])
        usual = (positive.sum(axis=0) + 0.5) / (known.sum(axis=0) + 1)
        shares = (hits + 1e-9 * usual) / (totals[:, pattern_of.ravel()] + 1e-9)
        return np.where(telling, logit((1 - PRIOR_SHARE) * shares + PRIOR_SHARE * usual) - logit(usual), 0)
