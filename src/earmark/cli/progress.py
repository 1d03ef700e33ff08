"""Progress on standard error: a bar on a terminal, and sparse plain lines anywhere else."""

import sys
import time
from typing import Any, Self

from tqdm import tqdm

BAR = "{desc}: {n_fmt} of {total_fmt} songs |{bar}| {remaining} left"
FIRST_LINE_SECONDS, MOST_LINE_SECONDS = 5, 120


class Progress:
    """Call it with a stage, the songs done and their total. A stage that is over within a moment is not shown."""

    def __init__(self) -> None:
        self._stage = ""
        self._bar: Any = None
        self._started = self._due = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self.__exit__()
            self._stage, self._started, self._due = stage, now, now + FIRST_LINE_SECONDS
            if sys.stderr.isatty():
                form, delay = (BAR, 0.5) if total else ("{desc} ...", 0)
                self._bar = tqdm(desc=stage, total=total, bar_format=form, leave=False, delay=delay, smoothing=0.02)
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif 0 < done < total and now >= self._due:
            elapsed = now - self._started
            self._due = now + min(elapsed, MOST_LINE_SECONDS)
            left = _duration(elapsed * (total - done) / done)
            print(f"{stage}: {done:,} of {total:,} songs, about {left} left", file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
