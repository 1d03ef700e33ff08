"""Putting together what earlier jobs wrote, by the names that the rules give their inputs."""

from pathlib import Path
from typing import Any

from earmark._util import arrays
from earmark.errors import Missing
from earmark.evaluation.experiment import Experiment
from earmark.features.registry import SOURCES, Feature
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.stages.evaluate import out_of_fold
from earmark.pipeline.values import SongValues, read_shard
from earmark.workflow.corpus_files import load_corpus
from earmark.workflow.job import Job, load


def feature_set(job: Job, inputs: Any) -> FeatureSet:
    """From `corpus`, `tables`, `assets`, and the shards of each source and of `networks`."""
    features: dict[str, Feature] = {}
    unavailable: dict[str, Missing] = {}
    for ready, reasons in map(load, [*inputs.assets, *inputs.network_assets]):
        features |= ready
        unavailable |= reasons
    values: dict[str, dict[str, SongValues]] = {
        source: {name: row for shard in inputs[source] for name, row in read_shard(shard).items()} for source in SOURCES
    }
    for shard in inputs.networks:
        if network := features.get(Path(shard).parent.name):
            rows = values[network.source]
            rows |= {name: _joined(row, network.step, rows.get(name, row)) for name, row in read_shard(shard).items()}
    return FeatureSet(load_corpus(inputs), features, values, unavailable, job.cache, job.settings.seed)


def _joined(row: SongValues, step: str, others: SongValues) -> SongValues:
    """Return a row with one step from `row`, and the rest from `others`."""
    return others._replace(blob=lambda wanted: (row if wanted == step else others).blob(wanted))


def experiment(job: Job, inputs: Any, **more: Any) -> Experiment:
    """From `corpus`, `split`, `folds` and `scores`."""
    selection, split = load(inputs.split)
    by_fold = [arrays.unpack(file)[1] for file in inputs.folds]
    return out_of_fold(load_corpus(inputs), selection, split, by_fold, job.settings, **more)
