"""What the evaluation is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.corpus.songs import Labels, Skipped, Song


@dataclass(frozen=True)
class SystemResult:
    name: str
    coverage: float  # share of the songs for which it had data
    # Out-of-fold scores in [0, 1] and decisions, both (songs, tags). Loaded on each call, so that memory holds one
    # system at a time. Cells whose label is unknown are to be ignored.
    load: Callable[[], tuple[Floats, NDArray[np.bool_]]]
    # For boosted systems: per tag, the dimensions with the most weight, and their shares of it.
    leans_on: list[list[tuple[str, float]]] | None = None


@dataclass(frozen=True)
class Experiment:
    """The labelled songs of a run. Every array has a row per song."""

    songs: list[Song]
    labels: Labels
    folds: NDArray[np.intp]  # 0, 1, ...
    excerpt_starts: Floats  # seconds; NaN for a song without usable audio
    systems: list[SystemResult]  # in the order in which to show them
    skipped: list[Skipped] = field(default_factory=list)
    duplicates: list[list[str]] = field(default_factory=list)  # ids of songs that are one recording
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # plain values, with the seed and the excerpt
    versions: dict[str, str] = field(default_factory=dict)
