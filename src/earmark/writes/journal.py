"""The undo journal: a file of JSON lines for each write. docs/formats.md gives the format."""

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
from earmark._util.text import name_key
from earmark.errors import UserError
from earmark.settings.sources import USER_DATA, short_path
from earmark.tagfiles.editor import Stored
from earmark.tagfiles.marks import ONE_STRING, Mark, is_own_field
from earmark.tagfiles.retag import Edit, Receipt

VERSION = 2
FOLDER = USER_DATA / "undo"


class Entry(NamedTuple):
    path: Path  # absolute; stored from the working folder if it lies there, so that the two can move together
    audio: str  # its fingerprint, which version 1 did not store
    receipt: Receipt


@dataclass
class Journal:
    """One write. An entry is added before its file is replaced, so after a kill the last may be one that never was."""

    file: Path
    time: str
    entries: list[Entry] = field(default_factory=list)
    attempted: bool = False  # An undo has been run, and these are the fields that it could not restore.

    @classmethod
    def new(cls) -> "Journal":
        """Return the journal of the next write. Its file appears with its first entry."""
        number = max((int(file.stem) for file in journal_files()), default=0) + 1
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        return cls(FOLDER / f"{number:06}.jsonl", now)

    @classmethod
    def read(cls, file: Path) -> "Journal":
        """Read a journal, less a last line that a kill has cut short."""
        *lines, last = file.read_bytes().splitlines(keepends=True) or [b""]
        try:
            header, *entries = map(json.loads, filter(bytes.strip, [*lines, last] if _is_json(last) else lines))
            if header["version"] > VERSION:
                raise UserError(f"{file} was written by a later earmark. Upgrade earmark.")
            return cls(file, header["time"], list(map(_entry, entries)), header["attempted"])
        except (ValueError, KeyError, TypeError, AttributeError):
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


def journal_files() -> list[Path]:
    """Return the journals, the last write first."""
    files = [file for file in FOLDER.glob("*.jsonl") if file.stem.isdecimal()]
    return sorted(files, key=lambda file: int(file.stem), reverse=True)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Wait for any other write or undo from this working folder, in another process or thread."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / ".lock"):
        yield


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _line(entry: Entry) -> bytes:
    path, audio, (format_, tag, edits, stored, stored_marks) = entry
    steps = [
        edit._asdict()
        | {name: mark and mark.to_json() for name, mark in (("old_mark", edit.old_mark), ("new_mark", edit.new_mark))}
        | {"stored": _encoded(items)}
        for edit, items in zip(edits, stored, strict=True)
    ]
    line = {"path": short_path(str(path)), "audio": audio, "format": format_, "tag": tag, "edits": steps}
    return json.dumps(line | {"stored_marks": _encoded(stored_marks)}).encode() + b"\n"


def _entry(line: dict[str, Any]) -> Entry:
    edits = [
        Edit(edit["field"], edit["old"], edit["new"], _mark(edit, "old"), _mark(edit, "new")) for edit in line["edits"]
    ]
    stored = [_decoded(edit["stored"]) for edit in line["edits"]]
    receipt = Receipt(line["format"], line["tag"], edits, stored, _decoded(line.get("stored_marks", [])))
    return Entry(Path(line["path"]).absolute(), line.get("audio", ""), receipt)


def _mark(edit: dict[str, Any], when: str) -> Mark | None:
    """Version 1 stored only the guesses, from which its marks follow."""
    if f"{when}_mark" in edit:
        return edit[f"{when}_mark"] and Mark.from_json(edit[f"{when}_mark"])
    if is_own_field(edit["field"]) or not (guesses := edit[f"{when}_guesses"]):
        return None
    typed = [] if name_key(edit["field"]) in ONE_STRING else [value for value in edit[when] if value not in guesses]
    return Mark.first_version(typed, guesses)


def _encoded(items: Stored) -> list[tuple[int, str]]:
    return [(index, base64.b64encode(raw).decode()) for index, raw in items]


def _decoded(items: list[tuple[int, str]]) -> Stored:
    return [(index, base64.b64decode(raw)) for index, raw in items]
