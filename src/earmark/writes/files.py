"""The files that a write or an undo is about, read as they are now, with the rest of their albums."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from earmark._util.progress import Progress, silent
from earmark.corpus.folder import is_audio
from earmark.corpus.listing import Listings
from earmark.corpus.songs import Song
from earmark.labels.albums import DISC_FOLDER, album_folder
from earmark.labels.corpus import Corpus
from earmark.labels.feedback import Feedback
from earmark.labels.read import read_corpus, read_files
from earmark.settings import Settings
from earmark.settings.sources import load_settings
from earmark.work import Work
from earmark.workspace import Workspace


def read_library(settings: Settings, feedback: Feedback, progress: Progress = silent) -> Corpus:
    """Read the songs that the settings name. Only files that have changed since `learn` are opened."""
    playlists = [playlist for playlist in settings.playlists if playlist.exists()]  # `learn` names the others.
    with Work(settings.model_copy(update={"playlists": playlists}), progress=progress) as work:
        return read_corpus(work, feedback, identify=True)


def corpora(
    library: Corpus | None, paths: Iterable[str], settings: Settings, feedback: Feedback
) -> Iterator[tuple[Corpus, dict[str, int]]]:
    """Yield the library and then the files outside it, each with the rows of those absolute `paths` that it has."""
    rows = {path: library.finder.file(path) if library else None for path in paths}
    if library:
        yield library, {path: row for path, row in rows.items() if row is not None}
    if real := {path: os.path.realpath(path) for path, row in rows.items() if row is None}:
        numbers = {path: row for row, path in enumerate(dict.fromkeys(real.values()))}
        beside = [Song(path, path) for path in _in_album_folders(numbers) if path not in numbers]
        with Work(settings, read_only=True) as work:
            others = read_files([Song(path, path) for path in numbers], work, feedback, beside)
        yield others, {path: numbers[target] for path, target in real.items()}


def bare_settings(workspace: Workspace) -> Settings | None:
    """Return settings that list the songs which this folder is about and read no labels, if there are such songs."""
    settings = workspace.settings
    songs = settings.songs or workspace.results.noted_songs()
    if not songs or (isinstance(songs, str | Path) and not os.path.lexists(songs)):
        return None
    places = settings.model_dump(include={"audio_folder", "subset", "results", "cache", "decode_seconds"})
    return load_settings(places, {"songs": songs, "tags": [], "group_by": "none"})


def _in_album_folders(paths: Iterable[str]) -> list[str]:
    """Return all the songs in the folders of these files' albums."""
    listings, folders = Listings(), dict.fromkeys(map(album_folder, paths))
    discs = [
        each.path
        for folder in folders
        for each in listings[folder].entries.values()
        if DISC_FOLDER.fullmatch(each.name)
    ]
    beside = (each.path for folder in [*folders, *discs] for each in listings[folder].entries.values())
    return list(dict.fromkeys(filter(is_audio, beside)))
