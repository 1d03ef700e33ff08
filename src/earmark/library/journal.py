"""The undo journal: a file of JSON lines for each write. docs/write.md gives the format."""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from earmark._util.files import write_atomically
from earmark.config import USER_DATA
from earmark.errors import UserError
from earmark.metadata.retag import Edit, Receipt

VERSION = 1
FOLDER = USER_DATA / "undo"


class Entry(NamedTuple):
    path: Path
    receipt: Receipt


@dataclass
class Journal:
    """One write. An entry is added before its file is replaced, so after a kill the last may be one that never was."""

    file: Path
    time: str
    entries: list[Entry] = field(default_factory=list)
    attempted: bool = False  # An undo has been run, and these are the files that it could not restore.

    @classmethod
    def new(cls, working_folder: Path) -> "Journal":
        """Return the journal of the next write. Its file appears with its first entry."""
        number = max((int(file.stem) for file in journal_files(working_folder)), default=0) + 1
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        return cls(working_folder / FOLDER / f"{number:06}.jsonl", now)

    @classmethod
    def read(cls, file: Path) -> "Journal":
        """Read a journal, less a last line that a kill has cut short."""
        *lines, last = file.read_bytes().splitlines(keepends=True) or [b""]
        try:
            header, *entries = map(json.loads, filter(bytes.strip, [*lines, last] if _is_json(last) else lines))
            if header["version"] > VERSION:
                raise UserError(f"{file} was written by a later earmark. Upgrade earmark.")
            return cls(file, header["time"], list(map(_entry, entries)), header["attempted"])
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{file} is damaged. Delete it to undo the writes before it.") from None

    def add(self, entry: Entry) -> None:
        """Put an entry on the disk."""
        if not self.entries:
            self.keep([entry])
            return
        with self.file.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                line = memoryview(_line(entry))
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)  # Later entries must not follow half a line.
                raise
        self.entries.append(entry)

    def keep(self, entries: list[Entry]) -> None:
        """Make these the only entries. Without any, the journal is deleted."""
        if entries:
            header = json.dumps({"version": VERSION, "time": self.time, "attempted": self.attempted})
            write_atomically(self.file, b"".join([header.encode(), b"\n", *map(_line, entries)]))
        else:
            self.file.unlink(missing_ok=True)
        self.entries = entries


def journal_files(working_folder: Path) -> list[Path]:
    """Return the journals, the last write first."""
    files = [file for file in (working_folder / FOLDER).glob("*.jsonl") if file.stem.isdecimal()]
    return sorted(files, key=lambda file: int(file.stem), reverse=True)


@contextmanager
def one_at_a_time(working_folder: Path) -> Iterator[None]:
    """Wait for any other write or undo from this working folder, in another process or thread."""
    (working_folder / FOLDER).mkdir(parents=True, exist_ok=True)
    with FileLock(working_folder / FOLDER / ".lock"):
        yield


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _line(entry: Entry) -> bytes:
    path, receipt = entry
    edits = [
        edit._asdict() | {"stored": [[index, base64.b64encode(raw).decode()] for index, raw in stored]}
        for edit, stored in zip(receipt.edits, receipt.stored, strict=True)
    ]
    return (
        json.dumps({"path": str(path), "format": receipt.format, "tag": receipt.tag, "edits": edits}).encode() + b"\n"
    )


def _entry(line: dict[str, Any]) -> Entry:
    edits = [Edit(*(edit[key] for key in Edit._fields)) for edit in line["edits"]]
    stored = [[(index, base64.b64decode(raw)) for index, raw in edit["stored"]] for edit in line["edits"]]
    return Entry(Path(line["path"]), Receipt(line["format"], line["tag"], edits, stored))
