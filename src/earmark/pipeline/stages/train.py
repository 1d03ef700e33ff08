"""Stage 5: fitting systems through the cache: on each fold's training songs, and on all labelled songs."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from earmark._util import arrays
from earmark._util.arrays import Block
from earmark._util.digests import digest
from earmark._util.types import Floats, Indices, Mask
from earmark.errors import UserError
from earmark.features.base import Arrays
from earmark.labels.predictions import Predictions
from earmark.learning.base import Blocks
from earmark.learning.fusion import HeldOut
from earmark.learning.model import Model
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.learners import learner_code, plain_options
from earmark.pipeline.shared_values import withheld
from earmark.pipeline.stages.select import Selection, with_unlabelled
from earmark.pipeline.stages.split import Split, Trial
from earmark.pipeline.systems import System
from earmark.settings import Settings

IMPORTANCES_SHOWN = 5
Importances = list[list[tuple[str, float]]]  # for each tag, its most important columns and their shares


class Trainer:
    """Fits systems on a trial's training songs, with its seed. No test song's label can be reached from here.

    Fitted features learn from the training songs alone, and learners make their choices on the validation songs.
    Without a trial, features learn from all songs, labelled or not, and systems from all the selection's rows; but
    neither from the test part of a fixed split. `rows` are the songs of the corpus that the learners are given.
    """

    def __init__(self, data: FeatureSet, selection: Selection, settings: Settings, trial: Trial | None = None) -> None:
        self._data = data
        self._settings = settings
        self._seed = trial.seed if trial else settings.seed
        self._validation = None
        data = data.with_seed(self._seed)
        if trial is None:
            may_see = np.array([song.split != "test" for song in data.corpus.songs])
            self._train, self._labelled = np.flatnonzero(may_see[selection.rows]), selection.rows
            rows, seen = data.everyone, np.flatnonzero(may_see)
        else:
            self._train, self._labelled = np.append(trial.train, trial.validation), np.arange(len(selection.rows))
            rows, seen = selection.rows, trial.train
            if len(trial.validation):
                self._validation = np.arange(len(self._train)) >= len(trial.train)
        self.rows = selection.rows[self._train]
        self._groups = np.unique(selection.groups[self._train], return_inverse=True)[1]
        self._withheld = {
            name: withheld(shared, self._train, self._groups) for name, shared in selection.shared.items()
        }
        self.labels = data.corpus.labels.rows(self.rows)
        self.block: Callable[[str], Block] = cache(lambda name: data.block(name, rows, seen))
        self._key = cache(lambda name: digest(data.key(name, rows, seen), bytes(self._withheld.get(name, b""))))
        parts = self.labels.truth, self._labelled[self._train], self._groups
        vocabulary = self.labels.tags, self.labels.classes, self.labels.positive_only
        self._task = digest(vocabulary, len(trial.validation) if trial else 0, *(part.tobytes() for part in parts))

    def blocks(self, system: System, indices: Indices) -> Blocks:
        """Return a system's features for some of the selection's rows."""
        return {name: self._matrix(name, indices) for name in system.features}

    def _matrix(self, name: str, indices: Indices) -> Floats:
        matrix = self.block(name).matrix[self._labelled[indices]]
        if name in self._withheld:
            matrix[self._withheld[name][indices]] = np.nan
        return matrix

    def options(self, system: System) -> dict[str, Any]:
        """Return all the options of a system's learner, as JSON values."""
        return plain_options(system.learner, self._settings.learners.get(system.learner, {}) | system.options)

    def fit(self, system: System, purpose: str, keep: Callable[[Any], tuple[object, Arrays]]) -> tuple[Any, Arrays]:
        """Return the JSON value and the arrays that `keep` takes from the fitted learner, cached under `purpose`."""

        def compute() -> bytes:
            learner = system.new_learner(self._settings.learners.get(system.learner, {}), self._seed)
            with threadpool_limits(1):  # as in a job of the workflow, so that every front gives the same numbers
                learner.fit(self.blocks(system, self._train), self.labels, self._groups, validation=self._validation)
                return arrays.pack(*keep(learner))

        features = {name: self._key(name) for name in system.features}
        recipe = learner_code(system.learner), self.options(system), self._seed, system.arguments, system.features
        key = digest(purpose, recipe, features, self._task)
        header, stored = arrays.unpack(self._data.cache.remember(key, f"train {system.name}", compute))
        return header, dict(stored)


