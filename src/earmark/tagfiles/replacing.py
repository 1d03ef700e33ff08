"""Putting a changed copy in the place of a user's file, so that a kill leaves it either old or new."""

import ctypes
import errno
import fcntl
import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from earmark._util.files import PARTIAL_SUFFIX
from earmark.errors import Missing

LOCK_SUFFIX = ".earmark-lock"
_COPYFILE_ACL, _COPYFILE_XATTR = 1, 4  # from macOS's copyfile.h
_DENIED_OR_ABSENT = (errno.EACCES, errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENODATA, errno.EINVAL)


def check_writable(path: Path) -> None:
    """Raise `Missing` if a file cannot be replaced."""
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise Missing("the file is read-only")
    if not os.access(path.parent, os.W_OK):
        raise Missing("its folder is read-only, and a safe write needs a copy there")


def side_file(path: Path, suffix: str) -> Path:
    """Return a hidden name that follows from a file's, so that the next write clears what a killed one left."""
    return path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:32]}{suffix}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty file, which replaces `path` and takes its attributes when the block ends without an error."""
    copy = side_file(path, PARTIAL_SUFFIX)
    with _locked(side_file(path, LOCK_SUFFIX)):
        before = path.stat()
        try:
            copy.unlink(missing_ok=True)
            copy.touch(mode=stat.S_IRUSR | stat.S_IWUSR, exist_ok=False)
            yield copy
            _copy_attributes(path, copy, before)
            with copy.open("rb") as written:
                os.fsync(written.fileno())
            now = path.stat()
            if (now.st_ino, now.st_size, now.st_mtime_ns) != (before.st_ino, before.st_size, before.st_mtime_ns):
                raise Missing("another program has changed it; write again")
            copy.replace(path)
        except BaseException:
            copy.unlink(missing_ok=True)
            raise


@contextmanager
def _locked(lock: Path) -> Iterator[None]:
    """Keep two writes from sharing a copy. On an SMB share, a lock on the song itself would bar reading it."""
    with lock.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_held = os.path.samestat(os.fstat(file.fileno()), lock.stat())  # Its last holder may have removed it.
        except (BlockingIOError, FileNotFoundError):
            is_held = False
        if not is_held:
            raise Missing("another program is writing to it")
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


def _copy_attributes(path: Path, copy: Path, status: os.stat_result) -> None:
    for owner in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):  # Only root may give a file away.
            os.chown(copy, *owner)
    if sys.platform == "darwin":  # There Python has no calls for extended attributes, such as Finder's tags.
        system = ctypes.CDLL(None, use_errno=True)
        if system.copyfile(os.fsencode(path), os.fsencode(copy), None, _COPYFILE_ACL | _COPYFILE_XATTR) < 0:
            raise Missing(f"cannot keep its extended attributes: {os.strerror(ctypes.get_errno())}")
    elif hasattr(os, "listxattr"):
        _copy_extended_attributes(path, copy)
    with suppress(PermissionError):  # FAT drives have no permissions to set.
        copy.chmod(stat.S_IMODE(status.st_mode))
    if hasattr(os, "chflags"):
        with _where_allowed():
            os.chflags(copy, getattr(status, "st_flags", 0))


def _copy_extended_attributes(path: Path, copy: Path) -> None:
    with _where_allowed():
        # An access control list comes last, as it may take away the right to set the others.
        for name in sorted(os.listxattr(path), key=lambda name: name.startswith("system.")):
            with _where_allowed():
                os.setxattr(copy, name, os.getxattr(path, name))


@contextmanager
def _where_allowed() -> Iterator[None]:
    """Pass over what the system denies or lacks. A full disk or a read error still fails the write."""
    try:
        yield
    except OSError as error:
        if error.errno not in _DENIED_OR_ABSENT:
            raise
