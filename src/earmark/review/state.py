"""What the server holds: the learned library, opened again whenever `learn` has replaced it."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from earmark._util.digests import file_stat
from earmark._util.workers import StageProgress, Workers
from earmark.cache import Cache
from earmark.config import USER_DATA, read_config
from earmark.corpus.answers import StoredAnswer
from earmark.corpus.songs import Song
from earmark.errors import UserError
from earmark.experiment.answered import Identity, SongMatcher
from earmark.library.catalogue import Catalogue
from earmark.library.index import read_index
from earmark.library.results_folder import INDEX
from earmark.library.searching import TextSearch
from earmark.options import validate
from earmark.review.jobs import EXPECTED, Jobs
from earmark.settings import Settings

if TYPE_CHECKING:
    from earmark.library.undo import UndoPlan
    from earmark.library.writing import Plan


class Library:
    """One index. The page knows a song by a digest of its id, which outlasts learning again and is never a path."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stat = file_stat(index_file(settings))
        index = read_index(settings.results)
        places = settings.model_dump(mode="json", include={"cache", "sentence_encoder"})  # these may have moved since
        self.index = replace(index, settings=index.settings | places)
        self.catalogue = Catalogue(self.index, settings.answers or USER_DATA, self._match)
        self.ids = [hashlib.blake2b(song.id.encode(), digest_size=8).hexdigest() for song in index.songs]
        self._rows = {name: row for row, name in enumerate(self.ids)}

    @cached_property
    def search(self) -> TextSearch:
        """Finds songs by their names."""
        return TextSearch(self.index.songs)

    def row(self, name: str) -> int:
        """Return the row of the song that the page means."""
        if name not in self._rows:
            raise UserError("that song is not in the library")
        return self._rows[name]

    def known_rows(self, names: list[str]) -> list[int]:
        """Return the rows of those songs that are still in the library."""
        return [self._rows[name] for name in names if name in self._rows]

    def has_file(self, row: int) -> bool:
        """Return whether a song's file is there now."""
        return os.path.isfile(self.index.songs[row].path)  # noqa: PTH113 (Path raises where a parent is closed to us)

    @contextmanager
    def matcher(self, progress: StageProgress | None = None) -> Iterator[SongMatcher]:
        """Yield what takes many songs' fingerprints, in workers and through the cache."""
        with Workers(progress=progress) as workers:
            yield SongMatcher(self.index.songs, self.settings, Cache(self.settings.cache), workers)

    def _match(self, answers: list[StoredAnswer]) -> dict[Identity, int | None]:
        with self.matcher() as matcher:
            return matcher.match(answers)


def index_file(settings: Settings) -> Path:
    """Return where `learn` leaves its index."""
    return Path(settings.results).expanduser() / INDEX


class Session:
    """All tabs share it. Hold `lock` while using the library's catalogue or starting a job."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.jobs = Jobs()
        self.settings = validate(Settings, read_config({}))
        self.previewed: tuple[int, Plan | UndoPlan] | None = None  # with the number of the job that planned it
        self._library: Library | None = None

    @property
    def library(self) -> Library:
        """Raises `UserError`, with what to run, if nothing has been learned."""
        with self.lock:
            if self._library is None or self._library.stat != file_stat(index_file(self.settings)):
                self.settings = validate(Settings, read_config({}))
                self._library = Library(self.settings)
            return self._library

    def prepare(self) -> None:
        """Open the library while the browser starts. The page will ask again, and be told of any fault."""
        with self.lock, suppress(*EXPECTED):
            self.library.catalogue.tags()

    def song(self, name: str) -> Song:
        """Return a song for playing or showing, without waiting for other requests."""
        library = self._library or self.library
        return library.index.songs[library.row(name)]
