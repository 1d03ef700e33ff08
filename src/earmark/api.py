"""The Python calls. They do what the workflow does, in this process and over the same cache, and write no results."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from earmark._util.progress import song_progress
from earmark._util.workers import Workers
from earmark.cache import Cache
from earmark.cache.pruning import add_reference
from earmark.corpus.songs import Skipped
from earmark.errors import UserError
from earmark.evaluation.assessment import assess
from earmark.evaluation.experiment import Experiment
from earmark.options import validate
from earmark.pipeline import systems as registered
from earmark.pipeline.dataset import Dataset, extract_features, read_dataset
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.loose_songs import dataset_of_files, dataset_of_signals
from earmark.pipeline.stages.evaluate import gather
from earmark.pipeline.stages.select import select
from earmark.pipeline.stages.split import split_songs
from earmark.pipeline.stages.train import score_fold, train_model
from earmark.pipeline.tagger import AnyPath, Tagger, expand
from earmark.report import tables
from earmark.report.scores import score_table
from earmark.settings import Settings, SplitTables
from earmark.settings.sources import merged

Signal = tuple[ArrayLike, int]
LOG = logging.getLogger("earmark")
# Settings that act after the corpus is read. Any other needs it read again.
LATER = ("systems", "ablate", "features", "learners", "feature_files", "excerpt", "folds", "seed", "repeats", "cache")


def read_corpus(songs: AnyPath | Mapping[str, AnyPath], *, cores: int | None = None, **settings: Any) -> Dataset:
    """Read a table or a folder of songs. Any other setting is given by keyword; `config.yaml` is not read.

    The result's `songs` and `labels` are DataFrames. It may have no labels, unless `tags` or `classes` names some.
    """
    return _read(validate(Settings, {**settings, "songs": songs}), cores)


def extract(
    songs: Dataset | AnyPath | Iterable[AnyPath] | Signal | Sequence[Signal],
    names: str | Iterable[str],
    *,
    cores: int | None = None,
    **settings: Any,
) -> dict[str, pd.DataFrame]:
    """Return a DataFrame for each named feature, with a row for each song and NaN where a song lacks it.

    `songs` is a corpus, files or folders, a `(samples, rate)` pair, or a list of pairs. No labels are needed. A feature
    with a fitted step, such as `mfcc_hmm32`, is fitted on these very songs: export it, but don't evaluate on it.
    """
    names = [names] if isinstance(names, str) else list(names)
    with TemporaryDirectory() as scratch:
        dataset = (
            _changed(songs, settings, cores) if isinstance(songs, Dataset) else _loose(songs, settings, cores, scratch)
        )
        with _features(dataset, names, cores, titled=names) as data:
            return {name: _frame(data, name, dataset.songs.index) for name in names}


def _loose(songs: Any, settings: Mapping[str, Any], cores: int | None, scratch: str) -> Dataset:
    given: list[Any] = [songs] if isinstance(songs, str | os.PathLike) else list(songs)
    if len(given) == 2 and isinstance(given[1], int | float | np.number):
        given = [given]
    if given and not isinstance(given[0], str | os.PathLike):
        return dataset_of_signals(given, validate(Settings, settings), Path(scratch))
    with Workers(cores) as workers:
        return dataset_of_files(expand(given), validate(Settings, settings), workers)


def _frame(data: FeatureSet, name: str, ids: pd.Index) -> pd.DataFrame:
    data.require(name)
    if lacking := int((~data.has_data(name, titles=True)).sum()):
        LOG.warning("%s is NaN for %d of %d songs%s", name, lacking, len(ids), data.example(name))
    block = data.block(name, data.everyone)
    return pd.DataFrame(block.matrix, ids, block.columns)


class Evaluation:
    """The outcome of `evaluate`. Each table is a DataFrame with the rows and columns of its file in `results/`."""

    def __init__(self, experiment: Experiment) -> None:
        self._assessment = assess(experiment)
        self.summary = self._frame(tables.summary)
        self.skipped = pd.DataFrame(experiment.skipped, columns=list(Skipped._fields))
        self.notes = experiment.notes

    def __repr__(self) -> str:
        return repr(self.summary[["system", "aroc", "map"]])

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The held-out score of each system for each known label."""
        return score_table(self._assessment.experiment).read_pandas()

    @cached_property
    def per_tag(self) -> pd.DataFrame:
        """The metrics of each system for each tag."""
        return self._frame(tables.per_tag)

    @cached_property
    def per_category(self) -> pd.DataFrame:
        """The metrics of each system for each category."""
        return self._frame(tables.per_category)

    @cached_property
    def per_fold(self) -> pd.DataFrame:
        """The metrics of each system in each fold of each repeat."""
        return self._frame(tables.per_fold)

    @cached_property
    def significance(self) -> pd.DataFrame:
        """Each system against chance, and against each other system."""
        return self._frame(tables.significance)

    def _frame(self, tabulate: Any) -> pd.DataFrame:
        header, rows = tabulate(self._assessment)
        return pd.DataFrame([[np.nan if cell is None else cell for cell in row] for row in rows], columns=header)


