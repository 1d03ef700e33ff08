"""The results folder, in which only what earmark made may be replaced."""

import errno
import fcntl
import itertools
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from earmark._util.digests import content_digest, digest
from earmark._util.files import PARTIAL_SUFFIX, atomic, write_atomically
from earmark.errors import UserError
from earmark.settings.sources import short_path, songs_key

MODEL, PREDICTIONS = "model.earmark", "predictions.csv"
INDEX, LEFT_OUT = "index.npz", "left_out.csv"  # of `earmark learn`
_THREADS = threading.Lock()  # a lock on a file does not exclude the threads of its own process


class ResultsFolder:
    """`.made/` has a record for each file that earmark wrote here, with the digests of its last two contents."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.intermediate = self.path / "intermediate"
        self.records = self.path / ".made"

    def lock(self) -> int:
        """Hold the folder until the returned descriptor is closed. Unlike Snakemake's lock, it dies with its owner."""
        self.records.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.records / ".lock", os.O_CREAT | os.O_RDWR, 0o666)
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if error.errno in (errno.EACCES, errno.EAGAIN):
                raise UserError(f"another run is using {self.path}. Wait for it, or set `results` elsewhere.") from None
            raise
        return descriptor

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for a block, which waits for any such block in another thread."""
        with _THREADS:
            descriptor = self.lock()
            try:
                yield
            finally:
                os.close(descriptor)

    def disown_runs(self) -> None:
        """Stop the jobs of a killed run from publishing, and have the next run publish its own model again."""
        if (token := self.intermediate / "token").exists():
            token.write_text("")
        (self.intermediate / "published").unlink(missing_ok=True)

    def record(self, file: Path, content: Path) -> None:
        """Note that `file` is about to be replaced by `content`. Whichever of them a kill leaves is known as ours."""
        if not file.is_relative_to(self.intermediate):
            before = [content_digest(file)] if file.exists() and not self.is_edited(file) else []
            write_atomically(self._record(file), " ".join([content_digest(content), *before]).encode())

    def is_foreign(self, file: Path) -> bool:
        """Return whether there is something at this path that earmark did not put there."""
        return os.path.lexists(file) and not self._record(file).exists()

    def is_edited(self, file: Path) -> bool:
        """Return whether a file is foreign, or has changed since earmark wrote it."""
        if file.exists() and self._record(file).exists():
            return content_digest(file) not in self._record(file).read_text().split()
        return self.is_foreign(file)

    def refuse_foreign(self, *files: Path) -> None:
        """Raise `UserError` if writing these files would replace something of the user's."""
        if foreign := [str(file) for file in files if self.is_foreign(file)]:
            raise UserError(
                f"earmark did not make {', '.join(foreign)}, or has no record of it, as of the results of 0.1.0. "
                "Move it away, or set `results` elsewhere."
            )

    def set_aside(self, file: Path) -> Path | None:
        """Move a file that the user has edited to a free name beside it, and return that."""
        if not self.is_edited(file):
            return None
        names = (file.with_stem(f"{file.stem}.edited-{number}") for number in itertools.count(1))
        return file.rename(next(name for name in names if not os.path.lexists(name)))

    def publish(self, files: Mapping[Path, bytes]) -> None:
        """Replace some files, once all of them are whole."""
        self.refuse_foreign(*files)
        with ExitStack() as renames:
            for file, content in files.items():
                partial = renames.enter_context(atomic(file))
                partial.write_bytes(content)
                self.record(file, partial)

    def remove_partial_files(self) -> None:
        """Delete what killed processes left half written. The folder must be held."""
        for left_by_a_kill in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            left_by_a_kill.unlink(missing_ok=True)

    def holds_own_songs(self) -> bool:
        """Return whether the results here are of anything but the bundled example."""
        return not (self.records / ".example").exists() and any(
            map(os.path.exists, [self.records / ".own", self.path / MODEL])
        )

    def note_songs(self, songs: str, *, is_example: bool = False) -> None:
        """Remember what the results here are of, by its `songs_key`, and whether that is the bundled example."""
        (self.records / (".own" if is_example else ".example")).unlink(missing_ok=True)
        write_atomically(self.records / (".example" if is_example else ".own"), os.fsencode(short_path(songs)))

    def noted_songs(self) -> str:
        """Return what `note_songs` was last told of the user's own songs, if anything."""
        noted = file.read_bytes() if (file := self.records / ".own").exists() else b""
        return songs_key(os.fsdecode(noted)) if noted else ""

    def _record(self, file: Path) -> Path:
        return self.records / digest(os.path.relpath(file, self.path))
