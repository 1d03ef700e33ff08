"""earmark's own tagger: an expert for each feature, stacked and calibrated.

Every choice is made on predictions for training songs whose whole group was held out.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.corpus.songs import Labels, Tag
from earmark.features.base import Arrays
from earmark.learning.base import Blocks, Prediction, decide, priors
from earmark.learning.fusion.calibration import Calibration, Evidence, fit_calibration, thresholds
from earmark.learning.fusion.experts import Expert, Task, fit_expert, has_data
from earmark.learning.fusion.neighbours import Neighbours
from earmark.learning.fusion.ridge import BATCH_SONGS
from earmark.learning.fusion.stacking import Stack, fit_stack
from earmark.options import BaseOptions

VERSION = 1
LEAST_GROUPS = 5
DROPOUT_MASKS = 16


class Options(BaseOptions):
    landmarks: int = Field(750, ge=10, le=10_000, description="Kernels are exact up to this many songs.")
    validation_songs: int = Field(5000, ge=100, description="Weights and calibration come from about this many.")
    voters: int = Field(2000, ge=10, le=10_000, description="At most this many songs vote as neighbours.")


# The names of arrays in models that earlier releases stored.
FORMER_NAMES = {"target_correlation": "merit", "r_squared": "strengths", "on_r_squared": "on_strength"}


class Category(NamedTuple):
    """What turns the experts' predictions for one category into probabilities."""

    stack: Stack
    neighbours: Neighbours
    calibration: Calibration

    def probabilities(self, predictions: NDArray[np.floating], present: Mask, *, exclusive: bool) -> Doubles:
        blend, r_squared = self.stack.blend(predictions, present)
        evidence = Evidence(blend, self.neighbours.votes(blend, r_squared), r_squared)
        return self.calibration.probabilities(evidence, exclusive=exclusive)