def evaluate(corpus: Dataset, systems: Any = None, *, cores: int | None = None, **settings: Any) -> Evaluation:
    """Score `systems` on held-out songs; by default, those of the corpus's settings. Keywords change other settings."""
    dataset = _changed(corpus, settings | ({} if systems is None else {"systems": systems}), cores)
    with _labelled_features(dataset, cores, "evaluate") as data:
        selection = select(data, dataset.settings)
        split = split_songs(data, selection, dataset.settings)
        _say(*selection.notes, *split.notes)
        folds = tqdm(range(split.trial_count), "Training", unit="fold", disable=None, leave=False)
        by_fold = [score_fold(data, selection, split, fold, dataset.settings) for fold in folds]
    return Evaluation(gather(dataset.corpus, selection, split, by_fold, dataset.settings, scores=dataset.scores))


def train(corpus: Dataset, *, cores: int | None = None, **settings: Any) -> Tagger:
    """Train the model that a run with these settings would save, and return it, to `tag` files with or to `save`."""
    dataset = _changed(corpus, settings, cores)
    dataset = replace(dataset, settings=registered.for_model_only(dataset.settings))
    with _labelled_features(dataset, cores, "train") as data:
        selection = select(data, dataset.settings)
        _say(*selection.notes)
        model = train_model(data, selection, dataset.settings).model
    return Tagger(model, dataset.settings)


def _read(settings: Settings, cores: int | None) -> Dataset:
    registered.chosen_systems(settings)  # refuses unknown names before any work
    cache = Cache(settings.cache)
    with Workers(cores) as workers:
        dataset = read_dataset(settings, cache, workers)
    if dataset.corpus.no_labels and (settings.tags or settings.classes):
        raise UserError(dataset.corpus.no_labels)
    _keep(cache, dataset, "read")
    _say(*dataset.corpus.notes)
    return dataset


def _changed(dataset: Dataset, changes: Mapping[str, Any], cores: int | None) -> Dataset:
    settings = validate(Settings, merged(dataset.settings.model_dump(exclude_unset=True), changes))
    return replace(dataset, settings=settings) if set(changes) <= set(LATER) else _read(settings, cores)


def _labelled_features(dataset: Dataset, cores: int | None, purpose: str) -> Any:
    if dataset.corpus.no_labels:
        raise UserError(dataset.corpus.no_labels)
    names, titled = registered.wanted_features(dataset.settings), registered.titled_features(dataset.settings)
    return _features(dataset, list(names), cores, purpose, titled=titled)


@contextmanager
def _features(
    dataset: Dataset, names: list[str], cores: int | None, purpose: str = "", **options: Any
) -> Iterator[FeatureSet]:
    """Extract, and hold the block's linear algebra to one thread: as in a job, so that the numbers are the same."""
    cache = Cache(dataset.settings.cache)
    with Workers(cores) as workers, song_progress("Extracting") as progress:
        data = extract_features(dataset, names, cache, workers, progress=progress, **options)
    with threadpool_limits(1):
        yield data
    _keep(cache, dataset, [purpose, names])


def _keep(cache: Cache, dataset: Dataset, purpose: object) -> None:
    """Have `earmark cache prune` spare this call's work for as long as its corpus exists."""
    songs = dataset.settings.songs
    if source := songs.train if isinstance(songs, SplitTables) else songs:
        add_reference(cache, source, purpose)


def _say(*notes: str) -> None:
    for note in notes:
        LOG.warning(note)
