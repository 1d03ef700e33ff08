"""The decision DAG of Platt, Cristianini and Shawe-Taylor (2000): an SVM for each pair of classes."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats, Indices, Mask
from earmark.learning.svm.margins import Machines
from earmark.learning.svm.nystroem import Nystroem

# Pairs are trained together among this many classes and as many others, on those classes' songs alone.
TILE_CLASSES = 10
BATCH_SONGS = 1024


class Dag:
    """The pairwise SVMs of one class category."""

    def __init__(self, space: Nystroem, train: Callable[[NDArray[np.int8]], Machines], members: Mask) -> None:
        """Train on the (songs, classes) `members`. `train` takes the signs of the songs for a set of SVMs."""
        self.space = space
        self.classes = np.flatnonzero(members.any(axis=0))
        count = len(self.classes)
        signs = members[:, self.classes].astype(np.int8)
        # The SVM in column `column[first, last]` is positive for `first`, which is the lower of the two.
        firsts, lasts = np.triu_indices(count, 1)
        self.column = np.zeros((count, count), dtype=np.intp)
        self.column[firsts, lasts] = np.arange(len(firsts))
        self.coefficients = np.empty((space.width, len(firsts)))
        self.biases = np.empty(len(firsts), dtype=np.float32)
        for low, high in combinations_with_replacement(range(-(-count // TILE_CLASSES)), 2):
            tile = (firsts // TILE_CLASSES == low) & (lasts // TILE_CLASSES == high)
            if tile.any():
                weights, self.biases[tile] = train(signs[:, firsts[tile]] - signs[:, lasts[tile]])
                self.coefficients[:, tile] = space.coefficients(weights)

    def winners(self, points: Floats) -> Indices:
        """Return each song's class. Each node sets the first remaining class against the last, and drops the loser."""
        winners = np.empty(len(points), dtype=np.intp)
        for start in range(0, len(points), BATCH_SONGS):
            outputs = self.space.evaluate(points[start : start + BATCH_SONGS], self.coefficients) + self.biases
            songs = np.arange(len(outputs))
            first, last = np.zeros_like(songs), np.full_like(songs, len(self.classes) - 1)
            for _ in range(len(self.classes) - 1):
                first_wins = outputs[songs, self.column[first, last]] >= 0
                first, last = first + ~first_wins, last - first_wins
            winners[start + songs] = self.classes[first]
        return winners
