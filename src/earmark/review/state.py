"""What the server holds: the learned library, opened again whenever `learn` has replaced it."""

import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from earmark._util.digests import file_stat
from earmark._util.progress import Progress
from earmark.corpus.songs import Song
from earmark.errors import UserError
from earmark.review.jobs import EXPECTED, Jobs
from earmark.search.catalogue import open_catalogue
from earmark.search.text_search import TextSearch
from earmark.workspace import Workspace
from earmark.workspace.results import INDEX

if TYPE_CHECKING:
    from earmark.writes.plan import Fault

CarryOut = Callable[[Progress], tuple[int, list["Fault"]]]  # returns how many files it changed, and which it did not


class Library:
    """One index. The page knows a song by a digest of its id, which outlasts learning again and is never a path."""

    def __init__(self, workspace: Workspace) -> None:
        self.stat = file_stat(index_file(workspace))
        self.catalogue = open_catalogue(workspace)
        self.index = index = self.catalogue.index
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

    def check_audio(self, row: int) -> None:
        """Refuse an answer about a song whose file now plays another."""
        from earmark.audio.fingerprint import fingerprint

        song = self.index.songs[row]
        if song.fingerprint and fingerprint(song.path) not in ("", song.fingerprint):
            raise UserError(f"{song.id} has other audio than when the library was learned; learn again")


def index_file(workspace: Workspace) -> Path:
    """Return where `learn` leaves its index."""
    return workspace.results.path / INDEX


class Session:
    """All tabs share it. Hold `lock` while using the library's catalogue or starting a job."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.jobs = Jobs()
        self.workspace = Workspace.open()
        self.previewed: tuple[int, CarryOut] | None = None  # after its job's number
        self._library: Library | None = None

    @property
    def library(self) -> Library:
        """Raises `UserError`, with what to run, if nothing has been learned."""
        with self.lock:
            if self._library is None or self._library.stat != file_stat(index_file(self.workspace)):
                self.workspace = Workspace.open()
                self._library = Library(self.workspace)
            return self._library

    def prepare(self) -> None:
        """Open the library while the browser starts. The page will ask again, and be told of any fault."""
        with self.lock, suppress(*EXPECTED):
            self.library.catalogue.tags()

    def song(self, name: str) -> Song:
        """Return a song for playing or showing, without waiting for other requests."""
        library = self._library or self.library
        return library.index.songs[library.row(name)]
