"""Work that takes longer than a request: one job at a time, in a thread, which the page asks after."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from earmark.errors import Missing, UserError

EXPECTED = (UserError, Missing, OSError)  # their messages are for the user
LOG = logging.getLogger("earmark")


@dataclass
class BackgroundJob:
    number: int
    kind: str
    stage: str
    done: int = 0
    total: int = 0
    running: bool = True
    error: str = ""
    result: Any = None

    def report(self, stage: str, done: int, total: int) -> None:
        """Note how far the work has come. `total` is 0 for a stage that is not counted."""
        self.stage, self.done, self.total = stage, done, total


class Jobs:
    """Keeps the last few jobs, so that each tab finds the outcome of its own."""

    def __init__(self) -> None:
        self._jobs: dict[int, BackgroundJob] = {}

    def running(self) -> BackgroundJob | None:
        """Return the job that is at work."""
        return next((job for job in self._jobs.values() if job.running), None)

    def get(self, number: int) -> BackgroundJob:
        """Return a job by its number."""
        if number not in self._jobs:
            raise UserError("that work is no longer known; start it again")
        return self._jobs[number]

    def start(self, kind: str, stage: str, work: Callable[[BackgroundJob], Any]) -> BackgroundJob:
        """Start a job, unless one is at work. All of them are safe to kill, so none keeps the server from ending."""
        if other := self.running():
            raise UserError(f"earmark is busy ({other.stage.lower()}); try again when that is done")
        job = BackgroundJob(max(self._jobs, default=0) + 1, kind, stage)
        self._jobs = dict(list(self._jobs.items())[-3:]) | {job.number: job}
        threading.Thread(target=_run, args=(job, work), daemon=True).start()
        return job


def _run(job: BackgroundJob, work: Callable[[BackgroundJob], Any]) -> None:
    try:
        job.result = work(job)
    except EXPECTED as error:
        job.error = str(error)
    except Exception:
        LOG.exception("%s failed", job.stage)
        job.error = "this failed; the terminal of `earmark review` says why"
    finally:
        job.running = False
