"""What every script does around its call of the library: settings and cache, whole outputs, and the log."""

import json
import os
import pickle
import resource
import signal
import sys
import time
import traceback
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from earmark._util.files import atomic, write_atomically
from earmark._util.progress import LISTENING, LOOKING_UP, TRAINING
from earmark.cache import Cache
from earmark.cache.pruning import add_reference
from earmark.errors import UserError, exit_on_user_error
from earmark.work import Work
from earmark.workflow import RUN
from earmark.workspace import Workspace

UNFINISHED = "UNFINISHED.txt"
# The stages whose progress the main process shows, each with its name and unit there.
SHOWN_STAGES = {
    LOOKING_UP: ("look-ups", "questions"),
    LISTENING: ("audio", "songs"),
    TRAINING: ("training", "folds"),
}


def say(line: str) -> None:
    """Tell the user something, on standard error."""
    print(f"earmark: {line}", file=sys.stderr, flush=True)


def load(file: str) -> Any:
    """Return what an earlier job gave to `Job.save`."""
    with Path(file).open("rb") as stream:
        return pickle.load(stream)


class Job(Work):
    """Made by `running`. `settings` holds what the rule's `params` give, and defaults for the rest."""

    def __init__(self, snakemake: Any, cleanup: ExitStack) -> None:
        self.workspace = Workspace(snakemake.params.settings)
        super().__init__(self.workspace.settings, snakemake.threads, self._report)
        self.results = self.workspace.results
        self.token, forced = json.loads(os.environ.get(RUN, '["", []]'))
        names = {"*", snakemake.rule, *map(os.path.abspath, snakemake.output)}
        self.cache = Cache(self.settings.cache, recompute=not names.isdisjoint(forced))
        self.messages: list[str] = []
        self.staged: dict[Path, Path] = {}
        self._cleanup = cleanup
        self._name = ".".join([snakemake.rule, *snakemake.wildcards])
        self._reported_at = 0.0
        # The songs of an audio shard, of which those that need no work count as done.
        self._songs = len(snakemake.params.paths) if snakemake.rule == "extract_audio" else 0

    def output(self, file: str | Path) -> Path:
        """Return where to write a file. All of a job's files take their names together, if it ends well."""
        self.staged[Path(file)] = self._cleanup.enter_context(atomic(Path(file)))
        return self.staged[Path(file)]

    def save(self, file: str, value: object) -> None:
        """Write an intermediate value for later jobs."""
        with self.output(file).open("wb") as stream:
            pickle.dump(value, stream, protocol=5)

    def say(self, *lines: str) -> None:
        """Tell the user, and the log."""
        self.messages += lines
        for line in lines:
            say(line)

    def _report(self, stage: str, done: int, total: int) -> None:
        """Tell the main process, through the file system, how far this job's share of a stage has come."""
        is_shown = stage in SHOWN_STAGES and (stage != LISTENING or self._songs)
        if is_shown and (done == total or time.monotonic() - self._reported_at > 0.5):
            self._reported_at = time.monotonic()
            file = self.results.intermediate / "progress" / self._name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps([SHOWN_STAGES[stage][0], done + max(0, self._songs - total), total]))

    def check_current(self) -> None:
        """Stop a job that outlived its run before it replaces the files of a later run."""
        if self.token and self.token != (self.results.intermediate / "token").read_text():
            raise SystemExit("earmark: the run that started this job has ended")


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Run a script's block as a job. Its log is a line of JSON: what it computed and said, and any error."""
    record: dict[str, Any] = {}
    with exit_on_user_error():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with ExitStack() as cleanup:
                job = cleanup.enter_context(Job(snakemake, cleanup))
                record |= {"computed": job.cache.computed, "messages": job.messages}
                job.check_current()
                yield job
                job.check_current()
                _finish(job, snakemake)
        except Exception as error:
            is_mistake = isinstance(error, UserError)
            record |= {"error": str(error), "is_mistake": is_mistake, "traceback": traceback.format_exc()}
            if is_mistake and job.token:  # the main process shows it, wherever this job ran
                write_atomically(job.results.intermediate / "progress" / "mistake", str(error).encode(errors="replace"))
                sys.exit(2)
            raise
        finally:
            record |= {"cpu_seconds": round(sum(os.times()[:4]), 2), "peak_mb": _peak_megabytes()}
            for log in snakemake.log:
                Path(log).write_text(json.dumps(record) + "\n")


def _finish(job: Job, snakemake: Any) -> None:
    for file, content in job.staged.items():
        job.results.record(file, content)
    add_reference(job.cache, Path(snakemake.output[0]))
    if job.cache.failed and (retry := snakemake.params.get("retry")):
        write_atomically(job.results.intermediate / "failures" / retry[0], uuid.uuid4().hex.encode())


def _peak_megabytes() -> int:
    """Return the peak of this process plus that of its largest worker."""
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak >> (20 if sys.platform == "darwin" else 10)
