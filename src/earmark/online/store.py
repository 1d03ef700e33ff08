"""What the services answered, kept so that nothing is asked twice.

This is users' data, and every later release must open it whole. docs/online.md gives the layout, and
tests/online/store_v1 holds a sample. A change to an entry's meaning needs a higher `VERSION` and a reader for the old.
"""

import hashlib
import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from earmark._util.files import write_atomically

VERSION = 1


@dataclass(frozen=True)
class LookupResult:
    """`reason` says why there is nothing. What is found is in one of the other fields."""

    status: Literal["found", "not_found", "failed"]
    reason: str = ""
    file: str = ""  # the path of UTF-8 lyrics, or of an image
    tags: dict[str, float] | None = None  # relevance from 0 to 1
    descriptors: list[float] | None = None  # of a cover that may not be kept


class NewerEntry(Exception):
    """A later release wrote this entry, so that it can be neither read nor replaced."""


class Store:
    """Entries are JSON objects, found by a topic (the service and the kind of question) and the names asked about."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def read(self, topic: str, question: Sequence[str]) -> dict[str, Any] | None:
        """Return the stored answer, or nothing if it is absent or damaged."""
        try:
            entry = json.loads(self._path(topic, question).read_bytes())
            if entry["version"] > VERSION:
                raise NewerEntry
            answer = entry["answer"]
            if entry["checksum"] != _digest(_canonical(answer)):
                return None
            if name := answer.get("file"):
                path = self._file(name)
                return {**answer, "file": str(path)} if _digest(path.read_bytes()) == path.stem else None
            return answer
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def write(self, topic: str, question: Sequence[str], answer: dict[str, Any]) -> None:
        """Store an answer, whose `file`, if it has one, came from `keep`."""
        if "file" in answer:
            answer = {**answer, "file": Path(answer["file"]).name}
        entry = {
            "version": VERSION,
            "question": list(question),
            "asked": datetime.now(UTC).date().isoformat(),
            "answer": answer,
            "checksum": _digest(_canonical(answer)),
        }
        write_atomically(self._path(topic, question), json.dumps(entry).encode() + b"\n")

    def keep(self, content: bytes, suffix: str) -> str:
        """Store a file under the hash of its content, and return its path."""
        path = self._file(_digest(content) + suffix)
        write_atomically(path, content)
        return str(path)

    def _file(self, name: str) -> Path:
        name = Path(name).name
        return self.folder / "files" / name[:2] / name

    def _path(self, topic: str, question: Sequence[str]) -> Path:
        name = _digest(_canonical([unicodedata.normalize("NFKC", part).casefold() for part in question]))
        return self.folder / topic / name[:2] / f"{name}.json"


def _canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
