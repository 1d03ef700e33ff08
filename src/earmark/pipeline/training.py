"""The job of one fold: every system, trained on the other folds and scored on this one."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from earmark._util import arrays
from earmark._util.digests import digest
from earmark._util.files import write_atomically
from earmark.experiment.folds import Indices
from earmark.experiment.systems import LEARNERS, System
from earmark.features.base import Arrays
from earmark.fingerprints import code_fingerprint, module_file
from earmark.learning.base import Blocks
from earmark.pipeline.dataset import Block, Dataset
from earmark.pipeline.jobs import Job
from earmark.pipeline.splitting import Split


class Trainer:
    """Fits systems on the songs in `rows`, through the cache.

    Fitted features see the places `seen` within `rows`. Learners see the places `train`, whose groups are `groups`.
    No other song's label can be reached from here.
    """

    def __init__(self, job: Job, data: Dataset, rows: Indices, seen: Indices, train: Indices, groups: Indices) -> None:
        self._job = job
        self._train = train
        self._groups = np.unique(groups, return_inverse=True)[1]
        self.labels = data.corpus.labels.rows(rows[train])
        self.block: Callable[[str], Block] = cache(lambda name: data.block(name, rows, seen))
        self._key = cache(lambda name: data.key(name, rows, seen))
        parts = self.labels.truth, train, self._groups
        self._task = digest(self.labels.tags, self.labels.classes, *(part.tobytes() for part in parts))

    def blocks(self, system: System, places: Indices) -> Blocks:
        return {name: self.block(name).matrix[places] for name in system.features}

    def fit(self, system: System, purpose: str, keep: Callable[[Any], tuple[object, Arrays]]) -> bytes:
        """Return, packed, the header and arrays that `keep` takes from the fitted learner."""
        options, seed = self._job.order["learners"][system.learner], self._job.order["seed"]

        def compute() -> bytes:
            learner = system.new_learner(options, seed)
            return arrays.pack(*keep(learner.fit(self.blocks(system, self._train), self.labels, self._groups)))

        code = code_fingerprint(module_file(LEARNERS[system.learner]))
        features = {name: self._key(name) for name in system.features}
        key = digest(purpose, code, options, seed, system.arguments, features, self._task)
        return self._job.remember(key, f"train {system.name}", compute)


def train_fold(job: Job) -> None:
    split = Split.read(job)
    held = np.array(split.folds) == job.order["fold"]
    train, test = np.flatnonzero(~held), np.flatnonzero(held)
    results: Arrays = {}
    if len(test):  # there may be fewer folds than planned, once duplicates are known
        trainer = Trainer(job, Dataset(job), np.array(split.rows), train, train, np.array(split.groups)[train])
        for system in (System(**spec) for spec in split.systems):

            def predict(learner: Any, system: System = system) -> tuple[None, Arrays]:
                return None, learner.predict(trainer.blocks(system, test))._asdict()

            stored = arrays.unpack(trainer.fit(system, "scores", predict))[1]
            results |= {f"{system.name}/{part}": stored[part] for part in ("scores", "decisions")}
    write_atomically(job.output, arrays.pack(job.order["fold"], results))
