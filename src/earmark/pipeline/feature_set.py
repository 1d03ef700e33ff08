"""A corpus's features, as matrices."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from earmark._util import arrays
from earmark._util.arrays import Block
from earmark._util.digests import digest
from earmark._util.types import Indices, Mask
from earmark.cache import Cache
from earmark.errors import Missing, UserError
from earmark.features.registry import Feature
from earmark.labels.corpus import Corpus
from earmark.learning.base import has_data
from earmark.pipeline.values import SongValues, StepValues, values_name


class FeatureSet:
    """Features and the user's tables, both by name. Songs are given by their row in `corpus.songs`.

    `values` is what extraction gave: by source, then by `values_name`.
    `unavailable` says why a feature that was asked for is not among `features`.
    """

    def __init__(
        self,
        corpus: Corpus,
        features: Mapping[str, Feature],
        values: Mapping[str, Mapping[str, SongValues]],
        unavailable: Mapping[str, Missing],
        cache: Cache,
        seed: int,
    ) -> None:
        self.corpus = corpus
        self.tables = corpus.tables
        self.unavailable = unavailable
        self.cache = cache
        self.seed = seed
        self.everyone = np.arange(len(corpus.songs))
        self.rows = {
            source: [rows.get(values_name(song, source), SongValues()) for song in corpus.songs]
            for source, rows in values.items()
            if rows
        }
        self.features = {name: feature for name, feature in features.items() if feature.source in self.rows}

    def with_seed(self, seed: int) -> "FeatureSet":
        """Return the same values, with another seed for the fitted steps."""
        other = copy.copy(self)
        other.seed = seed
        return other

    def values(self, name: str, rows: Indices) -> StepValues:
        """Return what a feature's per-song step gave for some songs."""
        feature = self.features[name]
        return StepValues(feature.step, self.rows[feature.source]).take(rows)

    def has_data(self, name: str, *, titles: bool = False) -> Mask:
        """Return which songs have a feature. A title that stands in for lyrics counts only if `titles`."""
        if name in self.tables:
            return has_data(self.tables[name].matrix)
        if name not in self.features:
            return np.zeros(len(self.everyone), dtype=bool)
        is_title = np.array([row.is_title and not titles for row in self.rows[self.features[name].source]])
        return self.values(name, self.everyone).present() & ~is_title

    def key(self, name: str, rows: Indices, seen: Indices) -> str:
        """Return a digest of all that `block` depends on."""
        if name in self.tables:
            block = self.block(name, rows)
            return digest(block.matrix.data.cast("B"), block.columns)
        feature, values = self.features[name], self.values(name, rows).digest()
        if not feature.is_fitted:
            return digest(values, feature.columns)
        return digest(values, feature.key, feature.fit_options.model_dump(mode="json"), self.seed, seen.tobytes())

    def block(self, name: str, rows: Indices, seen: Indices | None = None) -> Block:
        """Return a feature for the songs in `rows`. A fitted step learns from the indices `seen` in them, or all."""
        if name in self.tables:
            return Block(self.tables[name].matrix[rows], self.tables[name].columns, {})
        feature, values = self.features[name], self.values(name, rows)
        if not feature.is_fitted:
            return Block(values.matrix(len(feature.columns)), feature.columns, {})
        train = np.arange(len(rows)) if seen is None else seen
        with threadpool_limits(1):  # as in a job of the workflow, so that every front gives the same numbers
            key = self.key(name, rows, train)
            fit = self.cache.remember(key, f"fit {name}", lambda: self._fit(feature, values, train))
        columns, stored = arrays.unpack(fit)
        state = {entry.removeprefix("state/"): stored[entry] for entry in stored if entry.startswith("state/")}
        return Block(stored["matrix"], columns, state)

    def _fit(self, feature: Feature, values: StepValues, train: Indices) -> bytes:
        step: Any = feature.new_step(self.seed)
        seen = values.take(train[values.present()[train]])
        try:
            if not seen:
                raise Missing("no training song has it")
            step.fit(seen)
        except Missing:
            return arrays.pack(["unfitted"], {"matrix": np.full((len(values), 1), np.nan, dtype=np.float32)})
        columns = [str(column) for column in step.get_feature_names_out()]
        state = {f"state/{entry}": array for entry, array in step.arrays().items()} if feature.is_savable else {}
        return arrays.pack(columns, {"matrix": values.matrix(len(columns), step.transform), **state})

    def require(self, name: str) -> None:
        """Raise `UserError` unless some song has a feature."""
        if not self.has_data(name, titles=True).any():
            why = self.unavailable.get(name) or f"no song has data for it{self.example(name)}"
            raise UserError(f"{name} cannot be extracted: {why}")

    def example(self, name: str) -> str:
        """Return a clause on why one song lacks a feature, or nothing if none has a reason."""
        if name not in self.features:
            return ""
        problems = {song: row.problem for song, row in enumerate(self.rows[self.features[name].source]) if row.problem}
        reasons = problems | self.values(name, self.everyone).reasons()
        return next((f" ({self.corpus.songs[song].id}: {reason})" for song, reason in reasons.items()), "")
