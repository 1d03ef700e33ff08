"""Taking the last write back, from its journal."""

from pathlib import Path
from typing import NamedTuple

from earmark.corpus.cells import path_text
from earmark.errors import Missing, UserError
from earmark.library.journal import Journal, journal_files, one_at_a_time
from earmark.library.writing import Change, Fault, Progress, hard_link_notes
from earmark.metadata.retag import plan_reversal, reverse_edits


class UndoPlan(NamedTuple):
    journal: Journal  # its `time` is that of the write
    changes: list[Change]
    faults: list[Fault]  # files that cannot be restored now
    left_alone: list[Fault]  # fields that have changed since


def plan_undo(working_folder: Path = Path()) -> UndoPlan | None:
    """Return what undoing the last write would change, or None if there is none. No file is touched."""
    for file in journal_files(working_folder):
        plan = _plan(Journal.read(file))
        # Files that an undo has already found gone wait for their return, without barring the writes before.
        if plan.changes or not plan.journal.attempted:
            return plan
    return None


def apply_undo(plan: UndoPlan, *, working_folder: Path = Path(), progress: Progress | None = None) -> list[Fault]:
    """Restore the files, and return those that failed. They, and the plan's faults, stay in the journal."""
    journal, faults = plan.journal, []
    receipts = dict(journal.entries)
    with one_at_a_time(working_folder):
        if not journal.file.exists() or Journal.read(journal.file) != journal:
            raise UserError("another write or undo has run meanwhile; undo again")
        for change in plan.changes:
            fault = None
            try:
                reverse_edits(change.path, receipts[change.path])
            except Missing as reason:
                faults.append(fault := Fault(path_text(change.path), str(reason)))
            if progress:
                progress(change, fault)
        failed = {fault.path for fault in [*plan.faults, *faults]}
        journal.attempted = True
        journal.keep([entry for entry in journal.entries if path_text(entry.path) in failed])
    return faults


def _plan(journal: Journal) -> UndoPlan:
    plan = UndoPlan(journal, [], [], [])
    for path, receipt in journal.entries:
        try:
            edits, changed = plan_reversal(path, receipt)
        except Missing as reason:
            plan.faults.append(Fault(path_text(path), str(reason)))
            continue
        if edits:
            plan.changes.append(Change(path, edits, hard_link_notes(path)))
        plan.left_alone.extend(
            Fault(path_text(path), f"{field} has changed since, and is left alone") for field in changed
        )
    return plan
