"""Content hashes and file stats."""

import hashlib
import json
import os
from pathlib import Path


def digest(*parts: object) -> str:
    """Return 128 bits, in hex, that stand for bytes and for anything that JSON can hold."""
    hashed = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes | memoryview) else json.dumps(part, default=str).encode()
        hashed.update(len(content).to_bytes(8))
        hashed.update(content)
    return hashed.hexdigest()[:32]


def content_digest(path: Path) -> str:
    """Return the digest of a file, or of the files in a folder, wherever they lie."""
    if path.is_dir():
        return digest([(entry.name, content_digest(entry)) for entry in sorted(path.iterdir())])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def file_stat(path: str | Path) -> tuple[int, int, int]:
    """Return a file's size, mtime and ctime (tag editors can keep the first two), or zeros if it is absent."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path per song would double the time of a run with nothing to do)
    except (OSError, ValueError):
        return 0, 0, 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stat_digest(*paths: Path | None) -> str:
    """Return a digest that changes with any of these files, or with any file below these folders."""
    files = (file for path in paths if path for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    return digest([(file, file_stat(file)) for file in files])
