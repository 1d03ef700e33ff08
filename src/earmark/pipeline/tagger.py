"""Tagging files with a model."""

import os
import tempfile
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from earmark._util.files import write_atomically
from earmark._util.types import Floats
from earmark._util.workers import Workers
from earmark.audio.decode import Span
from earmark.cache import Cache
from earmark.corpus.cells import path_text
from earmark.corpus.folder import find_audio
from earmark.corpus.songs import Song
from earmark.corpus.tags import Labels, Tag
from earmark.errors import Missing, UserError
from earmark.features.reading import Reader
from earmark.features.registry import Feature
from earmark.labels.albums import Albums
from earmark.labels.feedback import Feedback
from earmark.labels.standings import BARRED, Standings
from earmark.learning.base import Blocks, Prediction
from earmark.learning.model import Model
from earmark.options import validate
from earmark.pipeline.fingerprints import Fingerprints
from earmark.pipeline.loose_songs import songs_of_files
from earmark.pipeline.saved_features import drift, restore_feature
from earmark.pipeline.scanning import tags_of
from earmark.pipeline.song_steps import Item, context_items, extract_rows
from earmark.pipeline.values import Row, StepValues
from earmark.settings import Settings
from earmark.workspace.prediction_table import FileStates, PredictionRow, prediction_rows, renamed

if TYPE_CHECKING:
    import pandas as pd

AnyPath = str | os.PathLike[str]
FILES_PER_WORKER = 32  # at a time, so that tags appear as they are known


def load(model: AnyPath, **settings: Any) -> "Tagger":
    """Open a `model.earmark`, or raise `UserError`.

    The keywords are settings: `feature_files` and the place of any weights that it needs, the `cache` in which
    songs may have been described already, and the `answers` to obey.
    """
    tagger = Tagger(Model.read(Path(model).expanduser()), validate(Settings, settings))
    if changes := tagger.changes():
        warnings.warn(
            f"{model} was trained with {', '.join(changes)}. Its tags may be off: train it again.", stacklevel=2
        )
    return tagger


class TaggedFile(NamedTuple):
    """What came of one file."""

    path: str  # as it was given, in the form of `path_text`
    rows: list[PredictionRow]
    is_usable: bool  # whether it had anything to go by; if so, it may still have no rows
    problem: str  # a line for the user, if anything could not be read


class FileTagger(ABC):
    """Tags files that belong to no corpus. What the settings' cache has of them is not computed again."""

    settings: Settings

    @property
    @abstractmethod
    def labels(self) -> Labels:
        """The vocabulary."""

    @property
    @abstractmethod
    def excerpt(self) -> Span:
        """The part of each song to listen to."""

    @property
    @abstractmethod
    def features(self) -> dict[str, Feature]:
        """The features to extract, by name."""

    @abstractmethod
    def predict(self, blocks: Blocks, songs: int) -> Prediction:
        """Score songs from their features."""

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
        for file in self.tag_files(files, feedback, top=top, all=all, min_probability=min_probability, cores=cores):
            rows += [row[:4] for row in file.rows if row.tag]
            if file.problem:
                warnings.warn(file.problem, stacklevel=2)
        return pd.DataFrame(rows, columns=PredictionRow._fields[:4])

    def tag_files(
        self,
        files: list[str],
        feedback: Feedback,
        *,
        top: int | None,
        all: bool,
        min_probability: float,
        cores: int | None,
    ) -> Iterator[TaggedFile]:
        """Yield the outcome for each file, in order. No song is given a tag that it has rejected or dismissed."""
        if top is not None and top < 1:
            raise UserError("top must be 1 or more")
        top = len(self.labels.tags) if all else top
        cache = Cache(self.settings.cache, read_only=True)
        with Workers(cores) as workers:
            identify = Fingerprints(cache, workers, self.settings.decode_seconds)
            for first in range(0, len(files), size := FILES_PER_WORKER * workers.count):
                songs, scanned = songs_of_files(files[first : first + size], workers)
                tags, (blocks, described) = tags_of(songs, scanned), self._describe(songs, cache, workers)
                standings = feedback.resolve_files(songs, tags, Albums(songs, tags, identify), identify)
                labels, prediction = renamed(self.current_tags(standings), self.predict(blocks, len(songs)))
                asked = np.ones(prediction.scores.shape, dtype=bool)
                for column, tag in enumerate(labels.tags):
                    asked[standings.record(tag).rows(*BARRED), column] = False
                states = FileStates.of(identify([song.path for song in songs]), tags, labels.categories)
                paths = [song.id for song in songs]
                by_file = prediction_rows(
                    paths, labels, prediction, asked, tags, states, top=top, min_probability=min_probability
                )
                for file, rows in zip(described, by_file, strict=True):
                    yield file._replace(rows=rows) if file.is_usable else file

    def current_tags(self, standings: Standings) -> list[Tag | None]:
        """Return what each tag of the vocabulary is called after the user's edits."""
        return list(map(standings.current_of_written, self.labels.tags))

    def _describe(
        self, songs: list[Song], cache: Cache, workers: Workers
    ) -> tuple[dict[str, Floats], list[TaggedFile]]:
        """Return the songs' blocks, and all of their outcomes but the rows."""
        problems: list[list[str]] = [[] for _ in songs]
        blocks: dict[str, Floats] = {}
        usable = np.zeros(len(songs), dtype=bool)
        for source in dict.fromkeys(feature.source for feature in self.features.values()):
            features = [feature for feature in self.features.values() if feature.source == source]
            items = {song.id: Item(song) for song in songs} if source == "audio" else context_items(songs, source)
            reader = Reader(source, self.excerpt, self.settings.decode_seconds)
            by_id = extract_rows(items, features, reader, cache, workers)
            rows = [by_id[song.id] for song in songs]
            values = [StepValues(feature.step, rows) for feature in features]
            blocks |= {feature.name: self._block(feature, own) for feature, own in zip(features, values, strict=True)}
            present = np.any([own.present() for own in values], axis=0)
            usable |= present & [not row.is_title for row in rows]  # a title stands in for lyrics, not for the song
            for song in np.flatnonzero(~present):
                problems[song] += _problems(source, rows[song], [own[song] for own in values])
        return blocks, [
            TaggedFile(song.id, [], is_usable, _complaint(song.id, why, is_usable))
            for song, is_usable, why in zip(songs, usable.tolist(), problems, strict=True)
        ]

    def _block(self, feature: Feature, values: StepValues) -> Floats:
        return values.matrix(len(feature.columns))