class Learner:
    def __init__(self, options: Options, seed: int) -> None:
        self.options = options
        self.seed = seed
        self.experts: dict[str, Expert] = {}
        self.categories: dict[str, Category] = {}

    @property
    def used(self) -> tuple[str, ...]:
        """The blocks that have weight for some song. `predict` needs no others."""
        return tuple(self.experts)

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices) -> Self:
        self.vocabulary = Labels(labels.tags, labels.truth[:0], labels.classes)
        self.priors = priors(labels).astype(np.float64)
        self.thresholds = np.ones(len(labels.tags), dtype=np.float32)
        targets = _standardised(labels)
        tasks = _tasks(labels, groups, self.options.validation_songs, np.random.default_rng(self.seed))

        fits = {}
        for name in sorted(blocks) if tasks else ():
            if fit := fit_expert(blocks[name], targets, tasks, landmarks=self.options.landmarks, seed=self.seed):
                fits[name] = fit
        self.categories = {}
        for index, task in enumerate(tasks if fits else ()):
            held_out = np.stack([predictions[index] for _, predictions in fits.values()])
            for columns in task.categories:
                own = held_out[:, :, np.isin(task.columns, columns)]
                cells = np.flatnonzero(task.validation)[:, None], columns
                self._fit_category(columns, own, targets[cells], labels.truth[cells] == 1, task.groups[task.validation])
        self.thresholds[~(labels.truth == 1).any(axis=0)] = 1
        self._keep_useful({name: expert for name, (expert, _) in fits.items()})
        return self

    def _fit_category(self, columns: Indices, held_out: Floats, targets: Floats, truth: Mask, groups: Indices) -> None:
        rng = np.random.default_rng(self.seed)
        name, prior = self.vocabulary.tags[columns[0]].category, self.priors[columns]
        stack, present = fit_stack(held_out, targets, groups), ~np.isnan(held_out[:, :, 0].T)
        blend, r_squared = stack.blend(held_out, present)
        voters = np.argsort(rng.random(len(blend)) - (r_squared > 0))[: self.options.voters]
        neighbours = Neighbours(blend[voters].astype(np.float32), r_squared[voters], truth[voters])

        def evidence(blend: Doubles, r_squared: Doubles) -> Evidence:
            return Evidence(blend, neighbours.votes(blend, r_squared, groups=(groups, groups[voters])), r_squared)

        # Expert dropout: new songs may come with less, so each song is seen a second time with some experts withheld.
        kept = rng.random((DROPOUT_MASKS, len(held_out))) < np.linspace(0.2, 0.8, DROPOUT_MASKS)[:, None]
        whole = evidence(blend, r_squared)
        partial = evidence(*stack.blend(held_out, present & kept[rng.integers(DROPOUT_MASKS, size=len(present))]))
        both = Evidence(*map(np.concatenate, zip(whole, partial, strict=True)))
        calibration = fit_calibration(both, np.tile(truth, (2, 1)), prior)
        self.categories[name] = Category(stack, neighbours, calibration)
        probabilities = calibration.probabilities(whole, exclusive=name in self.vocabulary.classes)
        self.thresholds[columns] = thresholds(probabilities, prior)

    def _keep_useful(self, experts: dict[str, Expert]) -> None:
        keep = np.flatnonzero(
            np.any([category.stack.target_correlation > 0 for category in self.categories.values()], axis=0)
        )
        self.experts = {name: expert for index, (name, expert) in enumerate(experts.items()) if index in keep}
        self.categories = {name: each._replace(stack=each.stack.only(keep)) for name, each in self.categories.items()}

    def predict(self, blocks: Blocks) -> Prediction:
        """A block that is not given is missing for every song."""
        songs = max(map(len, blocks.values()), default=0)
        scores = np.empty((songs, len(self.priors)), dtype=np.float32)
        for first in range(0, songs, BATCH_SONGS):
            rows = slice(first, first + BATCH_SONGS)
            scores[rows] = self._score({name: block[rows] for name, block in blocks.items()}, len(scores[rows]))
        return Prediction(scores, decide(scores, self.thresholds, self.vocabulary))

    def _score(self, blocks: Blocks, songs: int) -> Doubles:
        present = np.zeros((songs, len(self.experts)), dtype=bool)
        predictions = np.zeros((len(self.experts), songs, len(self.priors)))
        for index, (name, expert) in enumerate(self.experts.items()):
            if name in blocks:
                present[:, index] = rows = has_data(blocks[name])
                predictions[index, rows] = expert.predict(blocks[name][rows])
        scores = np.tile(self.priors, (songs, 1))
        for name, columns in self.vocabulary.categories.items():
            exclusive = name in self.vocabulary.classes
            if self.experts and name in self.categories:
                category = self.categories[name]
                scores[:, columns] = category.probabilities(predictions[:, :, columns], present, exclusive=exclusive)
            elif exclusive:
                scores[:, columns] /= self.priors[columns].sum()
        return scores

    def arrays(self) -> Arrays:
        """Return all that `predict` needs, as plain arrays for `restore`."""
        arrays = {
            "tags": np.array(self.vocabulary.tags, dtype=str),
            "classes": np.array(self.vocabulary.classes, dtype=str),
            "priors": self.priors,
            "thresholds": self.thresholds,
            "experts": np.array(list(self.experts), dtype=str),
            "categories": np.array(list(self.categories), dtype=str),
        }
        # Numbered, since a user's names may hold anything.
        parts: dict[str, Any] = {f"expert{index}": expert for index, expert in enumerate(self.experts.values())}
        for index, category in enumerate(self.categories.values()):
            parts |= {f"{kind}{index}": part for kind, part in category._asdict().items()}
        return arrays | {
            f"{name}_{key}": array for name, part in parts.items() for key, array in part._asdict().items()
        }

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Become the fitted learner that gave these `arrays`."""

        def part(kind: Any, index: int) -> Any:
            prefix = f"{kind.__name__.lower()}{index}_"
            keys = (key if prefix + key in arrays else FORMER_NAMES[key] for key in kind._fields)
            return kind(*(arrays[prefix + key] for key in keys))

        tags = [Tag(*tag) for tag in arrays["tags"].tolist()]
        self.vocabulary = Labels(tags, np.zeros((0, len(tags)), dtype=np.int8), tuple(arrays["classes"].tolist()))
        self.priors, self.thresholds = arrays["priors"], arrays["thresholds"]
        self.experts = {name: part(Expert, index) for index, name in enumerate(arrays["experts"].tolist())}
        self.categories = {
            name: Category(part(Stack, index), part(Neighbours, index), part(Calibration, index))
            for index, name in enumerate(arrays["categories"].tolist())
        }
        return self


def _standardised(labels: Labels) -> Floats:
    """Return the truth with zero mean and unit variance, so that rare tags count as much as common ones."""
    positive = labels.truth == 1
    share = (positive.sum(axis=0) / (labels.truth >= 0).sum(axis=0).clip(1)).astype(np.float32)
    return (positive - share) / np.sqrt(share * (1 - share) + np.float32(1e-12))


def _tasks(labels: Labels, groups: Indices, validation_songs: int, rng: np.random.Generator) -> list[Task]:
    tasks: dict[bytes, Task] = {}
    for columns in labels.categories.values():
        known = labels.truth[:, columns[0]] >= 0
        if known.any() and known.tobytes() not in tasks:
            # With hardly any artists, holding one out would say nothing, and songs are held out instead.
            units = groups if len(np.unique(groups[known])) >= LEAST_GROUPS else np.arange(len(groups))
            names, sizes = np.unique(units[known], return_counts=True)
            order = rng.permutation(len(names))
            count = max(LEAST_GROUPS, int(np.searchsorted(sizes[order].cumsum(), validation_songs)) + 1)
            tasks[known.tobytes()] = Task(known, known & np.isin(units, names[order[:count]]), units, [])
        if known.any():
            tasks[known.tobytes()].categories.append(columns)
    return list(tasks.values())
