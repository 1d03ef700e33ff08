"""Writes that leave a file either old or new, never partial."""

import os
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL_SUFFIX = ".earmark-partial"
ABANDONED_SECONDS = 3600
_MACHINE = f"{zlib.crc32(os.fsencode(os.uname().nodename)):08x}"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{_MACHINE}-{os.getpid()}-{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file's content. It keeps its mode, and a symbolic link to it stays one."""
    path = Path(os.path.realpath(path))
    with atomic(path) as partial:
        partial.touch()
        with suppress(OSError):  # The file may be new, or on a drive without modes.
            shutil.copymode(path, partial)
            partial.chmod(partial.stat().st_mode | 0o200)
        partial.write_bytes(content)


def remove_abandoned(folders: Iterable[Path]) -> None:
    """Delete the temporary files that killed processes left in some folders. Another machine's must be old."""
    for partial in (file for folder in folders for file in folder.glob(f".*{PARTIAL_SUFFIX}")):
        with suppress(OSError):
            if _is_abandoned(partial):
                partial.unlink()


def _is_abandoned(partial: Path) -> bool:
    if writer := re.match(rf"\.{_MACHINE}-(\d+)-", partial.name):
        return not _is_running(int(writer[1]))
    return partial.stat().st_mtime < time.time() - ABANDONED_SECONDS


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)  # The signal 0 is not sent.
    except ProcessLookupError:
        return False
    return True
