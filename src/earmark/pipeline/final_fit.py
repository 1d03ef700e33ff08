"""The job that fits on all songs: the exported features, what each booster leans on, the model and its predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from earmark._util import arrays
from earmark._util.files import atomic, write_atomically
from earmark.corpus.cells import path_text, save_csv
from earmark.corpus.songs import UNKNOWN, Skipped
from earmark.experiment.folds import Indices
from earmark.experiment.systems import System
from earmark.features.base import Arrays
from earmark.learning.fusion.experts import has_data
from earmark.learning.model import COLUMNS, Model, tag_rows
from earmark.pipeline.dataset import Block, Dataset
from earmark.pipeline.jobs import Job
from earmark.pipeline.splitting import Split
from earmark.pipeline.training import Trainer

LEANINGS_SHOWN = 5
BATCH_SONGS = 4096


def fit_on_all(job: Job) -> None:
    split, data = Split.read(job), Dataset(job)
    labelled = np.array(split.rows)
    trainer = Trainer(job, data, data.everyone, data.everyone, labelled, np.array(split.groups))
    systems = [System(**spec) for spec in split.systems]
    leans_on = {system.name: _leanings(trainer, system) for system in systems if system.learner == "booster"}
    exported = sorted({name for system in systems for name in system.features}.union(split.model_features))
    blocks = {name: trainer.block(name) for name in exported}

    best = System("model", tuple(split.model_features), "fusion")
    used, state = arrays.unpack(trainer.fit(best, "model", lambda learner: (sorted(learner.used), learner.arrays())))
    features = [data.features[name] for name in used if name in data.features]
    model = Model.from_fit(
        labels=trainer.labels,
        excerpt=job.order["excerpt"],
        features=features,
        states={feature.name: blocks[feature.name].state for feature in features if feature.is_fitted},
        columns={name: blocks[name].columns for name in used},
        learner_options=job.order["learners"]["fusion"],
        learner_state=dict(state),
    )

    job.check_wanted()
    _export(blocks, [song.id for song in data.corpus.songs], job.results / "features")
    write_atomically(job.results / "model.earmark", model.to_bytes())
    skipped = _predict(model, data, blocks, np.array(split.usable), job.results / "predictions.csv")
    job.finish({"leans_on": leans_on, "skipped": skipped})


def _leanings(trainer: Trainer, system: System) -> list[list[tuple[str, float]]]:
    def heaviest(learner: Any) -> tuple[object, Arrays]:
        several = len(system.features) > 1
        names = [f"{name}: " * several + column for name in system.features for column in trainer.block(name).columns]
        by_tag = []
        for weights in learner.feature_importances():
            top = np.argsort(-weights, kind="stable")[:LEANINGS_SHOWN]
            by_tag.append([(names[index], float(weights[index] / weights.sum())) for index in top if weights[index]])
        return by_tag, {}

    by_tag = arrays.unpack(trainer.fit(system, "leanings", heaviest))[0]
    return [[(name, share) for name, share in leanings] for leanings in by_tag]


def _export(blocks: dict[str, Block], ids: list[str], folder: Path) -> None:
    for name, block in blocks.items():
        columns = [pa.array(column, mask=np.isnan(column)) for column in np.ascontiguousarray(block.matrix.T)]
        names = [f"{name}_id" if column == "id" else column for column in block.columns]  # `id` may be a social tag
        with atomic(folder / f"{name}.parquet") as partial:
            pq.write_table(pa.table([pa.array(ids), *columns], ["id", *names]), partial, use_dictionary=False)


def _predict(model: Model, data: Dataset, blocks: dict[str, Block], usable: Indices, file: Path) -> list[Skipped]:
    """Write the tags of songs in the categories that they lack, and return the songs that give the model nothing."""
    songs, unknown = data.corpus.songs, data.corpus.labels.truth == UNKNOWN
    wanted = usable[unknown[usable].any(axis=1)]
    known = np.zeros(len(wanted), dtype=bool)
    for name in model.columns:
        known |= has_data(blocks[name].matrix[wanted])

    def rows() -> Any:
        for batch in np.array_split(wanted[known], known.sum() // BATCH_SONGS + 1) if known.any() else ():
            prediction = model.predict({name: blocks[name].matrix[batch] for name in model.columns}, len(batch))
            paths = [path_text(songs[row].path or songs[row].id) for row in batch]
            yield from tag_rows(paths, model.labels, prediction, asked=unknown[batch])

    save_csv(file, COLUMNS, rows())
    reason = "it has none of the features that the model uses"
    return [Skipped(songs[row].id, path_text(songs[row].path), "prediction", reason) for row in wanted[~known]]
