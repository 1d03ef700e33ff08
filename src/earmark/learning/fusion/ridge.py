"""Ridge regression of many tags at once, with the prediction for each group of songs as if it had been left out."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from earmark._util.types import Doubles, Floats, Indices

BATCH_SONGS = 4096


class Ridge:
    """One eigendecomposition serves every tag and every penalty. The intercept is not penalised.

    `coordinates` is (songs, dimensions) and `targets` is (songs, tags). Predictions are departures from the mean target
    of the songs that were learnt from. The penalty is on `w @ metric @ w`: with similarities to landmarks as the
    coordinates, and the landmarks' own as the metric, this is kernel ridge regression by Nystroem's method.
    """

    def __init__(self, coordinates: Floats, targets: Floats, metric: Doubles) -> None:
        self.coordinates, self.targets = coordinates, targets - targets.mean(axis=0, dtype=np.float64)
        self.centre = coordinates.mean(axis=0, dtype=np.float64)
        gram, moments = np.zeros((len(self.centre),) * 2), np.zeros((len(self.centre), targets.shape[1]))
        for first in range(0, len(coordinates), BATCH_SONGS):
            batch = coordinates[first : first + BATCH_SONGS] - self.centre
            gram += batch.T @ batch
            moments += batch.T @ self.targets[first : first + BATCH_SONGS]
        self.spectrum, self.axes = eigh(gram, metric, driver="gvd")
        self.moments = self.axes.T @ moments

    def weights(self, penalties: Doubles) -> Doubles:
        """Return (dimensions, tags) weights on the coordinates less `centre`, given each tag's penalty."""
        return self.axes @ (self.moments / (self.spectrum[:, None] + penalties))

    def predict(self, coordinates: Floats, penalties: Doubles) -> Floats:
        """Return (penalties, songs, tags) for new songs."""
        rotated = (coordinates - self.centre) @ self.axes
        return (rotated @ (self.moments / (self.spectrum + penalties[:, None])[..., None])).astype(np.float32)

    def held_out(self, rows: Indices, groups: Indices, penalties: Doubles) -> Floats:
        """Return (penalties, rows, tags), exactly as if refitted without each row's group.

        `rows` must hold whole groups, and none of them may be all the songs.
        """
        songs = len(self.targets)
        predictions = np.empty((len(penalties), len(rows), self.targets.shape[1]))
        # The intercept is one more axis, which no penalty shrinks.
        rotated = np.column_stack([(self.coordinates[rows] - self.centre) @ self.axes, np.ones(len(rows))])
        gains = np.column_stack([1 / (self.spectrum + penalties[:, None]), np.full(len(penalties), 1 / songs)])
        for prediction, gain in zip(predictions, gains, strict=True):
            prediction[:] = rotated[:, :-1] @ (self.moments * gain[:-1, None])
        for members in _by_size(groups[rows]):
            points, targets = rotated[members], self.targets[rows[members]]
            mean_of_others = -targets.sum(axis=1, keepdims=True) / (songs - members.shape[1])
            for prediction, gain in zip(predictions, gains, strict=True):
                errors = _inflate(points, gain, targets - prediction[members])
                prediction[members] = targets - errors - mean_of_others
        return predictions.astype(np.float32)


def _by_size(groups: Indices) -> Iterator[Indices]:
    """Yield (groups, size) arrays of positions, each small enough to stay in the processor's cache."""
    _, index, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(index, kind="stable")
    for size in np.unique(sizes):
        members = order[sizes[index[order]] == size].reshape(-1, size)
        yield from np.array_split(members, min(len(members), members.size // 128 + 1))


def _inflate(points: Doubles, gains: Doubles, residuals: Doubles) -> NDArray[np.floating]:
    """Turn each group's residuals into its held-out errors: solve `(I - H) errors = residuals`.

    `H` is the group's block of the hat matrix. A group larger than the dimensions goes by Woodbury's identity.
    """
    _, size, dimensions = points.shape
    weighted = (points * gains).mT
    if size == 1:
        return residuals / (1 - points @ weighted)
    if size <= dimensions:
        return np.linalg.solve(np.eye(size) - points @ weighted, residuals)
    return residuals + points @ np.linalg.solve(np.eye(dimensions) - weighted @ points, weighted @ residuals)
