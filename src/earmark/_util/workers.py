"""Per-song work in child processes, so that a decoder that crashes or hangs costs one song."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from earmark.errors import Failed, Missing

Item = TypeVar("Item")
Result = TypeVar("Result")
SONG_SECONDS = 900  # for all steps of one song, their first compilation on a busy machine included


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def time_limit(seconds: int) -> Iterator[None]:
    """In a worker, end the process if the block takes longer. The signal also stops code outside Python."""
    before = signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(before)


def isolated_map(
    work: Callable[[Item], Result], items: Sequence[Item], *, processes: int = 1
) -> Iterator[tuple[int, Result | Missing]]:
    """Yield the index and result of each item as it is done; the result is the `Missing` if `work` raised one.

    An item whose worker dies gets a second try, as the death may not have been its doing, and then a `Failed`.
    """
    context = multiprocessing.get_context("fork")
    waiting, retried = deque(range(len(items))), set()
    workers: dict[Connection, Any] = {}
    busy: dict[Connection, int] = {}

    def give_work(connection: Connection) -> None:
        busy[connection] = waiting.popleft()
        with suppress(ConnectionError):  # the worker's death is noticed when its answer is awaited
            connection.send(busy[connection])

    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                ours, theirs = context.Pipe()
                workers[ours] = context.Process(target=_serve, args=(work, items, theirs, [ours, *workers]))
                workers[ours].start()
                theirs.close()
                give_work(ours)
            ready: Any
            for ready in wait(list(busy)):
                index = busy.pop(ready)
                try:
                    result = ready.recv()
                except (EOFError, OSError):
                    result = _cause_of_death(workers.pop(ready))
                    ready.close()
                    if index not in retried:
                        retried.add(index)
                        waiting.appendleft(index)
                        continue
                else:
                    if waiting:
                        give_work(ready)
                if isinstance(result, Exception) and not isinstance(result, Missing):
                    raise result
                yield index, result
    finally:
        for connection, process in workers.items():
            connection.close()
            process.kill()
            process.join()


def _serve(work: Callable[[Any], Any], items: Sequence[Any], connection: Connection, others: list[Connection]) -> None:
    for other in others:
        other.close()  # so that each worker sees the end of its pipe when the parent dies
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        while True:
            item = items[connection.recv()]
            try:
                with time_limit(SONG_SECONDS):
                    result = work(item)
            except Exception as error:
                result = error
            connection.send(result)


def _cause_of_death(process: Any) -> Failed:
    process.join()
    if process.exitcode == -signal.SIGALRM:
        return Failed("reading it took too long")
    cause = signal.Signals(-process.exitcode).name if process.exitcode < 0 else f"exit status {process.exitcode}"
    return Failed(f"reading it crashed ({cause})")