class Tagger(FileTagger):
    """A model with the features that it needs. Made by `earmark.train` and `earmark.load`."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model = model
        self.settings = settings
        self._scratch = tempfile.TemporaryDirectory(prefix="earmark-")

    def save(self, path: AnyPath) -> None:
        """Write the model file, atomically."""
        write_atomically(Path(path).expanduser(), self.model.to_bytes())

    @cached_property
    def features(self) -> dict[str, Feature]:
        """Those of the model's features that a file can give."""
        entries, scratch = self.model.header["features"], Path(self._scratch.name)
        restored = (restore_feature(self.model, entry, self.settings, scratch) for entry in entries)
        if features := {feature.name: feature for feature in restored if feature.source != "social_tags"}:
            return features
        used = ", ".join(self.model.columns) or "no feature at all"
        raise UserError(f"the model cannot tag files, as it uses nothing that a file holds (it uses {used})")

    def changes(self) -> list[str]:
        """Return what has changed under the model since it was trained, and may move its numbers."""
        entries = [entry for entry in self.model.header["features"] if entry["name"] in self.features]
        return sorted(
            {change for entry in entries for change in drift(self.model, entry, self.features[entry["name"]])}
        )

    @property
    def labels(self) -> Labels:
        return self.model.labels

    @property
    def excerpt(self) -> Span:
        return self.model.header["excerpt"]

    def predict(self, blocks: Blocks, songs: int) -> Prediction:
        return self.model.predict(blocks, songs)

    def _block(self, feature: Feature, values: StepValues) -> Floats:
        width = len(self.model.columns[feature.name])
        if not feature.is_fitted:
            return values.matrix(width)
        step: Any = feature.new_step(0)
        return values.matrix(width, step.restore(self.model.part(f"steps/{feature.name}/")).transform)


def _problems(source: str, row: Row, values: list[Any]) -> list[str]:
    reason = row.problem or next((str(value) for value in values if isinstance(value, Missing)), "")
    return [f"{source}: {reason}"] if reason and not row.is_title else []


def _complaint(path: str, problems: list[str], is_usable: bool) -> str:
    if is_usable and not problems:
        return ""
    why = "; ".join(problems) or "it has nothing that the model uses"
    return f"{path}: {why} ({'tagged all the same' if is_usable else 'not tagged'})"


def expand(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    """Return files as given, and the audio files in folders, each starting with its folder as given."""
    files = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.path.expanduser(given)  # noqa: PTH111 (pathlib would drop a leading ./)
        if not os.path.lexists(path):
            raise UserError(f"there is no file or folder at {path_text(path)}")
        files += find_audio(path) if Path(path).is_dir() else [path]
    return list(dict.fromkeys(files))
