"""Datasets without labels, of files or signals that belong to no corpus."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from earmark._util.digests import digest
from earmark._util.workers import Workers, time_limit
from earmark.audio.excerpt import Excerpt
from earmark.corpus.cells import path_text
from earmark.corpus.folder import song_from_file
from earmark.corpus.songs import Corpus, Labels, Song
from earmark.errors import Missing, UserError
from earmark.experiment.dataset import Dataset
from earmark.experiment.extraction import Item
from earmark.settings import Settings

NOT_AUDIO = {".txt": "lyrics", ".lrc": "lyrics", ".jpg": "cover", ".jpeg": "cover", ".png": "cover"}
TAG_SECONDS = 30


def songs_of_files(files: Sequence[str], workers: Workers) -> list[Song]:
    """Return each file as a song, with its embedded tags and side files. A text or picture is a song of only that."""
    found = dict(workers.map(_read_song, files))
    bare = (Song(path_text(file), str(Path(file).absolute())) for file in files)
    return [song if isinstance(read := found[index], Missing) else read for index, song in enumerate(bare)]


def _read_song(file: str) -> Song:
    with time_limit(TAG_SECONDS):
        source = NOT_AUDIO.get(Path(file).suffix.lower())
        return Song(path_text(file), **{source: str(Path(file).absolute())}) if source else song_from_file(file)


def dataset_of_files(files: Sequence[str], settings: Settings, workers: Workers) -> Dataset:
    """Return a dataset whose ids are the paths as given."""
    if not files:
        raise UserError("there are no audio files among these paths")
    return _unlabelled(songs_of_files(files, workers), settings)


def dataset_of_signals(signals: Sequence[tuple[ArrayLike, int]], settings: Settings) -> tuple[Dataset, dict[str, Item]]:
    """Return a dataset whose ids count from 0, and each song's audio, cut as a file's would be."""
    items = {}
    for index, (samples, rate) in enumerate(signals):
        excerpt = _excerpt(np.asarray(samples), int(rate), settings)
        key = digest(excerpt.samples.tobytes(), excerpt.samples.shape, excerpt.rate, excerpt.start_seconds)
        items[str(index)] = Item(Song(str(index)), excerpt, key)
    return _unlabelled([item.song for item in items.values()], settings), items


def _excerpt(samples: np.ndarray, rate: int, settings: Settings) -> Excerpt:
    """librosa puts the channels first and soundfile last, so the shorter axis is taken for them."""
    channels = np.atleast_2d(samples.T if samples.ndim == 2 and len(samples) > samples.shape[1] else samples)
    if channels.ndim > 2 or len(channels) > 2 or not channels.size or rate < 1:
        raise UserError(f"give one or two channels of samples and their rate, not shape {samples.shape} at {rate}")
    if channels.dtype.kind != "f" or not np.isfinite(channels).all():
        raise UserError("samples must be finite floating-point numbers, with full scale at 1")
    start, end = (round(seconds * rate) for seconds in settings.excerpt)
    last = min(end, channels.shape[1])
    first = max(0, last - (end - start))
    return Excerpt(np.ascontiguousarray(channels[:, first:last]), rate, first / rate)


def _unlabelled(songs: list[Song], settings: Settings) -> Dataset:
    labels = Labels([], np.zeros((len(songs), 0), dtype=np.int8))
    return Dataset(settings, Corpus(songs, labels, no_labels="these songs have no labels"))
