"""Coordinates in which a kernel is a dot product (Nystroem's method; Williams and Seeger 2001)."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from earmark._util.types import Doubles, Floats
from earmark.learning.kernels import JITTER

# From (songs, dimensions) and (landmarks, dimensions) to (songs, landmarks).
Kernel = Callable[[Floats, Floats], Doubles]
BATCH_SONGS = 2048


class Nystroem:
    """A kernel as seen from landmark songs, in time and memory that are linear in the number of songs.

    The dot product of two songs' coordinates is exactly the kernel if either is a landmark. So with every training
    song as a landmark, a linear model on the coordinates is the exact kernel machine.

    `linear` times the songs' own dot product is a part of the kernel to keep exactly, leaving only the rest to the
    landmarks. The rest must be a kernel too. Landmarks alone render little of that part if the kernel is narrow.
    """

    def __init__(self, kernel: Kernel, landmarks: Floats, *, linear: float = 0) -> None:
        self.kernel = kernel
        self.landmarks = landmarks
        self.linear = linear
        self.width = len(landmarks) + (landmarks.shape[1] if linear else 0)
        gram = self._basis(landmarks)[:, : len(landmarks)]
        self.root = cholesky(gram + JITTER * np.eye(len(landmarks)), lower=True)

    def coordinates(self, points: Floats) -> Floats:
        """Return (songs, width)."""
        coordinates, count = np.empty((len(points), self.width), dtype=np.float32), len(self.landmarks)
        for rows in _batches(len(points)):
            basis = self._basis(points[rows])
            coordinates[rows, :count] = solve_triangular(self.root, basis[:, :count].T, lower=True).T
            coordinates[rows, count:] = basis[:, count:]
        return coordinates

    def coefficients(self, weights: Floats) -> Doubles:
        """Turn the (width, outputs) weights of a linear model on the coordinates into what `evaluate` takes."""
        count = len(self.landmarks)
        return np.vstack([solve_triangular(self.root, weights[:count], lower=True, trans="T"), weights[count:]])

    def evaluate(self, points: Floats, coefficients: Doubles) -> Floats:
        """Return the (songs, outputs) of a model, given its `coefficients`."""
        outputs = np.empty((len(points), coefficients.shape[1]), dtype=np.float32)
        for rows in _batches(len(points)):
            outputs[rows] = self._basis(points[rows]) @ coefficients
        return outputs

    def _basis(self, points: Floats) -> Doubles:
        similarities = self.kernel(points, self.landmarks)
        if not self.linear:
            return similarities
        own = points.astype(np.float64)
        return np.hstack([similarities - self.linear * (own @ self.landmarks.T), np.sqrt(self.linear) * own])


def _batches(songs: int) -> Iterator[slice]:
    return (slice(first, first + BATCH_SONGS) for first in range(0, songs, BATCH_SONGS))
