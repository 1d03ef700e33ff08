"""A plan of changes to the files' own tags, and carrying it out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from earmark._util.progress import Progress, counted, silent
from earmark.corpus.cells import path_text
from earmark.errors import Missing
from earmark.tagfiles.retag import Edit, Receipt, make_edits
from earmark.writes.journal import Entry, Journal, one_at_a_time


class Change(NamedTuple):
    path: Path
    audio: str  # the fingerprint of the song that it is meant for
    edits: list[Edit]
    notes: list[str]  # what else it does to the file
    probabilities: Mapping[str, float] = MappingProxyType({})  # by value


class Fault(NamedTuple):
    path: str
    reason: str


@dataclass
class WritePlan:
    """From `planner.plan_write`."""

    changes: list[Change] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)  # files that cannot be written
    stale: list[Fault] = field(default_factory=list)  # files that have changed since their prediction
    unchanged: int = 0  # files that are up to date
    unchecked: int = 0  # files whose rows do not say what they were like when they were predicted for
    barred: int = 0  # rows whose tag the user has rejected, dismissed or deleted
    kept: int = 0  # values that a clearing leaves, as they may be the user's by now
    unused_categories: list[str] = field(default_factory=list)

    def as_shown_in(self, preview: "WritePlan") -> "WritePlan":
        """Return this plan's changes as far as an earlier one showed them. Its others become faults."""

        def shown(change: Change) -> object:
            return (
                change.path,
                change.audio,
                [(edit.field, edit.old, edit.new, edit.new_guesses) for edit in change.edits],
            )

        now = {change.path: change for change in self.changes}
        same = [now[each.path] for each in preview.changes if each.path in now and shown(now[each.path]) == shown(each)]
        reasons = {fault.path: fault.reason for fault in [*self.faults, *self.stale]}
        others = (path_text(path) for path in {each.path for each in preview.changes} - {each.path for each in same})
        reason = "it, or what you have said of it, has changed since the preview"
        faults = [Fault(path, f"skipped, as {reasons.get(path, reason)}") for path in sorted(others)]
        return replace(self, changes=same, faults=faults, stale=[])


def apply(plan: WritePlan, progress: Progress = silent) -> list[Fault]:
    """Make the planned changes as one write that can be undone, and return the files that could not take theirs.

    Those are left as they were.
    """
    if not plan.changes:
        return []
    with one_at_a_time():
        journal, changes = Journal.new(), counted(plan.changes, len(plan.changes), "Changing files", progress)
        return [fault for change in changes if (fault := _make(change, journal))]


def check_audio(change: Change) -> None:
    """Raise `Missing` if another song has taken the place of the one that a change is meant for."""
    from earmark.audio.fingerprint import fingerprint

    if change.path.is_file() and fingerprint(change.path) != change.audio:
        raise Missing("its audio has changed since the preview")


def hard_link_notes(path: Path) -> list[str]:
    """Warn that replacing a file parts it from its other names."""
    others = path.stat().st_nlink - 1
    links = "its other hard link, which keeps" if others == 1 else f"its {others} other hard links, which keep"
    return [f"splits it from {links} the old tags"] if others > 0 else []


def _make(change: Change, journal: Journal) -> Fault | None:
    def record(receipt: Receipt) -> None:
        try:
            journal.add(Entry(change.path, change.audio, receipt))
        except OSError as error:
            raise Missing(f"cannot write the undo journal: {error.strerror}") from None

    count = len(journal.entries)
    try:
        check_audio(change)
        make_edits(change.path, change.edits, record)
    except Missing as reason:
        if len(journal.entries) > count:
            journal.keep(journal.entries[:count])
        return Fault(path_text(change.path), str(reason))
    return None
