"""The last job: gathers the folds' scores, and writes the tables, the figures and the report."""

import json
import platform
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

import earmark
from earmark._util import arrays
from earmark._util.files import PARTIAL_SUFFIX, atomic
from earmark._util.types import Floats
from earmark.corpus.cells import save_csv
from earmark.corpus.songs import UNKNOWN, Skipped
from earmark.evaluation.experiment import Experiment, SystemResult
from earmark.pipeline.dataset import unpack_corpus
from earmark.pipeline.jobs import Job
from earmark.pipeline.progress import UNFINISHED
from earmark.pipeline.splitting import Split
from earmark.report.results import write_results

LIBRARIES = ("av", "hmmlearn", "numba", "numpy", "scikit-learn", "scipy")
ROW_GROUP = 1_000_000


def write_report(job: Job) -> None:
    order, split = job.order, Split.read(job)
    corpus = unpack_corpus(order["corpus"])
    final = json.loads(Path(order["final"]).read_bytes())
    lookup_notes = json.loads(Path(order["lookup"]).read_bytes())["notes"] if order["lookup"] else []
    folds, labels = np.array(split.folds), corpus.labels.rows(np.array(split.rows))

    def load(system: str) -> tuple[Floats, NDArray[np.bool_]]:
        scores, decisions = np.empty(labels.truth.shape, np.float32), np.empty(labels.truth.shape, bool)
        for fold, stored in map(arrays.unpack, order["folds"]):
            if (held := folds == fold).any():
                scores[held], decisions[held] = stored[f"{system}/scores"], stored[f"{system}/decisions"]
        return scores, decisions

    experiment = Experiment(
        songs=[corpus.songs[row] for row in split.rows],
        labels=labels,
        folds=folds,
        excerpt_starts=np.array(split.starts, dtype=np.float32),
        systems=[
            SystemResult(name, coverage, partial(load, name), final["leans_on"].get(name))
            for name, coverage in split.coverage.items()
        ],
        skipped=[Skipped(*row) for row in (*split.skipped, *final["skipped"], *corpus.skipped)],
        duplicates=split.duplicates,
        notes=[*corpus.notes, *lookup_notes, *split.notes],
        settings=order["settings"],
        versions={"earmark": earmark.__version__, "python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    )
    job.check_wanted()
    _write_scores(experiment, split.fold_names, job.results / "scores.parquet")
    save_csv(job.results / "skipped.csv", Skipped._fields, experiment.skipped)
    write_results(experiment, job.results)
    for left_by_a_kill in job.results.rglob(f".*{PARTIAL_SUFFIX}"):
        left_by_a_kill.unlink(missing_ok=True)
    (job.results / UNFINISHED).unlink(missing_ok=True)
    job.finish("done")


def _write_scores(experiment: Experiment, fold_names: list[str], file: Path) -> None:
    """Write a row for each system and each known label, a bounded number at a time."""
    ids = pa.array([song.id for song in experiment.songs])
    categories, tags = (pa.array(part) for part in zip(*experiment.labels.tags, strict=True))
    numbered = all(name.isdecimal() and len(name) < 10 and str(int(name)) == name for name in fold_names)
    folds = pa.array(list(map(int, fold_names)) if numbered else fold_names).take(experiment.folds)
    text = pa.string()
    schema = pa.schema(
        {"id": text, "fold": folds.type, "system": text, "category": text, "tag": text}
        | {"score": pa.float32(), "predicted": pa.bool_()}
    )
    step = max(1, ROW_GROUP // len(tags))
    with (
        atomic(file) as partial_file,
        pq.ParquetWriter(partial_file, schema, use_dictionary=schema.names[:5]) as writer,
    ):
        for system in experiment.systems:
            scores, decisions = system.load()
            for first in range(0, len(ids), step):
                song, tag = np.nonzero(experiment.labels.truth[first : first + step] != UNKNOWN)
                song += first
                names = ids.take(song), folds.take(song), pa.repeat(system.name, len(song))
                values = categories.take(tag), tags.take(tag), scores[song, tag], decisions[song, tag]
                writer.write_table(pa.table([*names, *values], schema=schema))
