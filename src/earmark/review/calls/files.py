"""The jobs that open the user's files: learning, writing and undoing."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from earmark._util.progress import Progress
from earmark._util.text import name_key
from earmark.corpus.cells import path_text
from earmark.errors import UserError
from earmark.labels.evidence import LABEL_FIELDS
from earmark.review.calls.replies import Json
from earmark.review.jobs import BackgroundJob
from earmark.review.state import Session
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from earmark.tagfiles.retag import Edit
    from earmark.writes.plan import Change, Fault

# The library's modules are imported where they are used, so that the first screen does not wait for them.


def job(session: Session, number: int) -> Json:
    """Return how far a job has come, or its outcome."""
    return asdict(session.jobs.get(number))


def learn(session: Session) -> Json:
    """Start what `earmark learn` does."""

    def work(job: BackgroundJob) -> list[str]:
        from earmark.pipeline.learn import learn

        return learn(Workspace.to_learn(), progress=job.report).notes

    return asdict(session.jobs.start("learn", "Looking for songs", work))


def preview_write(session: Session, categories: list[str], field: str = "", guesses: bool = False) -> Json:
    """Start planning a write, to earmark's own fields unless `field` names one. No file is touched.

    A field that is named like a category takes that category alone. Any other takes those that were chosen for it.
    """
    from earmark.writes.plan import apply
    from earmark.writes.planner import plan_write
    from earmark.writes.request import WriteRequest

    if not categories:
        raise UserError("choose at least one category")
    if name_key(field) in {*LABEL_FIELDS, *(key.category for key in session.library.catalogue.tags())}:
        categories = [category for category in categories if name_key(category) == name_key(field)]
        if not categories:
            raise UserError(f"only the category {field} goes into the field {field}")
    request = WriteRequest(field=field, categories=categories, guesses=guesses)

    def work(job: BackgroundJob) -> Json:
        preview = plan_write(Workspace.open(), request, job.report)

        def write(progress: Progress) -> "tuple[int, list[Fault]]":
            plan = plan_write(Workspace.open(), request).as_shown_in(preview)
            faults = apply(plan, progress)
            return len(plan.changes) - len(faults), [*plan.faults, *faults]

        session.previewed = job.number, write
        stale = [fault._replace(reason=f"skipped, as {fault.reason}; learn again") for fault in preview.stale]
        return _preview(job, preview.changes, [*preview.faults, *stale]) | {"unchanged": preview.unchanged}

    return asdict(session.jobs.start("preview", "Reading the files", work))


def preview_undo(session: Session) -> Json:
    """Start planning how the last write would be taken back. The outcome is null if there is none."""

    def work(job: BackgroundJob) -> Json | None:
        from earmark.writes.undo import apply_undo, plan_undo

        if (plan := plan_undo(Workspace.open())) is None:
            return None

        def undo(progress: Progress) -> "tuple[int, list[Fault]]":
            if plan_undo(Workspace.open()) != plan:
                raise UserError("the files have changed since that preview; preview again")
            faults = apply_undo(plan, progress)
            return len(plan.changes) - len(faults), faults

        session.previewed = job.number, undo
        time = plan.journal and plan.journal.time
        return _preview(job, plan.changes, [*plan.faults, *plan.left_alone]) | {"time": time}

    return asdict(session.jobs.start("preview", "Reading the files", work))


def carry_out(session: Session, preview: int) -> Json:
    """Start making the changes that a preview showed, but for any that no longer hold."""
    if session.previewed is None or session.previewed[0] != preview:
        raise UserError("that preview is out of date; preview again")
    _, change_files = session.previewed

    def work(job: BackgroundJob) -> Json:
        changed, faults = change_files(job.report)
        return {"changed": changed, "faults": faults}

    started = session.jobs.start("write", "Changing files", work)
    session.previewed = None
    return asdict(started)


def _preview(job: BackgroundJob, changes: "list[Change]", faults: "list[Fault]") -> Json:
    shown = [
        {"path": path_text(change.path), "notes": change.notes, "edits": list(map(_edit, change.edits))}
        for change in changes
    ]
    return {"preview": job.number, "changes": shown, "faults": faults}


def _edit(edit: "Edit") -> Json:
    return {name: getattr(edit, name) for name in ("field", "old", "new", "old_guesses", "new_guesses", "kept")}


CALLS = (job, learn, preview_write, preview_undo, carry_out)
