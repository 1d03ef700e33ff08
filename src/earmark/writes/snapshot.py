"""The files that a write or an undo is about, as they are now, with the rest of their albums."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from earmark._util.digests import file_stat
from earmark._util.workers import Workers
from earmark.cache import Cache
from earmark.corpus.folder import complete, is_audio
from earmark.corpus.identity import Identify
from earmark.corpus.listing import Listings
from earmark.corpus.playlists import SongFinder
from earmark.corpus.songs import Song
from earmark.labels.albums import DISC_FOLDER, Albums, album_folder
from earmark.labels.standings import Evidence, Standings
from earmark.pipeline.fingerprints import Fingerprints
from earmark.pipeline.scanning import ScannedFile, scan
from earmark.settings import Settings
from earmark.tagfiles.embedded import Embedded, read_embedded
from earmark.workspace import Workspace


@dataclass(frozen=True)
class Snapshot:
    """Some songs, with a file for each. Only a library has `evidence`; other files have just their own tags."""

    workspace: Workspace
    songs: list[Song]
    files: list[ScannedFile]
    identify: Identify
    evidence: Evidence | None = None
    wanted: frozenset[str] = frozenset()  # of other files, the paths that are not only there as part of an album

    @classmethod
    def of_library(cls, workspace: Workspace, settings: Settings, workers: Workers) -> "Snapshot":
        """Read the songs that the settings name. Only files that have changed since `learn` are opened."""
        playlists = [playlist for playlist in settings.playlists if playlist.exists()]  # `learn` names the others.
        settings, cache = settings.model_copy(update={"playlists": playlists}), Cache(settings.cache)
        identify = Fingerprints(cache, workers, settings.decode_seconds)
        corpus, files = scan(settings, cache, workers, identify)
        scanned = [files.get(song.path) or ScannedFile((0, 0, 0), Embedded()) for song in corpus.songs]
        return cls(workspace, corpus.songs, scanned, identify, corpus.standings.evidence if corpus.standings else None)

    @classmethod
    def of_files(cls, workspace: Workspace, paths: Sequence[str]) -> "Snapshot":
        """Read some files, and then the other songs in their albums' folders."""
        from earmark.audio.fingerprint import fingerprint

        listings, known = Listings(), cache(fingerprint)
        folders = dict.fromkeys(map(album_folder, paths))
        discs = (each.path for folder in folders for each in listings[folder].entries.values() if _is_disc(each))
        beside = (each.path for folder in [*folders, *discs] for each in listings[folder].entries.values())
        songs, files = [], []
        for path in dict.fromkeys([*paths, *filter(is_audio, beside)]):
            files.append(ScannedFile(file_stat(path), read_embedded(path)))
            songs.append(complete(Song(path, path), files[-1].embedded, listings[path.rpartition(os.sep)[0]]))
        return cls(
            workspace, songs, files, lambda paths: [path and known(path) for path in paths], None, frozenset(paths)
        )

    @cached_property
    def tags(self) -> list[Embedded]:
        return [file.embedded for file in self.files]

    @cached_property
    def albums(self) -> Albums:
        return Albums(self.songs, self.tags, self.identify, self.workspace.library)

    @cached_property
    def standings(self) -> Standings:
        feedback = self.workspace.answers.feedback()
        if self.evidence:
            return feedback.resolve(self.evidence, self.songs, self.identify)

        def identify_wanted(paths: Sequence[str]) -> list[str]:
            return self.identify([path if path in self.wanted else "" for path in paths])

        return feedback.resolve_files(self.songs, self.tags, self.albums, identify_wanted)

    @cached_property
    def finder(self) -> SongFinder:
        return SongFinder(self.songs)

    def same_file(self, row: int) -> list[int]:
        """Return all the songs that are this song's file, as links may give it several names."""
        alike = self._by_stat[self.files[row].stat] if any(self.files[row].stat) else [row]
        if len(alike) == 1:
            return alike
        real = os.path.realpath(self.songs[row].path)
        return [other for other in alike if os.path.realpath(self.songs[other].path) == real]

    @cached_property
    def _by_stat(self) -> dict[tuple[int, int, int], list[int]]:
        rows: dict[tuple[int, int, int], list[int]] = {}
        for row, file in enumerate(self.files):
            rows.setdefault(file.stat, []).append(row)
        return rows


def snapshots(
    workspace: Workspace, library: Snapshot | None, paths: Iterable[str]
) -> Iterator[tuple[Snapshot, dict[str, int]]]:
    """Yield the library and then the files outside it, each with the rows of those absolute `paths` that it has."""
    rows = {path: library.finder.file(path) if library else None for path in paths}
    if library:
        yield library, {path: row for path, row in rows.items() if row is not None}
    if real := {path: os.path.realpath(path) for path, row in rows.items() if row is None}:
        numbers = {path: row for row, path in enumerate(dict.fromkeys(real.values()))}
        yield Snapshot.of_files(workspace, list(numbers)), {path: numbers[target] for path, target in real.items()}


def bare_settings(workspace: Workspace) -> Settings | None:
    """Return settings that list the songs which this folder is about and read no labels, if there are such songs."""
    settings = workspace.settings
    songs = settings.songs or workspace.results.noted_songs()
    if not songs or (isinstance(songs, str | Path) and not os.path.lexists(songs)):
        return None
    places = settings.model_dump(include={"audio_folder", "subset", "results", "cache", "decode_seconds"})
    return Settings.model_validate(places | {"songs": songs, "tags": [], "group_by": "none"})


def _is_disc(entry: os.DirEntry[str]) -> bool:
    return DISC_FOLDER.fullmatch(entry.name) is not None
