"""Many binary SVMs on the same songs, trained together by dual coordinate descent (Hsieh et al. 2008).

The problem is LIBSVM's: hinge loss and a free bias. The bias is the multiplier of the dual's equality constraint,
found by the augmented Lagrangian method. Songs are visited in blocks, so that nearly all the work is two matrix
products per block, shared by all the SVMs.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats

BLOCK_SONGS = 64
# The weight of the penalty on the equality constraint, relative to the songs' variance.
PENALTY = 0.1
# The root mean square change that an epoch makes to the songs' own outputs, where the margin is 1.
TOLERANCE = 0.003
MAX_EPOCHS = 100


class Machines(NamedTuple):
    """Linear SVMs on the same coordinates."""

    weights: Floats  # (dimensions, machines)
    biases: Floats  # (machines,)


def train(coordinates: Floats, signs: NDArray[np.int8], *, cost: float, balanced: bool, seed: int) -> Machines:
    """Train an SVM for each column of (songs, machines) `signs`, which are 1, -1, or 0 for a song that takes no part.

    `coordinates` are the songs under a kernel whose diagonal is 1. What a low-rank form leaves out of that diagonal
    is put back, as a dimension that each training song has to itself. With `balanced`, each class bears half of the
    total cost. A column that lacks a class gives zeros.
    """
    positives, negatives = (signs > 0).sum(axis=0), (signs < 0).sum(axis=0)
    costs = np.where((positives > 0) & (negatives > 0), cost, 0) * np.ones((2, 1))
    if balanced:
        costs *= (positives + negatives) / np.maximum(2 * np.stack([negatives, positives]), 1)
    lowest, highest = (-costs[0]).astype(np.float32), costs[1].astype(np.float32)
    weights = np.zeros((coordinates.shape[1], signs.shape[1]), dtype=np.float32)
    biases, sums = np.zeros((2, signs.shape[1]), dtype=np.float32)
    random = np.random.default_rng(seed)
    songs = random.permutation(np.flatnonzero(signs.any(axis=1)))
    if not costs.any():
        return Machines(weights, biases)

    # A free bias makes the solution the same about any origin, and descent is much faster about the songs' centre.
    centre = coordinates[songs[:4096]].mean(axis=0)
    penalty = np.float32(PENALTY * max(1 - centre @ centre, 1e-3))
    blocks = []
    for rows in np.array_split(songs, -(-len(songs) // BLOCK_SONGS)):
        points = coordinates[rows]
        own = np.maximum(1 - np.square(points).sum(axis=1), 0)
        points -= centre
        gram = points @ points.T + np.diag(own) + penalty
        block_signs = np.ascontiguousarray(signs[rows])
        blocks.append((points, gram, own, block_signs, np.zeros(block_signs.shape, dtype=np.float32)))

    for _ in range(MAX_EPOCHS):
        moved = np.zeros(signs.shape[1], dtype=np.float32)
        for index in random.permutation(len(blocks)):
            points, gram, own, block_signs, duals = blocks[index]
            outputs = points @ weights + own[:, None] * duals + (biases + penalty * sums)
            steps = _descend(gram, outputs, duals, block_signs, lowest, highest)
            weights += points.T @ steps
            sums += steps.sum(axis=0)
            moved += np.square(gram.diagonal()) @ np.square(steps)
        biases += penalty * sums
        if (moved / np.maximum(positives + negatives, 1) + np.square(penalty * sums)).max() < TOLERANCE**2:
            break
    return Machines(weights, biases - centre @ weights)


@numba.njit(cache=True, error_model="numpy")
def _descend(
    gram: Floats, outputs: Floats, duals: Floats, signs: NDArray[np.int8], lowest: Floats, highest: Floats
) -> Floats:
    """Give each song of a block in turn its best signed dual in every machine, and return the steps taken."""
    songs, machines = outputs.shape
    steps = np.empty_like(outputs)
    zero = np.float32(0)
    for song in range(songs):
        for machine in range(machines):
            sign, old = signs[song, machine], duals[song, machine]
            best = old + (np.float32(sign) - outputs[song, machine]) / gram[song, song]
            new = min(max(best, lowest[machine] if sign < 0 else zero), highest[machine] if sign > 0 else zero)
            duals[song, machine], steps[song, machine] = new, new - old
        for later in range(song + 1, songs):
            similarity = gram[song, later]
            for machine in range(machines):
                outputs[later, machine] += similarity * steps[song, machine]
    return steps
