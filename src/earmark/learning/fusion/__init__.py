"""earmark's own tagger: an expert for each feature, stacked and calibrated.

Every choice is made on predictions for songs whose whole group was held out.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.tags import Labels, Tag
from earmark.features.base import Arrays
from earmark.labels.predictions import Predictions
from earmark.learning.base import Blocks, decide, normalise_classes, priors, training_rows
from earmark.learning.fusion.calibration import Calibration
from earmark.learning.fusion.category import FittedCategory, fit_category
from earmark.learning.fusion.experts import Expert, Outputs, fit_expert
from earmark.learning.fusion.neighbours import Neighbours
from earmark.learning.fusion.novelty import Novelty
from earmark.learning.fusion.ridge import BATCH_SONGS
from earmark.learning.fusion.stacking import Stack
from earmark.learning.fusion.tasks import landmark_weights, make_tasks, regression_targets
from earmark.options import BaseOptions

VERSION = 1


class Options(BaseOptions):
    """The sizes bound the model, and keep time and memory linear in the number of songs."""

    landmarks: int = Field(750, ge=10, le=10_000, description="Kernels are exact up to this many songs.")
    validation_songs: int = Field(5000, ge=100, description="Weights and calibration come from about this many.")
    voters: int = Field(2000, ge=10, le=10_000, description="At most this many songs vote as neighbours.")
    decline: float = Field(
        0.04,
        ge=0,
        le=0.5,
        description="The share of rightly tagged songs to give up, to leave unfamiliar ones untagged.",
    )


class HeldOut(NamedTuple):
    """What the validation songs got while their own group was held out.

    The weights, calibration and thresholds were fitted to these songs, so figures from them are slightly high.
    """

    rows: Indices  # (songs,): ascending row indices into what `fit` was given
    scores: Floats  # (songs, tags); NaN in the categories for which a song was not held out
    decisions: Mask  # (songs, tags); false there
    by_group: Mask  # (tags,): false if a tag has too few groups for its results to say anything about other groups


class Learner:
    """After `fit`, `thresholds` is (tags,) and `held_out` is a `HeldOut`, which `arrays` leaves out."""

    def __init__(self, options: Options, seed: int) -> None:
        self.options = options
        self.seed = seed
        self.experts: dict[str, Expert] = {}
        self.categories: dict[str, FittedCategory] = {}
        self.task_of: dict[str, int] = {}

    @property
    def used(self) -> tuple[str, ...]:
        """The blocks that have weight for some song. `predict` needs no others."""
        return tuple(self.experts)

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices, *, validation: Mask | None = None) -> Self:
        """Learn from songs, as `base.Learner` describes. Unlabelled songs help to tell what was never taught."""
        options, training = self.options, training_rows(len(groups), validation)
        self.vocabulary = labels.rows(np.arange(0))
        self.priors = priors(labels.with_weak_negatives().rows(training)).astype(np.float64)
        self.thresholds = np.ones(len(labels.tags), dtype=np.float32)
        targets = regression_targets(labels, training)
        tasks = make_tasks(labels, groups, ~training, sample_songs=options.validation_songs, seed=self.seed)

        fits = {}
        if tasks:
            known, weights = labels.with_weak_negatives().truth >= 0, landmark_weights(labels, tasks)
            for name in sorted(blocks):
                if fit := fit_expert(blocks[name], targets, known, tasks, weights, options.landmarks, self.seed):
                    fits[name] = fit
        tasks = tasks if fits else []

        rows = np.flatnonzero(np.any([split.validation for task in tasks for split in task.splits], axis=0))
        scores = np.full((len(rows), len(labels.tags)), np.nan, dtype=np.float32)
        declined, by_group = np.zeros(scores.shape, dtype=bool), np.zeros(len(labels.tags), dtype=bool)
        self.categories, self.task_of = {}, {}
        for index, task in enumerate(tasks):
            for number, split in enumerate(task.splits):
                name, columns = split.category, split.columns
                outputs = Outputs.stack([held_out[index][number] for _, held_out in fits.values()])
                self.categories[name], self.thresholds[columns], *results = fit_category(
                    outputs, _only(labels, name), targets[:, columns], task, split,
                    voters=options.voters, decline=options.decline, seed=self.seed,
                )  # fmt: skip
                self.task_of[name], self.priors[columns] = index, self.categories[name].calibration.prior
                cells = np.flatnonzero(split.validation[rows])[:, None], columns
                scores[cells], declined[cells] = results
                by_group[columns] = split.validated & np.array_equal(task.groups, groups)
        decisions = decide(scores, self.thresholds, labels) & ~declined & ~np.isnan(scores)
        self.held_out = HeldOut(rows, scores, decisions, by_group)
        self._keep_useful({name: expert for name, (expert, _) in fits.items()})
        return self

    def _keep_useful(self, experts: dict[str, Expert]) -> None:
        useful = [category.stack.target_correlation > 0 for category in self.categories.values()]
        keep = np.flatnonzero(np.any(useful, axis=0))
        self.experts = {name: expert for index, (name, expert) in enumerate(experts.items()) if index in keep}
        self.categories = {name: category.only(keep) for name, category in self.categories.items()}

    def predict(self, blocks: Blocks) -> Predictions:
        """Score songs. A block that is not given is missing for every song.

        A song that is declined as unfamiliar keeps its scores, and loses only decisions.
        """
        songs = max(map(len, blocks.values()), default=0)
        scores = np.tile(normalise_classes(self.priors[None].astype(np.float32), self.vocabulary), (songs, 1))
        declined = np.zeros(scores.shape, dtype=bool)
        for first in range(0, songs if self.experts else 0, BATCH_SONGS):
            rows = slice(first, first + BATCH_SONGS)
            self._score({name: block[rows] for name, block in blocks.items()}, scores[rows], declined[rows])
        return Predictions(self.vocabulary.tags, scores, decide(scores, self.thresholds, self.vocabulary) & ~declined)

    def _score(self, blocks: Blocks, scores: Floats, declined: Mask) -> None:
        """Fill in a batch's `scores` and `declined`."""
        by_expert = [
            expert.predict(blocks.get(name, np.full((len(scores), 1), np.nan, dtype=np.float32)))
            for name, expert in self.experts.items()
        ]
        predictions, closeness = map(np.stack, zip(*by_expert, strict=True))
        for name, columns in self.vocabulary.categories.items():
            if name in self.categories:
                outputs = Outputs(predictions[:, :, columns], closeness[:, :, self.task_of[name]])
                scores[:, columns], declined[:, columns] = self.categories[name].predict(
                    outputs, self.thresholds[columns], exclusive=name in self.vocabulary.classes
                )

    def arrays(self) -> Arrays:
        """Return all that `predict` needs, as plain arrays for `restore`."""
        arrays = {
            "tags": np.array(self.vocabulary.tags, dtype=str),
            "classes": np.array(self.vocabulary.classes, dtype=str),
            "positive_only": np.array(self.vocabulary.positive_only, dtype=str),
            "priors": self.priors,
            "thresholds": self.thresholds,
            "experts": np.array(list(self.experts), dtype=str),
            "categories": np.array(list(self.categories), dtype=str),
            "tasks": np.array([self.task_of[name] for name in self.categories], dtype=np.int64),
        }
        # Numbered, since a user's names may hold anything.
        parts: dict[str, Any] = {f"expert{index}": expert for index, expert in enumerate(self.experts.values())}
        for index, category in enumerate(self.categories.values()):
            parts |= {f"{kind}{index}": part for kind, part in category._asdict().items()}
        return arrays | {
            f"{name}_{key}": array for name, part in parts.items() for key, array in part._asdict().items()
        }

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Become the fitted learner that gave these `arrays`, in this release or an earlier one."""
        stored = arrays if "tasks" in arrays else _upgrade(arrays)

        def part(kind: Any, index: int) -> Any:
            return kind(*(stored[f"{kind.__name__.lower()}{index}_{key}"] for key in kind._fields))

        tags = [Tag(*tag) for tag in stored["tags"].tolist()]
        kinds = (tuple(stored[key].tolist()) for key in ("classes", "positive_only"))
        self.vocabulary = Labels(tags, np.zeros((0, len(tags)), dtype=np.int8), *kinds)
        self.priors, self.thresholds = stored["priors"], stored["thresholds"]
        self.experts = {name: part(Expert, index) for index, name in enumerate(stored["experts"].tolist())}
        self.task_of = dict(zip(stored["categories"].tolist(), stored["tasks"].tolist(), strict=True))
        self.categories = {
            name: FittedCategory(*(part(kind, index) for kind in (Stack, Neighbours, Calibration, Novelty)))
            for index, name in enumerate(self.task_of)
        }
        return self


def _only(labels: Labels, category: str) -> Labels:
    columns = labels.categories[category]
    kinds = (tuple({category}.intersection(names)) for names in (labels.classes, labels.positive_only))
    return Labels([labels.tags[column] for column in columns], labels.truth[:, columns], *kinds)


def _upgrade(arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """Return the arrays of the first release under today's names. Its models decline no song."""
    experts, categories = len(arrays["experts"]), len(arrays["categories"])
    stored = {**arrays, "positive_only": np.array([], dtype=str), "tasks": np.zeros(categories, dtype=np.int64)}
    for index in range(experts):
        landmarks = arrays[f"expert{index}_landmarks"]
        stored[f"expert{index}_taught"] = np.zeros((1, len(landmarks)), dtype=bool)
        stored[f"expert{index}_library"], stored[f"expert{index}_propensities"] = landmarks[:0], np.zeros((1, 1))
    for index in range(categories):
        stored[f"stack{index}_target_correlation"] = arrays[f"stack{index}_merit"]
        stored[f"neighbours{index}_r_squared"] = arrays[f"neighbours{index}_strengths"]
        stored[f"calibration{index}_on_r_squared"] = arrays[f"calibration{index}_on_strength"]
        novelty = Novelty.never(experts, len(arrays[f"calibration{index}_prior"]))
        stored |= {f"novelty{index}_{key}": array for key, array in novelty._asdict().items()}
    return stored
