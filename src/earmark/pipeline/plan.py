"""The plan of a run, as the Snakefile sees it.

Each job has an order: a JSON file that says all that its result depends on, with the names of the files that it needs
from earlier jobs. Order and output are named by the order's digest, so a changed song, option or line of code
renames exactly the jobs that it affects. No rerun rests on Snakemake's metadata, and no audio file is a rule's input.

This module loads on every start and imports nothing that Snakemake has not. While nothing that the last plan read has
changed, that plan is used again.
"""

import errno
import fcntl
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from earmark._util.digests import digest, stamp
from earmark._util.files import write_atomically
from earmark.errors import UserError, exit_on_user_error
from earmark.pipeline.config import read_config

PACKAGE = Path(__file__).parents[1]
SUFFIXES = {"audio": "arrow", "context": "arrow", "solos": "npz", "train": "npz"}


@dataclass
class Plan:
    results: str
    # Stage, then job, then its `songs`, `mem_mb` and `runtime` in minutes.
    jobs: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    data: list[str] = field(default_factory=list)  # files that the planning itself wrote
    notes: list[str] = field(default_factory=list)
    signature: str = ""  # of all that was read; empty if the next run must plan anew

    @property
    def work(self) -> Path:
        return Path(self.results, ".work")

    @property
    def retry_marker(self) -> Path:
        """Rewritten whenever a look-up fails, which gives the next run's look-up job a new name."""
        return self.work / "retry"

    def result(self, name: str) -> str:
        return str(Path(self.results, name))

    def order(self, stage: str, job: str = "{job}") -> str:
        return f"{self.work}/{stage}/{job}.order.json"

    def output(self, stage: str, job: str = "{job}") -> str:
        return f"{self.work}/{stage}/{job}.{SUFFIXES.get(stage, 'json')}"

    def log(self, stage: str, job: str = "{job}") -> str:
        return f"{Path(self.results)}/logs/{stage}/{job}.log"

    def outputs(self, *stages: str) -> list[str]:
        return [self.output(stage, job) for stage in stages for job in self.jobs.get(stage, ())]

    def only(self, stage: str) -> str:
        """Return the name of a stage's single job."""
        return next(iter(self.jobs.get(stage, ())), "none")

    def need(self, stage: str, resource: str) -> Callable[..., int]:
        """Return a Snakemake resource function. Each further attempt gets as much again."""

        def amount(wildcards: Mapping[str, str], attempt: int) -> int:
            return self.jobs[stage][wildcards.get("job") or self.only(stage)][resource] * attempt

        return amount

    @classmethod
    def read(cls, results: str) -> "Plan":
        return cls(**json.loads((cls(results).work / "plan.json").read_bytes()))


def load_plan(overrides: Mapping[str, Any], *, main_process: bool) -> Plan:
    """Return the plan, or exit with a message. A cluster job only reads the plan that the main process made."""
    with exit_on_user_error():
        config = read_config(overrides)
        results = os.path.expanduser(str(config.get("results") or "results"))  # noqa: PTH111
        if not main_process:
            return Plan.read(results)
        _lock(Plan(results).work.absolute())
        plan = _last_plan_if_current(config, results) or _new_plan(config, results)
    for note in plan.notes:
        say(note)
    return plan


def share_package(plan: Plan) -> None:
    """Let jobs in a conda environment import this very earmark, and none of the libraries installed beside it."""
    link = plan.work.absolute() / "python" / "earmark"
    if not link.exists() or not link.samefile(PACKAGE):
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE)
    os.environ["PYTHONPATH"] = str(link.parent)


def say(line: str) -> None:
    print(f"earmark: {line}", file=sys.stderr, flush=True)


@cache
def _lock(work: Path) -> None:
    """Hold the results for as long as this process lives. Unlike Snakemake's lock, this one dies with its owner."""
    work.mkdir(parents=True, exist_ok=True)
    try:
        fcntl.lockf(os.open(work / "lock", os.O_CREAT | os.O_RDWR, 0o666), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EAGAIN):
            raise UserError(f"another run is using {work.parent}. Wait for it, or set `results` elsewhere.") from None
        raise


def _last_plan_if_current(config: Mapping[str, Any], results: str) -> Plan | None:
    try:
        plan = Plan.read(results)
        files, folders = json.loads((plan.work / "watched.json").read_bytes())
    except (OSError, ValueError, TypeError):
        return None
    orders = [plan.order(stage, job) for stage, jobs in plan.jobs.items() for job in jobs]
    is_whole = all(map(os.path.exists, orders + plan.data))
    return plan if is_whole and plan.signature == _signature(config, files, folders)[0] else None


def _new_plan(config: Mapping[str, Any], results: str) -> Plan:
    from earmark.pipeline.planning import make_plan

    began = time.time_ns() - 50_000_000  # file times lag the clock by up to a tick
    plan, watched, is_final = make_plan(config, results)
    sources = (path for path in PACKAGE.rglob("*.py") if "bundled" not in path.relative_to(PACKAGE).parts)
    files: list[str] = []
    folders: list[str] = []
    for path in dict.fromkeys(map(str, [*watched, *sources, plan.retry_marker])):
        (folders if os.path.isdir(path) else files).append(path)  # noqa: PTH112
    signature, changed = _signature(config, files, folders)
    # What changed while it was being read may have been read before the change.
    if is_final and max(changed, *(stamp(folder)[2] for folder in folders), 0) < began:
        plan.signature = signature
    write_atomically(plan.work / "watched.json", json.dumps([files, folders]).encode())
    write_atomically(plan.work / "plan.json", json.dumps(asdict(plan)).encode())
    return plan


def _signature(config: Mapping[str, Any], files: Iterable[str], folders: Iterable[str]) -> tuple[str, int]:
    """Return the digest of the settings and of the state of files and folders, and the last time a file changed."""
    stamps = list(map(stamp, files))
    signature = digest(config, Path.cwd(), PACKAGE, sys.version, stamps, list(map(_listing, folders)))
    return signature, max(changed for *_, changed in stamps)


def _listing(folder: str) -> list[str] | None:
    """Names, not the folder's time, which FAT and some network file systems do not keep."""
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208
    except OSError:
        return None
