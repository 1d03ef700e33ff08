"""How like a task's training songs a song is under one feature, by three measures that rise with the likeness.

Two compare it with the nearest training song: the cosine, and minus the distance. The third is its propensity to be
labelled, which is low in a part of the library where many artists have no label, as in a genre that was never taught.
"""

import numpy as np

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.learning.fusion.ridge import Ridge
from earmark.learning.kernels import CACHED_SONGS, JITTER, similarity

MEASURES = 3
PROPENSITY_LANDMARKS = 200
PROPENSITY_GROUPS = 5000
LEAST_GROUPS = 10  # labelled, and unlabelled; with fewer the propensity is not used
PENALTY = 2


def nearest(points: Floats, others: Floats, groups: tuple[Indices, Indices] | None = None) -> Floats:
    """Return the first two measures, as (songs, 2). Given the `groups` of both, a song's own group is left out."""
    closeness = np.full((len(points), 2), np.nan, dtype=np.float32)
    lengths, other_lengths = (np.linalg.norm(each, axis=1) + np.float32(1e-9) for each in (points, others))
    for first in range(0, len(points) if len(others) else 0, CACHED_SONGS):
        batch = slice(first, first + CACHED_SONGS)
        products = points[batch] @ others.T
        if groups:
            products[groups[0][batch, None] == groups[1]] = -np.inf
        closeness[batch, 0] = (products / other_lengths).max(axis=1) / lengths[batch]
        squares = lengths[batch] ** 2 - 2 * (products - other_lengths**2 / 2).max(axis=1)
        closeness[batch, 1] = -np.sqrt(squares.clip(0))
    return np.where(np.isfinite(closeness), closeness, np.nan)


def representatives(labelled: Mask, library: Mask, groups: Indices, seed: int) -> Indices:
    """Return a song of each group in the library, a labelled one if it has any, in random order.

    Each group counts once, so that a new album does not pass for a new genre. There are none if too few groups are
    labelled, or too few are not.
    """
    rng = np.random.default_rng(seed)
    songs = rng.permutation(np.flatnonzero(library))
    songs = songs[np.argsort(~labelled[songs], kind="stable")]
    songs = rng.permutation(songs[np.unique(groups[songs], return_index=True)[1]])
    sides = songs[labelled[songs]], songs[~labelled[songs]]
    if min(map(len, sides)) < LEAST_GROUPS:
        return songs[:0]
    return songs[np.isin(songs, np.concatenate([side[: PROPENSITY_GROUPS // 2] for side in sides]))]


def fit_propensity(
    points: Floats, labelled: Mask, groups: Indices, songs: Indices, held_out: Mask, landmarks: Floats
) -> tuple[Doubles, Floats]:
    """Regress being labelled on the similarities of `songs` to the `landmarks`, relative to its mean.

    Return the landmarks' coefficients followed by the intercept, and what the `held_out` songs would score if their
    group had no label. That is how it is for the library's songs that are to be tagged, which lower their own score.
    """
    share, kernel = labelled[songs].mean(), similarity(points[songs], landmarks).astype(np.float32)
    targets = (labelled[songs] / share).astype(np.float32)
    ridge = Ridge(kernel, targets[:, None], similarity(landmarks, landmarks) + JITTER * np.eye(len(landmarks)))
    penalty = max(PENALTY, 0.3 / min(share, 1 - share))
    weights = ridge.weights(np.array([penalty]))[:, 0]

    own = similarity(points[held_out], landmarks) - ridge.centre
    order = np.argsort(groups[songs])
    partner = order[np.searchsorted(groups[songs], groups[held_out], sorter=order).clip(max=len(songs) - 1)]
    leverage = ((own @ ridge.axes) * ((kernel[partner] - ridge.centre) @ ridge.axes)) @ (1 / (ridge.spectrum + penalty))
    scores = own @ weights - leverage * targets[partner] * (groups[songs[partner]] == groups[held_out])
    return np.append(weights, -ridge.centre @ weights), scores.astype(np.float32)
