"""What the main process does at the start and the end of a run, and the progress that it shows between them."""

import json
import logging
import os
import shutil
import signal
import sys
import threading
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from earmark._util.code import PACKAGE
from earmark._util.files import write_atomically
from earmark.errors import exit_on_user_error
from earmark.workflow import BRIEF, RUN
from earmark.workflow.job import SHOWN_STAGES, UNFINISHED, say
from earmark.workflow.setup import Setup

# What Snakemake logs before any run. Its other early lines may be the answer that was asked for, as to `--list-rules`.
PREAMBLE_EVENTS = ("workflow_started", "resources_info", "run_info")
PREAMBLE = ("Building DAG", "Using shell", "Conda environments: ignored")


class Handlers:
    """`workflow` is Snakemake's."""

    def __init__(self, setup: Setup, workflow: Any) -> None:
        self._setup = setup
        self._workflow = workflow
        self._folder = setup.folder
        self._progress = setup.folder.intermediate / "progress"
        self._totals: dict[str, int] = {}
        self._shown: dict[str, int] = {}
        self._summary_due = False
        self._stop = threading.Event()
        self._has_started = False
        if os.environ.get(BRIEF) and not (workflow.output_settings.verbose or workflow.output_settings.dryrun):
            logging.getLogger("snakemake.logging").addFilter(self._is_worth_showing)

    def start(self) -> None:
        """Take the lock, and disown the jobs of any earlier run."""
        token = uuid.uuid4().hex
        with exit_on_user_error():
            self._folder.lock()
            write_atomically(self._folder.intermediate / "token", token.encode())
            (self._folder.path / UNFINISHED).write_text("A run has begun and not finished. Files here may be older.\n")
            shutil.rmtree(self._progress, ignore_errors=True)
            self._sweep()
        signal.signal(signal.SIGINT, self._interrupt)
        os.environ[RUN] = json.dumps([token, self._forced()])

        due = [Path(file) for job in self._workflow.dag.needrun_jobs() for file in job.output]
        audio = (self._setup.shards.audio.get(file.stem, ()) for file in due if file.parent.name == "audio")
        self._totals = {"audio": sum(map(len, audio)), "training": sum(file.parent.name == "folds" for file in due)}
        self._summary_due = self._folder.path / "report.html" in due
        self._has_started = True
        threading.Thread(target=self._watch, daemon=True).start()

    def succeed(self) -> None:
        """Print the comparison, if this run has made one."""
        self._stop.set()
        self._show()
        self._folder.remove_partial_files()
        (self._folder.path / UNFINISHED).unlink(missing_ok=True)
        if self._summary_due:
            print(f"\n{(self._folder.path / 'summary.txt').read_text(encoding='utf-8')}")
            print(f"Results are in {self._folder.path.absolute()}; start with report.html.\n", flush=True)

    def fail(self) -> None:
        """End as for any other mistake if a job met one."""
        self._stop.set()
        if (mistake := self._progress / "mistake").exists():
            say(f"error: {mistake.read_text(encoding='utf-8')}")
            sys.exit(2)
        say(f"the run did not finish, so files in {self._folder.path} may be older. A rerun goes on from here.")

    def _interrupt(self, *_: object) -> None:
        """Jobs that are only just starting miss the signal, but will find their token gone."""
        (self._folder.intermediate / "token").write_text("")
        raise KeyboardInterrupt

    def _forced(self) -> list[str]:
        """Return the rules and files that the user has forced. Jobs that Snakemake forces by itself keep the cache."""
        given = self._workflow.dag_settings
        names = [*given.forcerun, *(given.targets if given.forcetargets else ())]
        return ["*"] if given.forceall else [*map(str, names), *map(os.path.abspath, names)]

    def _sweep(self) -> None:
        """Delete the shards of another number of shards, so that they hold on to nothing in the cache."""
        current = {"audio": self._setup.shards.audio, "context": self._setup.shards.context_shards}
        for stage, shards in current.items():
            for file in self._folder.intermediate.glob(f"{stage}/*-of-*.arrow"):
                if file.name.partition(".")[0] not in shards:
                    file.unlink()

    def _is_worth_showing(self, record: logging.LogRecord) -> bool:
        if self._has_started:
            return record.levelno > logging.INFO and not (self._progress / "mistake").exists()
        return getattr(record, "event", "") not in PREAMBLE_EVENTS and not str(record.msg).startswith(PREAMBLE)

    def _watch(self) -> None:
        while not self._stop.wait(2 if sys.stderr.isatty() else 10):
            self._show()

    def _show(self) -> None:
        done: Counter[str] = Counter()
        totals = dict(self._totals)
        for file in self._progress.glob("*"):
            with suppress(OSError, ValueError):  # caught in the middle of a write
                stage, count, total = json.loads(file.read_bytes())
                done[stage] += count
                totals.setdefault(stage, total)
        for stage, unit in SHOWN_STAGES.values():
            if done[stage] > self._shown.get(stage, 0):
                self._shown[stage] = done[stage]
                say(f"{stage}: {done[stage]} of {totals[stage]} {unit}")


def share_package(setup: Setup) -> None:
    """Let jobs in a conda environment import this very earmark, and none of the libraries installed beside it."""
    link = setup.folder.intermediate.absolute() / "python" / "earmark"
    if not link.exists() or not link.samefile(PACKAGE):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE)
    os.environ["PYTHONPATH"] = str(link.parent)