def score_fold(data: FeatureSet, selection: Selection, split: Split, fold: int, settings: Settings) -> Arrays:
    """Train every system for the trial numbered `fold`, and score its test songs.

    Returns `<system>/scores`, `<system>/decisions`, and `<system>/options`: JSON of the options, and of which are set.
    """
    if fold >= split.trial_count:  # there may be fewer folds than were asked for, once duplicates are known
        return {}
    trial = split.trial(fold)
    trainer = Trainer(data, selection, settings, trial)
    results: Arrays = {}
    for system in selection.systems:

        def predict(learner: Any, system: System = system) -> tuple[None, Arrays]:
            prediction = learner.predict(trainer.blocks(system, trial.test))
            return None, {"scores": prediction.scores, "decisions": prediction.decisions}

        results |= {f"{system.name}/{part}": array for part, array in trainer.fit(system, "scores", predict)[1].items()}
        options, defaults = trainer.options(system), plain_options(system.learner, {})
        changed = [key for key, value in options.items() if key not in defaults or value != defaults[key]]
        results[f"{system.name}/options"] = np.array([json.dumps([options, changed])])
    return results


def feature_importances(trainer: Trainer, system: System) -> Importances:
    """Return the columns that a boosted system, trained on all songs, gives the most weight."""

    def heaviest(learner: Any) -> tuple[object, Arrays]:
        prefixes = {name: f"{name}: " if len(system.features) > 1 else "" for name in system.features}
        names = [prefix + column for name, prefix in prefixes.items() for column in trainer.block(name).columns]
        by_tag = []
        for weights in learner.feature_importances():
            top = np.argsort(-weights, kind="stable")[:IMPORTANCES_SHOWN]
            by_tag.append([(names[index], float(weights[index] / weights.sum())) for index in top if weights[index]])
        return by_tag, {}

    return [[(name, share) for name, share in top] for top in trainer.fit(system, "importances", heaviest)[0]]


class Trained(NamedTuple):
    """The model, with what its own validation showed."""

    model: Model
    held_out: Predictions  # A sample of the corpus's songs is judged, each while its group was hidden.
    by_group: Mask  # (tags,): whether a tag has enough groups for that to say anything of other groups


def train_model(data: FeatureSet, selection: Selection, settings: Settings) -> Trained:
    """Train `best` on all labelled songs but a fixed split's test part. Unlabelled ones show what else there is."""
    if not selection.systems:
        raise UserError("there is no model to train: no labelled song has usable audio, lyrics, a cover or a table row")

    def keep(learner: Any) -> tuple[object, Arrays]:
        held_out = {f"held_out/{name}": array for name, array in learner.held_out._asdict().items()}
        return sorted(learner.used), learner.arrays() | held_out

    trainer = Trainer(data, with_unlabelled(selection, data.corpus), settings)
    used, state = trainer.fit(System("model", tuple(selection.model_features), "fusion"), "model", keep)
    held_out = HeldOut(*(state.pop(f"held_out/{name}") for name in HeldOut._fields))
    features = [data.features[name] for name in used if name in data.features]
    model = Model.from_fit(
        labels=trainer.labels,
        excerpt=settings.excerpt,
        features=features,
        states={feature.name: trainer.block(feature.name).state for feature in features},
        columns={name: trainer.block(name).columns for name in used},
        learner_options=settings.learners.get("fusion", {}),
        learner_state=state,
    )
    hidden, rows = Predictions.none(trainer.labels.tags, len(data.everyone)), trainer.rows[held_out.rows]
    hidden.scores[rows], hidden.decisions[rows] = held_out.scores, held_out.decisions
    return Trained(model, hidden, held_out.by_group)
