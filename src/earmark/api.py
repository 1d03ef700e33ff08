"""The Python calls. They run the workflow's stages, in this process and over the same cache, and write no results."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from earmark._util.progress import TRAINING, ProgressBar, counted
from earmark.audio.encode import write_audio
from earmark.cache.pruning import add_reference
from earmark.corpus.files import with_tags
from earmark.corpus.folder import AnyPath, expand, song_of_file
from earmark.corpus.listing import Listings
from earmark.corpus.songs import Skipped, Song
from earmark.corpus.tags import UNKNOWN
from earmark.errors import UserError
from earmark.evaluation.assessment import assess
from earmark.evaluation.experiment import Experiment
from earmark.labels.corpus import Corpus
from earmark.pipeline import systems as registered
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.stages import extract as extraction
from earmark.pipeline.stages.evaluate import out_of_fold
from earmark.pipeline.stages.read import read
from earmark.pipeline.stages.select import Selection, select
from earmark.pipeline.stages.split import split_songs
from earmark.pipeline.stages.train import score_fold, train_model
from earmark.pipeline.tagger import Tagger
from earmark.report import tables
from earmark.report.scores import score_table
from earmark.settings import Settings, SplitTables, Stage
from earmark.settings.sources import load_settings
from earmark.work import Work

Signal = tuple[ArrayLike, int]

LOG = logging.getLogger("earmark")
SONG_COLUMNS = ("id", "path", "title", "artist", "album", "lyrics", "cover", "fold", "split", "group")


@dataclass(frozen=True, repr=False)
class CorpusFrames:
    """A corpus as DataFrames, with the settings by which it was read."""

    corpus: Corpus
    settings: Settings

    def __repr__(self) -> str:
        return f"<earmark corpus: {len(self.corpus.songs):,} songs, {len(self.corpus.labels.tags):,} tags>"

    @cached_property
    def songs(self) -> pd.DataFrame:
        """A row for each song, by its id. An empty string means that the song has no such thing."""
        columns = {name: [getattr(song, name) for song in self.corpus.songs] for name in SONG_COLUMNS}
        return pd.DataFrame(columns, dtype=object).set_index("id")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """A row for each song, and a `(category, tag)` column of 1, 0, or NA where the label is unknown."""
        labels = self.corpus.labels
        columns = pd.MultiIndex.from_tuples(labels.tags, names=["category", "tag"])
        return pd.DataFrame(labels.truth, self.songs.index, columns).astype("Int8").mask(labels.truth == UNKNOWN)


def read_corpus(songs: AnyPath | Mapping[str, AnyPath], *, cores: int | None = None, **settings: Any) -> CorpusFrames:
    """Read a table or a folder of songs. Any other setting is given by keyword; `config.yaml` is not read.

    The result's `songs` and `labels` are DataFrames. It may have no labels, unless `tags` or `classes` names some.
    """
    return _read(load_settings(settings, {"songs": songs}), cores)


def extract(
    songs: CorpusFrames | AnyPath | Iterable[AnyPath] | Signal | Sequence[Signal],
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
    given = _changed(songs, settings, cores) if isinstance(songs, CorpusFrames) else None
    with (
        TemporaryDirectory() as scratch,
        _work(given.settings if given else load_settings(settings), cores, names) as work,
    ):
        corpus = given.corpus if given else Corpus.of(_songs(songs, Path(scratch), work))
        data = extraction.extract(corpus, registered.feature_sources(names, work.settings), work, titled=names)
        return {name: _frame(data, name) for name in names}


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


def evaluate(corpus: CorpusFrames, systems: Any = None, *, cores: int | None = None, **settings: Any) -> Evaluation:
    """Score `systems` on held-out songs; by default, those of the corpus's settings. Keywords change other settings."""
    given = _changed(corpus, settings | ({} if systems is None else {"systems": systems}), cores)
    with _work(given.settings, cores, ["evaluate", registered.wanted_features(given.settings)]) as work:
        data, selection = _select(given.corpus, work)
        split = split_songs(data, selection, work.settings)
        _say(*split.notes)
        folds = counted(range(split.trial_count), split.trial_count, TRAINING, work.progress)
        by_fold = [score_fold(data, selection, split, fold, work.settings) for fold in folds]
    return Evaluation(out_of_fold(given.corpus, selection, split, by_fold, given.settings))


