"""Datasets without labels, of files or signals that belong to no corpus."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from earmark._util.digests import file_stat
from earmark._util.workers import Workers, time_limit
from earmark.audio.encode import write_audio
from earmark.corpus.cells import path_text
from earmark.corpus.folder import song_from_file
from earmark.corpus.songs import Corpus, Song
from earmark.corpus.tags import Labels
from earmark.errors import Missing, UserError
from earmark.pipeline.dataset import Dataset
from earmark.pipeline.scanning import FILES_PER_WORKER, ScannedFile
from earmark.settings import Settings
from earmark.tagfiles.embedded import read_embedded

NOT_AUDIO = {".txt": "lyrics", ".lrc": "lyrics", ".jpg": "cover", ".jpeg": "cover", ".png": "cover"}
TAG_SECONDS = 30


def songs_of_files(files: Sequence[str], workers: Workers) -> tuple[list[Song], dict[str, ScannedFile]]:
    """Return each file as a song, with its embedded tags and side files, and the audio files by their songs' paths.

    A text or picture is a song of only that.
    """
    found = dict(workers.map(_read_song, files, per_worker=FILES_PER_WORKER))
    songs, scanned = [], {}
    for index, file in enumerate(files):
        read = found[index]
        song, state = (Song(path_text(file), str(Path(file).absolute())), None) if isinstance(read, Missing) else read
        songs.append(song)
        if state:
            scanned[song.path] = state
    return songs, scanned


def _read_song(file: str) -> tuple[Song, ScannedFile | None]:
    if source := NOT_AUDIO.get(Path(file).suffix.lower()):
        return Song(path_text(file), **{source: str(Path(file).absolute())}), None
    with time_limit(TAG_SECONDS):
        scanned = ScannedFile(file_stat(file), read_embedded(file))
        return song_from_file(file, scanned.embedded), scanned


def dataset_of_files(files: Sequence[str], settings: Settings, workers: Workers) -> Dataset:
    """Return a dataset whose ids are the paths as given."""
    if not files:
        raise UserError("there are no audio files among these paths")
    return _unlabelled(songs_of_files(files, workers)[0], settings)


def dataset_of_signals(signals: Sequence[tuple[ArrayLike, int]], settings: Settings, scratch: Path) -> Dataset:
    """Return a dataset whose ids count from 0. Each signal becomes a file in `scratch`, to be read as any other is."""
    songs = []
    for index, (samples, rate) in enumerate(signals):
        file = write_audio(scratch / f"{index}.wav", _channels(np.asarray(samples), rate), int(rate), codec="pcm_f32le")
        songs.append(Song(str(index), str(file)))
    return _unlabelled(songs, settings)


def _channels(samples: np.ndarray, rate: int) -> np.ndarray:
    """librosa puts the channels first and soundfile last, so the shorter axis is taken for them."""
    channels = np.atleast_2d(samples.T if samples.ndim == 2 and len(samples) > samples.shape[1] else samples)
    if channels.ndim > 2 or len(channels) > 8 or not channels.size or rate < 1:
        raise UserError(f"give up to eight channels of samples and their rate, not shape {samples.shape} at {rate}")
    if channels.dtype.kind != "f" or not np.isfinite(channels).all():
        raise UserError("samples must be finite floating-point numbers, with full scale at 1")
    return channels


def _unlabelled(songs: list[Song], settings: Settings) -> Dataset:
    labels = Labels([], np.zeros((len(songs), 0), dtype=np.int8))
    return Dataset(settings, Corpus(songs, labels, no_labels="these songs have no labels"))
