"""Showing changes to files' tags, for `write` and `undo`."""

import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earmark.library.writing import Change, Fault


def show(change: "Change", fault: "Fault | None" = None) -> None:
    """Print a file's change, or why it failed."""
    if fault:
        complain(fault)
        return
    from earmark.corpus.cells import path_text

    say(path_text(change.path))
    for edit in change.edits:
        new = []
        for value in edit.new:
            probability = change.probabilities.get((edit.field, value))
            if value in edit.new_guesses:
                new.append(value if probability is None else f"{value} ({probability:.2f})")
            else:
                new.append(f"{value} (confirmed)" if value in edit.old_guesses else value)
        say(f"  {edit.field}: {'; '.join(edit.old) or '(empty)'} -> {'; '.join(new) or '(empty)'}")
    for note in change.notes:
        say(f"  This {note}.")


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
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