def train(corpus: CorpusFrames, *, cores: int | None = None, **settings: Any) -> Tagger:
    """Train the model that a run with these settings would save, and return it, to `tag` files with or to `save`."""
    given = _changed(corpus, settings, cores)
    own = registered.for_model_only(given.settings)
    with _work(own, cores, ["train", registered.wanted_features(own)]) as work:
        return Tagger(train_model(*_select(given.corpus, work), own).model, own)


@contextmanager
def _work(settings: Settings, cores: int | None, purpose: object) -> Iterator[Work]:
    """`earmark cache prune` spares a call's work for as long as its corpus exists."""
    with ProgressBar(lines=False) as progress, Work(settings, cores, progress) as work:
        yield work
    if source := settings.songs.train if isinstance(settings.songs, SplitTables) else settings.songs:
        add_reference(work.cache, source, purpose)


def _read(settings: Settings, cores: int | None) -> CorpusFrames:
    with _work(settings, cores, "read") as work:
        corpus = read(work)
    _say(*corpus.notes)
    return CorpusFrames(corpus, settings)


def _changed(given: CorpusFrames, changes: Mapping[str, Any], cores: int | None) -> CorpusFrames:
    settings = load_settings(given.settings.model_dump(exclude_unset=True), changes)
    is_read_alike = Settings.affecting(Stage.READ).isdisjoint(changes)
    return replace(given, settings=settings) if is_read_alike else _read(settings, cores)


def _select(corpus: Corpus, work: Work) -> tuple[FeatureSet, Selection]:
    corpus.require_labels()  # before any song is listened to
    with work:
        wanted, titled = registered.wanted_features(work.settings), registered.titled_features(work.settings)
        data = extraction.extract(corpus, wanted, work, titled)
    selection = select(data, work.settings)
    _say(*selection.notes)
    return data, selection


def _songs(songs: Any, scratch: Path, work: Work) -> list[Song]:
    """Each signal becomes a file in `scratch`, to be read as any other is. Their ids count from 0."""
    given: list[Any] = [songs] if isinstance(songs, str | os.PathLike) else list(songs)
    if len(given) == 2 and isinstance(given[1], int | float | np.number):
        given = [given]
    if given and not isinstance(given[0], str | os.PathLike):
        return [Song(str(row), str(_wav(scratch / f"{row}.wav", *signal))) for row, signal in enumerate(given)]
    if not (files := expand(given)):
        raise UserError("there are no audio files among these paths")
    return with_tags(list(map(song_of_file, files)), Listings(), work)


def _wav(file: Path, signal: ArrayLike, rate: int) -> Path:
    """librosa puts the channels first and soundfile last, so the shorter axis is taken for them."""
    samples = np.asarray(signal)
    channels = np.atleast_2d(samples.T if samples.ndim == 2 and len(samples) > samples.shape[1] else samples)
    if channels.ndim > 2 or len(channels) > 8 or not channels.size or rate < 1:
        raise UserError(f"give up to eight channels of samples and their rate, not shape {samples.shape} at {rate}")
    if channels.dtype.kind != "f" or not np.isfinite(channels).all():
        raise UserError("samples must be finite floating-point numbers, with full scale at 1")
    return write_audio(file, channels, int(rate), codec="pcm_f32le")


def _frame(data: FeatureSet, name: str) -> pd.DataFrame:
    data.require(name)
    ids = pd.Index([song.id for song in data.corpus.songs], dtype=object, name="id")
    if lacking := int((~data.has_data(name, titles=True)).sum()):
        LOG.warning("%s is NaN for %d of %d songs%s", name, lacking, len(ids), data.example(name))
    block = data.block(name, data.everyone)
    return pd.DataFrame(block.matrix, ids, block.columns)


def _say(*notes: str) -> None:
    for note in notes:
        LOG.warning(note)
