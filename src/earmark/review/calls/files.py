"""The jobs that open the user's files: learning, writing and undoing."""

from dataclasses import asdict
from itertools import count
from typing import TYPE_CHECKING

from earmark.corpus.cells import path_text
from earmark.errors import UserError
from earmark.review.calls.shown import Json
from earmark.review.jobs import Job
from earmark.review.state import Session

if TYPE_CHECKING:
    from earmark.library.writing import Change, Fault

# The library's modules are imported where they are used, so that the first screen does not wait for them.


def job(session: Session, number: int) -> Json:
    """Return how far a job has come, or its outcome."""
    return asdict(session.jobs.get(number))


def learn(session: Session) -> Json:
    """Start what `earmark learn` does."""

    def work(job: Job) -> list[str]:
        from earmark.library import learning

        return learning.learn(progress=job.report).notes

    return asdict(session.jobs.start("learn", "Looking for songs", work))


def preview_write(session: Session, categories: list[str], field: str = "", guesses: bool = False) -> Json:
    """Start planning a write, to earmark's own fields unless `field` names one. No file is touched."""
    from earmark.library.reviewed_writes import plan_reviewed, reviewed_rows

    library = session.library
    states = [state for state in library.catalogue.tags().values() if state.tag.category in categories]
    if not states:
        raise UserError("choose at least one category")
    rows = reviewed_rows(states, guesses=guesses)

    def work(job: Job) -> Json:
        plan = plan_reviewed(library.index, library.stat[1], rows, field)
        session.previewed = job.number, plan
        stale = [fault._replace(reason=f"skipped, as {fault.reason}; learn again") for fault in plan.stale]
        return _preview(job, plan.changes, [*plan.faults, *stale]) | {"unchanged": plan.unchanged}

    return asdict(session.jobs.start("preview", "Reading the files", work))


def preview_undo(session: Session) -> Json:
    """Start planning how the last write would be taken back. The outcome is null if there is none."""

    def work(job: Job) -> Json | None:
        from earmark.library.undo import plan_undo

        if (plan := plan_undo()) is None:
            return None
        session.previewed = job.number, plan
        return _preview(job, plan.changes, [*plan.faults, *plan.left_alone]) | {"time": plan.journal.time}

    return asdict(session.jobs.start("preview", "Reading the files", work))


def carry_out(session: Session, preview: int) -> Json:
    """Start making the very changes that a preview showed."""
    from earmark.library.undo import UndoPlan, apply_undo
    from earmark.library.writing import apply

    if session.previewed is None or session.previewed[0] != preview:
        raise UserError("that preview is out of date; preview again")
    plan = session.previewed[1]

    def work(job: Job) -> Json:
        done = count(1)

        def progress(*_: object) -> None:
            job.report(job.stage, next(done), len(plan.changes))

        faults = apply_undo(plan, progress=progress) if isinstance(plan, UndoPlan) else apply(plan, progress=progress)
        return {"changed": len(plan.changes) - len(faults), "faults": faults}

    started = session.jobs.start("write", "Restoring files" if isinstance(plan, UndoPlan) else "Writing files", work)
    session.previewed = None
    return asdict(started)


def _preview(job: Job, changes: "list[Change]", faults: "list[Fault]") -> Json:
    shown = [
        {"path": path_text(change.path), "notes": change.notes, "edits": [edit._asdict() for edit in change.edits]}
        for change in changes
    ]
    return {"preview": job.number, "changes": shown, "faults": faults}


CALLS = (job, learn, preview_write, preview_undo, carry_out)
