"""Showing changes to files' tags, for `write` and `undo`."""

import sys
from typing import TYPE_CHECKING

from earmark._util.text import printable

if TYPE_CHECKING:
    from earmark.tagfiles.retag import Edit
    from earmark.writes.changes import Change, Fault


def show(change: "Change", fault: "Fault | None" = None) -> None:
    """Print a file's change, or why it failed."""
    if fault:
        complain(fault)
        return
    from earmark.corpus.cells import path_text

    say(path_text(change.path))
    for edit in change.edits:
        new = [_described(value, edit, change.probabilities.get(value)) for value in edit.new]
        say(f"  {edit.field}: {'; '.join(edit.old) or '(empty)'} -> {'; '.join(new) or '(empty)'}")
    for note in change.notes:
        say(f"  This {note}.")


def _described(value: str, edit: "Edit", probability: float | None) -> str:
    """Say of a value what a write makes it, unless it was the user's already."""
    from earmark.tagfiles.marks import Standing

    before, after = (mark.written.get(value) if mark else None for mark in (edit.old_mark, edit.new_mark))
    if after is None or (after.standing == Standing.YOURS and before == after and value in edit.old):
        return value
    if after.standing == Standing.GUESS:
        return value if probability is None else f"{value} ({probability:.2f})"
    return f"{value} ({'confirmed' if after.standing == Standing.YOURS else after.standing.name.lower()})"


def warn(line: str) -> None:
    """Tell the user something that is no part of a command's output."""
    print(_printable(f"earmark: {line}"), file=sys.stderr)


def complain(fault: "Fault") -> None:
    print(_printable(f"{fault.path}: {fault.reason}"), file=sys.stderr)


def say(text: str) -> None:
    print(_printable(text))


def files(count: int) -> str:
    return f"{count} {'file' if count == 1 else 'files'}"


def _printable(text: str) -> str:
    """Keep a terminal from obeying control characters in a name or a tag, and escape what it cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    return printable(text)
