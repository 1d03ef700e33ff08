"""The one callback by which all work reports, and its display on standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeVar

# Told the stage in words, the items done, and their total, which is 0 for a stage that is not counted.
Progress = Callable[[str, int, int], object]
Item = TypeVar("Item")
LOOKING_UP, LISTENING, TRAINING = "Looking up", "Listening", "Training folds"  # the stages that a run shows too

BAR = "{desc}: {n_fmt} of {total_fmt} |{bar}| {remaining} left"
FIRST_LINE_SECONDS, MOST_LINE_SECONDS = 5, 120


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def counted(items: Iterable[Item], total: int, stage: str, progress: Progress) -> Iterator[Item]:
    """Yield the items, and report each once it has been dealt with."""
    if total:
        progress(stage, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        progress(stage, done, total)


class ProgressBar:
    """A `Progress`: a bar on a terminal, and sparse `lines` anywhere else. A stage that is soon over is not shown."""

    def __init__(self, *, lines: bool = True) -> None:
        self._lines = lines
        self._stage = ""
        self._bar: Any = None
        self._started = self._due = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def clear(self) -> None:
        """Take the bar off the terminal until the next report, so that something else can be printed."""
        if self._bar is not None:
            self._bar.clear()

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self.__exit__()
            self._stage, self._started, self._due = stage, now, now + FIRST_LINE_SECONDS
            if sys.stderr.isatty():
                from tqdm import tqdm

                form, delay = (BAR, 0.5) if total else ("{desc} ...", 0)
                self._bar = tqdm(desc=stage, total=total, bar_format=form, leave=False, delay=delay, smoothing=0.02)
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._lines and 0 < done < total and now >= self._due:
            elapsed = now - self._started
            self._due = now + min(elapsed, MOST_LINE_SECONDS)
            left = _duration(elapsed * (total - done) / done)
            print(f"{stage}: {done:,} of {total:,}, about {left} left", file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
