"""Showing changes to files' tags, for `write` and `undo`."""

import sys
from collections.abc import Collection, Iterable

from earmark.cli.output import say
from earmark.corpus.cells import path_text
from earmark.labels.standings import Standing
from earmark.tagfiles.retag import Edit
from earmark.writes.plan import Change, Fault


def show(changes: Iterable[Change], faults: Collection[Fault]) -> None:
    """Print each file's change, or why it failed."""
    failed = {fault.path: fault for fault in faults}
    for change in changes:
        if fault := failed.get(path_text(change.path)):
            complain(fault)
            continue
        say(path_text(change.path))
        for edit in change.edits:
            new = [_described(value, edit, change.probabilities.get(value)) for value in edit.new]
            say(f"  {edit.field}: {'; '.join(edit.old) or '(empty)'} -> {'; '.join(new) or '(empty)'}")
        for note in change.notes:
            say(f"  This {note}.")


def _described(value: str, edit: Edit, probability: float | None) -> str:
    """Say of a value what a write makes it, unless it was the user's already."""
    before, after = (mark.written.get(value) if mark else None for mark in (edit.old_mark, edit.new_mark))
    if after is None or (after.standing == Standing.YOURS and before == after and value in edit.old):
        return value
    if after.standing == Standing.GUESS:
        return value if probability is None else f"{value} ({probability:.2f})"
    return f"{value} ({'confirmed' if after.standing == Standing.YOURS else after.standing.name.lower()})"


def complain(fault: Fault) -> None:
    say(f"{fault.path}: {fault.reason}", sys.stderr)
