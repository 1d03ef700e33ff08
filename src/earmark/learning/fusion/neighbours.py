"""The vote of training songs whose blends are like a song's own, which lets a rare tag borrow from related ones.

A regression on a dozen positives is noisy. The whole category's blend places a song far more surely, and the tag's
frequency around that place is a second opinion (Nadaraya-Watson regression).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from earmark._util.types import Doubles, Floats, Indices, Mask

SHARPNESS = 8  # a song at the mean squared distance has a weight of exp(-8)
PRIOR_SHARE = 0.1  # of the vote, which bounds how far it can speak against a tag


class Neighbours(NamedTuple):
    blends: Floats  # (voters, tags), held out
    r_squared: Doubles  # (voters,)
    truth: Mask  # (voters, tags)

    def votes(self, blend: Doubles, r_squared: Doubles, *, groups: tuple[Indices, Indices] | None = None) -> Doubles:
        """Return the (songs, tags) log odds among the neighbours, less those among all voters.

        `groups` are the songs' and the voters', where a song must not hear from its own group.
        """
        voters = self.blends.astype(np.float64)
        lengths = np.square(voters).sum(axis=1)
        # With weaker experts a song's blend is a shrunken copy of the full one, so it is compared with shrunken voters
        # through a wider kernel. With none, all voters count alike.
        shrinkage = r_squared / (self.r_squared.mean() + 1e-20)
        closeness = (2 * blend @ voters.T - shrinkage[:, None] * lengths) * (SHARPNESS / (2 * lengths.mean() + 1e-20))
        if groups:
            closeness[groups[0][:, None] == groups[1]] = -1e30
        weights = np.exp(closeness - closeness.max(axis=1, keepdims=True))
        usual = (self.truth.sum(axis=0) + 0.5) / (len(self.truth) + 1)
        shares = (1 - PRIOR_SHARE) * (weights @ self.truth) / weights.sum(axis=1, keepdims=True) + PRIOR_SHARE * usual
        telling = self.truth.any(axis=0) & ~self.truth.all(axis=0) & (r_squared[:, None] > 0)
        return np.where(telling, logit(shares) - logit(usual), 0)
