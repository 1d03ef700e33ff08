"""The corpus with its features, as the jobs after extraction see it."""

from dataclasses import fields
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util import arrays
from earmark._util.digests import digest
from earmark._util.types import Floats
from earmark.corpus.songs import Corpus, Labels, Skipped, Song, Tag
from earmark.errors import Missing
from earmark.experiment.folds import Indices
from earmark.features import registry
from earmark.features.base import Arrays
from earmark.features.registry import Feature
from earmark.learning.fusion.experts import has_data
from earmark.pipeline.jobs import Job
from earmark.pipeline.values import SourceValues, StepValues

BATCH_SONGS = 4096


class Block(NamedTuple):
    """A feature's (songs, columns) matrix. `state` is that of its fitted step, if that can be saved."""

    matrix: Floats
    columns: list[str]
    state: Arrays


def pack_corpus(corpus: Corpus) -> bytes:
    header = {
        "songs": list(map(attrgetter(*(field.name for field in fields(Song))), corpus.songs)),
        "tags": corpus.labels.tags,
        "classes": corpus.labels.classes,
        "skipped": corpus.skipped,
        "notes": corpus.notes,
    }
    return arrays.pack(header, {"truth": corpus.labels.truth})


def unpack_corpus(file: str) -> Corpus:
    header, stored = arrays.unpack(file)
    labels = Labels([Tag(*tag) for tag in header["tags"]], stored["truth"], tuple(header["classes"]))
    skipped = [Skipped(*row) for row in header["skipped"]]
    return Corpus([Song(*song) for song in header["songs"]], labels, skipped, header["notes"])


class Dataset:
    """Rows are places in `corpus.songs`. Features and a user's tables are both addressed by name."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._order = job.order["dataset"]
        self.corpus = unpack_corpus(self._order["corpus"])
        self.everyone = np.arange(len(self.corpus.songs))
        self.features = {spec["name"]: registry.from_json(spec) for spec in self._order["features"]}
        self.tables: dict[str, str] = self._order["tables"]

    @cached_property
    def sources(self) -> dict[str, SourceValues]:
        ids = [song.id for song in self.corpus.songs]
        return {source: SourceValues(shards, ids) for source, shards in self._order["shards"].items()}

    def values(self, feature: Feature, rows: Indices) -> StepValues:
        return self.sources[feature.source].step(feature.step, rows)

    def has_data(self, name: str, *, titles: bool = False) -> NDArray[np.bool_]:
        """Return which songs have a feature. A title that stands in for lyrics counts only if `titles`."""
        if name in self.tables:
            return has_data(self.block(name, self.everyone).matrix)
        feature = self.features[name]
        is_title = np.array([row.is_title and not titles for row in self.sources[feature.source].rows])
        return self.values(feature, self.everyone).present() & ~is_title

    def key(self, name: str, rows: Indices, train: Indices) -> str:
        """Return a digest of all that `block` depends on."""
        if name in self.tables:
            block = self.block(name, rows)
            return digest(block.matrix.tobytes(), block.columns)
        feature = self.features[name]
        values = self.values(feature, rows).digest()
        if not feature.is_fitted:
            return digest(values, feature.columns)
        fit = feature.fingerprint, feature.fit_options.model_dump(mode="json"), self._job.order["seed"]
        return digest(values, fit, train.tobytes())

    def block(self, name: str, rows: Indices, train: Indices | None = None) -> Block:
        """Return a feature for the songs in `rows`. A fitted step sees only the places `train` within them."""
        if name in self.tables:
            columns, stored = arrays.unpack(self.tables[name])
            return Block(stored["matrix"][rows], columns, {})
        feature = self.features[name]
        values = self.values(feature, rows)
        if not feature.is_fitted:
            return Block(_matrix(values, len(feature.columns), np.stack), feature.columns, {})
        assert train is not None
        key = self.key(name, rows, train)
        columns, stored = arrays.unpack(
            self._job.remember(key, f"fit {name}", lambda: self._fit(feature, values, train))
        )
        state = {entry.removeprefix("state/"): stored[entry] for entry in stored if entry.startswith("state/")}
        return Block(stored["matrix"], columns, state)

    def _fit(self, feature: Feature, values: StepValues, train: Indices) -> bytes:
        step: Any = feature.new_step(self._job.order["seed"])
        seen = values.take(train[values.present()[train]])
        try:
            if not seen:
                raise Missing("no training song has it")
            step.fit(seen)
        except Missing:
            return arrays.pack(["unfitted"], {"matrix": np.full((len(values), 1), np.nan, dtype=np.float32)})
        columns = [str(column) for column in step.get_feature_names_out()]
        state = {f"state/{entry}": array for entry, array in step.arrays().items()} if feature.is_savable else {}
        return arrays.pack(columns, {"matrix": _matrix(values, len(columns), step.transform), **state})


def _matrix(values: StepValues, width: int, transform: Any) -> Floats:
    matrix = np.full((len(values), width), np.nan, dtype=np.float32)
    present = np.flatnonzero(values.present())
    for first in range(0, len(present), BATCH_SONGS):
        batch = present[first : first + BATCH_SONGS]
        matrix[batch] = transform(list(values.take(batch)))
    return matrix
