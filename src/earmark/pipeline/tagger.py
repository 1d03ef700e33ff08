"""Tagging files that belong to no corpus, with a model or with the stock tags."""

import shutil
import sys
import tempfile
import warnings
import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from earmark._util.files import write_atomically
from earmark._util.progress import Progress, silent
from earmark._util.types import Floats
from earmark.corpus.folder import AnyPath, expand, song_of_file
from earmark.errors import UserError
from earmark.features.assets import prepare_features
from earmark.features.registry import SOURCES, Feature
from earmark.labels.corpus import Corpus
from earmark.labels.feedback import Feedback
from earmark.labels.read import read_files
from earmark.learning.model import Model
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.saved_features import drift, restore_feature
from earmark.pipeline.stages.extract import describe
from earmark.pipeline.stages.predict import predict
from earmark.pipeline.values import StepValues
from earmark.search import stock
from earmark.settings import Settings
from earmark.settings.sources import load_settings
from earmark.work import Work
from earmark.workspace.prediction_table import PredictionRow, prediction_rows

if TYPE_CHECKING:
    import pandas as pd

SONGS_PER_WORKER = 32  # at a time, so that tags appear as they are known


def load(model: AnyPath, **settings: Any) -> "Tagger":
    """Open a `model.earmark`, or raise `UserError`.

    The keywords are settings: `feature_files` and the place of any weights that it needs, the `cache` in which
    songs may have been described already, and the `answers` to obey.
    """
    tagger = Tagger(saved := Model.read(Path(model).expanduser()), load_settings(settings))
    if changes := sorted({change for feature in tagger.features.values() for change in drift(saved, feature)}):
        warnings.warn(
            f"{model} was trained with {', '.join(changes)}. Its tags may be off: train it again.", stacklevel=2
        )
    return tagger


class TaggedFile(NamedTuple):
    """What came of one file."""

    rows: list[PredictionRow]
    is_usable: bool  # whether it had anything to go by; if so, it may still have no rows
    problem: str  # a line for the user, if anything could not be read


class Tagger:
    """A model with the features that it needs; without one, it gives the stock tags.

    What the settings' cache has of the files is not computed again.
    """

    def __init__(self, model: Model | None, settings: Settings) -> None:
        stock_excerpt = settings.excerpt if "excerpt" in settings.model_fields_set else "spread"
        self.model = model
        self.settings = settings.model_copy(update={"excerpt": model.header["excerpt"] if model else stock_excerpt})
        if model is None:
            self.features = _stock_features(settings)

    def save(self, path: AnyPath) -> None:
        """Write the model file, atomically."""
        assert self.model
        write_atomically(Path(path).expanduser(), self.model.to_bytes())

    @cached_property
    def features(self) -> dict[str, Feature]:
        """Those of the model's features that a file can give."""
        assert self.model
        entries, scratch = self.model.header["features"], Path(tempfile.mkdtemp(prefix="earmark-"))
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        restored = (restore_feature(self.model, entry, self.settings, scratch) for entry in entries)
        if features := {feature.name: feature for feature in restored if feature.source != "social_tags"}:
            return features
        used = ", ".join(self.model.columns) or "no feature at all"
        raise UserError(f"the model cannot tag files, as it uses nothing that a file holds (it uses {used})")

    def tag(
        self,
        paths: AnyPath | Iterable[AnyPath],
        *,
        top: int | None = None,
        all: bool = False,
        min_probability: float = 0,
        cores: int | None = None,
    ) -> "pd.DataFrame":
        """Return `path, category, tag, probability` for files and folders, with a warning for each bad file.

        The rows are the tags that apply, which may be none, or each category's `top`, or `all`; less those under
        `min_probability`.
        """
        import pandas as pd

        rows, files, feedback = [], expand(paths), Feedback.read(self.settings)
        for file in self.tag_files(files, feedback, sys.maxsize if all else top, min_probability, cores):
            rows += [row[:4] for row in file.rows if row.tag]
            if file.problem:
                warnings.warn(file.problem, stacklevel=2)
        return pd.DataFrame(rows, columns=PredictionRow._fields[:4])

    def tag_files(
        self,
        files: list[str],
        feedback: Feedback,
        top: int | None,
        min_probability: float,
        cores: int | None,
        progress: Progress = silent,
    ) -> Iterator[TaggedFile]:
        """Yield the outcome for each file, in order. No song is given a tag that it has rejected or dismissed."""
        if top is not None and top < 1:
            raise UserError("top must be 1 or more")
        features = self.features
        with Work(self.settings, cores, progress, read_only=True) as work:
            corpus = read_files(list(map(song_of_file, files)), work, feedback)
            current = corpus.standings.current_of_written if self.model else corpus.standings.current
            tags = list(map(current, self.model.labels.tags if self.model else stock.TAGS))
            allowed = corpus.standings.allowed(list(dict.fromkeys(filter(None, tags))))
            work.progress = silent  # The batches are counted as one stage.
            for first in range(0, len(files), size := SONGS_PER_WORKER * work.workers.count):
                progress("Tagging", first, len(files))
                songs = corpus.songs[first : first + size]
                values = {source: describe(source, songs, features.values(), work) for source in SOURCES}
                data = FeatureSet(Corpus.of(songs), features, values, {}, work.cache, 0)
                found = (
                    predict(self.model, data, data.everyone) if self.model else stock.predict_stock(stock_logits(data))
                )
                predictions, asked = found.renamed(tags), allowed[first : first + size]
                by_song = prediction_rows(songs, predictions, asked, top=top, min_probability=min_probability)
                for song, rows, (is_usable, why) in zip(songs, by_song, _problems(data), strict=True):
                    yield TaggedFile(rows if is_usable else [], is_usable, _complaint(song.id, why, is_usable))


def stock_logits(data: FeatureSet) -> Floats:
    """Return (songs, `stock.OUTPUTS`), with NaN where a song lacks a network's feature."""
    absent = np.full((len(data.everyone), 50), np.nan, dtype=np.float32)
    blocks = (data.block(name, data.everyone).matrix if name in data.features else absent for name in stock.NETWORKS)
    return np.hstack([block[:, -50:] for block in blocks])


def _stock_features(settings: Settings) -> dict[str, Feature]:
    features, unavailable = prepare_features(stock.NETWORKS, settings)
    if not features:
        raise UserError(f"there are no stock tags without musicnn: {unavailable['musicnn']}")
    for name, why in unavailable.items():
        warnings.warn(f"{name} is left out: {why}", stacklevel=2)
    return features


def _problems(data: FeatureSet) -> Iterator[tuple[bool, list[str]]]:
    """Yield whether each song has anything to go by, and why any of its sources gave nothing."""
    by_source: dict[str, list[StepValues]] = {}
    for name, feature in data.features.items():
        by_source.setdefault(feature.source, []).append(data.values(name, data.everyone))
    present = {source: np.any([each.present() for each in steps], axis=0) for source, steps in by_source.items()}
    for song in data.everyone.tolist():
        # A title stands in for lyrics, but not for the song.
        sources = [source for source in by_source if not data.rows[source][song].is_title]
        reasons = {
            source: data.rows[source][song].problem
            or next(filter(None, (each[song] for each in by_source[source])), "")
            for source in sources
            if not present[source][song]
        }
        yield len(reasons) < len(sources), [f"{source}: {reason}" for source, reason in reasons.items() if reason]


def _complaint(path: str, problems: list[str], is_usable: bool) -> str:
    if is_usable and not problems:
        return ""
    why = "; ".join(problems) or "it has nothing that the model uses"
    return f"{path}: {why} ({'tagged all the same' if is_usable else 'not tagged'})"
