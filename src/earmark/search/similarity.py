"""How alike two songs sound, as the dot product of short vectors.

The vectors are kernel principal components of the audio features, centred on the library. Each is then drawn
toward its nearest neighbours, which evens out what is peculiar to one recording, and scaled to length 1.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from earmark._util.types import Floats
from earmark.learning.kernels import similarity

# Each feature's share of the squared distance.
WEIGHTS = {"musicnn": 6, "musicnn_mtt": 1} | dict.fromkeys(
    ("mfcc", "rhythm", "tonality", "contrast", "dynamics", "modulation"), 1
)
LANDMARKS, COMPONENTS = 600, 128
CLIP = 3  # standard deviations
NEIGHBOURS = 0.04  # as a share of the landmarks
BATCH_SONGS = 2048


class SimilaritySpace(NamedTuple):
    """From features to vectors. It is fitted on the library, and places other songs too."""

    names: np.ndarray  # of the features
    widths: np.ndarray
    centre: Floats  # (dimensions,)
    gain: Floats  # (dimensions,): 1 / standard deviation, or 0 for a constant
    weight: Floats  # (dimensions,)
    landmarks: Floats  # (landmarks, dimensions), scaled
    mean_similarity: Floats  # (landmarks,)
    projection: Floats  # (landmarks, components)
    neighbours: Floats  # (landmarks, components): the landmarks' own unit components

    def place(self, blocks: Mapping[str, Floats], songs: int) -> Floats:
        """Return (songs, components), with NaN for a song that has none of the features."""
        vectors = np.empty((songs, self.projection.shape[1]), dtype=np.float32)
        for first in range(0, songs, BATCH_SONGS):
            values = self._values(blocks, np.arange(first, min(songs, first + BATCH_SONGS)))
            batch = self._components(self._scaled(values))
            if count := round(NEIGHBOURS * len(self.neighbours)):
                cosines = batch @ self.neighbours.T
                nearest = cosines >= np.partition(cosines, -count)[:, -count, None]
                batch = _unit(batch + _unit(nearest.astype(np.float32) @ self.neighbours))
            vectors[first : first + BATCH_SONGS] = np.where(np.isnan(values).all(axis=1, keepdims=True), np.nan, batch)
        return vectors

    def _components(self, points: Floats) -> Floats:
        return _unit((similarity(points, self.landmarks).astype(np.float32) - self.mean_similarity) @ self.projection)

    def _values(self, blocks: Mapping[str, Floats], rows: np.ndarray) -> Floats:
        parts = (
            blocks[name][rows] if name in blocks else np.full((len(rows), width), np.nan, dtype=np.float32)
            for name, width in zip(self.names.tolist(), self.widths, strict=True)
        )
        return np.hstack([np.empty((len(rows), 0), dtype=np.float32), *parts])

    def _scaled(self, values: Floats) -> Floats:
        return np.nan_to_num((values - self.centre) * self.gain).clip(-CLIP, CLIP) * self.weight


def fit_space(blocks: Mapping[str, Floats], songs: int) -> SimilaritySpace:
    """Fit to a sample of the songs. A song that lacks a feature has a row of NaN in its block."""
    present = {name: ~np.isnan(blocks[name][:, 0]) for name in WEIGHTS if name in blocks}
    with_audio = np.flatnonzero(np.any([np.zeros(songs, dtype=bool), *present.values()], axis=0))
    rows = np.sort(np.random.default_rng(0).permutation(with_audio)[:LANDMARKS])
    names = [name for name in present if present[name][rows].any()]
    widths, none = np.array([blocks[name].shape[1] for name in names], dtype=int), np.zeros(0, np.float32)
    matrix, column = none.reshape(0, 0), none.reshape(0, 1)
    space = SimilaritySpace(np.array(names, dtype=str), widths, none, none, none, matrix, none, column, column)
    if not names:
        return space
    values = space._values(blocks, rows)
    spread, shares = np.nanstd(values, axis=0), np.array([WEIGHTS[name] for name in names])
    space = space._replace(
        centre=np.nanmean(values, axis=0),
        gain=np.reciprocal(np.where(spread > 1e-6, spread, np.float32(np.inf))),
        # Two songs are then about 1 apart.
        weight=np.repeat(np.sqrt(shares / shares.sum() / widths / 2), widths).astype(np.float32),
    )
    landmarks = space._scaled(values)
    kernel = similarity(landmarks, landmarks)
    means = kernel.mean(axis=0)
    variances, components = np.linalg.eigh(kernel - means - means[:, None] + means.mean())
    variances, components = variances[::-1][:COMPONENTS].clip(0), components[:, ::-1][:, :COMPONENTS]
    gains = (variances > 1e-4) / np.sqrt(variances + 1e-9)
    projection = (components * gains).astype(np.float32)
    space = space._replace(landmarks=landmarks, mean_similarity=means.astype(np.float32), projection=projection)
    return space._replace(neighbours=space._components(landmarks))


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-9))
