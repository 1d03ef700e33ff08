"""What every job does around its work."""

import json
import os
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from earmark._util.files import write_atomically
from earmark.errors import UserError, exit_on_user_error
from earmark.pipeline.cache import Cache
from earmark.pipeline.plan import Plan
from earmark.pipeline.progress import UNFINISHED, progress_file
from earmark.pipeline.upkeep import claim


class Job:
    """`order` is what the plan asks for. `computed` counts the work that the cache could not spare, for the log."""

    def __init__(self, order: Path, output: Path) -> None:
        self.order: dict[str, Any] = json.loads(order.read_bytes())
        self.output = output
        self.name = order.name.partition(".")[0]
        self.results = order.parents[2]
        self.computed: Counter[str] = Counter()
        self.caches: list[Cache] = []
        self._order_file = order
        self._reported_at = 0.0

    def cache(self, part: str, prefix: str, *, own_only: bool = False) -> Cache:
        self.caches.append(Cache(Path(self.order["cache"], part), prefix, own_only=own_only))
        return self.caches[-1]

    def remember(self, key: str, what: str, compute: Callable[[], bytes]) -> bytes:
        """Return a fit from the cache, or compute and store it."""
        with self.cache("fits", key, own_only=True) as cache:
            if (content := cache.get([key]).get(key)) is None:
                cache.put(key, content := compute())
                self.computed[what] += 1
        return content

    def report_progress(self, songs: int) -> None:
        if time.monotonic() - self._reported_at > 0.5:
            self._reported_at = time.monotonic()
            progress_file(self.output).write_text(str(songs))

    def check_wanted(self) -> None:
        """Stop a job that outlived a killed run before it overwrites the results of a later run."""
        if not self._order_file.exists():
            raise UserError("a later run has replaced this job")

    def finish(self, content: object) -> None:
        write_atomically(self.output, json.dumps(content).encode())


def run_job(work: Callable[[Job], None], order: str, output: str, log: str) -> None:
    with exit_on_user_error():
        job = Job(Path(order), Path(output))
        _sweep(Plan.read(str(job.results)))
        job.check_wanted()
        (job.results / UNFINISHED).write_text(
            "A run has begun and not finished. Files here may be from an older run.\n"
        )
        try:
            work(job)
        except Exception as error:
            Path(log).write_text(json.dumps({"error": f"{type(error).__name__}: {error}"}) + "\n")
            raise
        if job.caches:
            claim(Path(job.order["cache"]), job.output, set().union(*(cache.used for cache in job.caches)))
        record = {"computed": job.computed, "cpu_seconds": round(sum(os.times()[:4]), 2), "peak_mb": _peak_megabytes()}
        Path(log).write_text(json.dumps(record) + "\n")


def _peak_megabytes() -> int:
    """Return the peak of this process plus that of its worker, which counts the pages that they share twice."""
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak >> (20 if sys.platform == "darwin" else 10)


def _sweep(plan: Plan) -> None:
    """Delete the files of jobs that are no longer planned, so that none can pass for current if its plan returns."""
    current = {job for jobs in plan.jobs.values() for job in jobs} | {Path(file).stem for file in plan.data}
    for file in (*plan.work.glob("*/*.*.*"), *Path(plan.results, "logs").glob(f"*/*.{'[0-9a-f]' * 16}.log")):
        if not file.name.startswith(".") and ".".join(file.name.split(".")[:2]) not in current:
            file.unlink(missing_ok=True)
