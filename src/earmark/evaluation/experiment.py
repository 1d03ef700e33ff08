"""What the evaluation is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.songs import Skipped, Song
from earmark.corpus.tags import Labels
from earmark.labels.predictions import Predictions

Load = Callable[[], Predictions]
FEWEST_FOLDS_FOR_T_TEST = 5


@dataclass(frozen=True)
class SystemResult:
    """What one system made of the scored songs."""

    name: str
    coverage: float  # share of the songs for which it had data
    # Out of fold. Loaded on each call, so that memory holds one system at a time. Cells whose label is unknown are
    # to be ignored.
    load: Load
    # For boosted systems: per tag, the dimensions with the most weight, and their shares of it.
    importances: list[list[tuple[str, float]]] | None = None
    reruns: Sequence[Load] = ()  # as `load`, for each repeat after the first
    features: tuple[str, ...] = ()
    learner: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)  # all of the learner's, as plain values
    changed: tuple[str, ...] = ()  # the options that differ from their defaults
    # The file of a system that was run elsewhere. Its scores may be any numbers, and it decides only among classes.
    scores_file: str = ""

    @property
    def loads(self) -> list[Load]:
        """A loader for each repeat."""
        return [self.load, *self.reruns]

    def decided(self, labels: Labels) -> Mask:
        """Return the tags for which the system's decisions mean something."""
        return np.array([not self.scores_file or tag.category in labels.classes for tag in labels.tags], dtype=bool)


@dataclass(frozen=True)
class Experiment:
    """The scored songs of a run: all labelled ones, or a fixed split's test part. Every array has a row per song."""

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
    groups: Indices | None = None  # songs with one number are resampled together; by default, each alone
    reruns: Sequence[Indices] = ()  # as `folds`, for each repeat after the first
    fold_names: Sequence[str] = ()  # by default, their numbers
    training: Labels | None = None  # of the training part of a fixed split, whose test part is the one fold
    answered: Mask | None = None  # (songs, tags): what the user has settled by ear, whatever `labels` say

    @property
    def repeats(self) -> list[Indices]:
        """The folds of each repeat."""
        return [self.folds, *self.reruns]

    @property
    def fold_count(self) -> int:
        """The number of folds in one repeat."""
        return len(np.unique(self.folds))

    @property
    def is_fixed_split(self) -> bool:
        return self.training is not None

    @property
    def is_bootstrapped(self) -> bool:
        """Whether the intervals and tests of AROC and MAP come from the bootstrap, and not from the folds."""
        return self.fold_count < FEWEST_FOLDS_FOR_T_TEST
