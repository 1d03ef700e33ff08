"""Per-song work in child processes, so that a decoder that crashes or hangs costs one song.

A worker is a fresh interpreter. A fork is unsafe beside threads and on macOS, and `multiprocessing`'s other ways of
starting run the caller's main script again.
"""

import os
import signal
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Self, TypeVar

from earmark.errors import Failed, Missing

Item = TypeVar("Item")
Result = TypeVar("Result")
FILES_PER_WORKER = 64  # opening this many takes about as long as starting a worker
ITEM_SECONDS = 900  # for all steps of one song, their first compilation on a busy machine included
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# glibc would hand each song's arrays back to the system, and fault the next song's pages in again.
KEEP_MEMORY = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(1 << 28))


def available_cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def time_limit(seconds: int) -> Iterator[None]:
    """In a worker, end the process if the block takes longer. The signal also stops code outside Python."""
    before = signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(before)


def within(seconds: int, work: Callable[[Item], Result], item: Item) -> Result:
    """Do some work under a `time_limit`."""
    with time_limit(seconds):
        return work(item)


class Workers:
    """Up to `count` processes, or one per core, each started when first needed and kept until the block ends."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or available_cores()
        self._processes: dict[Connection, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in list(self._processes):
            self._end(connection)

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], *, per_worker: int = 1
    ) -> Iterator[tuple[int, Result | Missing]]:
        """Yield the index and result of each item as it is done; the result is the `Missing` if `work` raised one.

        `work` and the items are pickled. An item whose worker dies gets a second try, as the death may not have been
        its doing, and then a `Failed`. Starting a worker is worth it for `per_worker` items.
        """
        waiting, retried = deque(range(len(items))), set()
        busy: dict[Connection, int] = {}
        count = min(self.count, max(len(self._processes), -(-len(items) // per_worker)))

        def hand_out() -> None:
            while waiting and len(busy) < count:
                connection = next((idle for idle in self._processes if idle not in busy), None) or self._start()
                busy[connection] = waiting.popleft()
                with suppress(ConnectionError):  # the worker's death is noticed when its answer is awaited
                    connection.send((work, items[busy[connection]]))

        try:
            hand_out()
            while busy:
                ready: Any = wait(list(busy))[0]
                index = busy.pop(ready)
                try:
                    result = ready.recv()
                except (EOFError, OSError):
                    self._processes[ready].wait()
                    result = _cause_of_death(self._end(ready))
                    if index not in retried:
                        retried.add(index)
                        waiting.appendleft(index)
                        hand_out()
                        continue
                if isinstance(result, Exception) and not isinstance(result, Missing):
                    raise result
                hand_out()
                yield index, result
        finally:
            for connection in busy:
                self._end(connection)

    def _start(self) -> Connection:
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=KEEP_MEMORY
                | os.environ
                | ONE_THREAD
                | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                process_group=0,  # Ctrl-C is for the parent, whose end closes the socket
            )
        connection = Connection(ours.detach())
        self._processes[connection] = process
        return connection

    def _end(self, connection: Connection) -> int:
        connection.close()
        if (process := self._processes.pop(connection, None)) is None:
            return 0
        process.kill()
        return process.wait()


def serve(descriptor: int) -> None:
    """Be a worker, until the parent closes the socket."""
    connection = Connection(descriptor)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    with suppress(EOFError, ConnectionError):
        while True:
            work, item = connection.recv()
            try:
                result = within(ITEM_SECONDS, work, item)
            except Exception as error:
                result = error
            connection.send(result)


def _cause_of_death(status: int) -> Failed:
    if status == -signal.SIGALRM:
        return Failed("reading it took too long")
    return Failed(f"reading it crashed ({signal.Signals(-status).name if status < 0 else f'exit status {status}'})")
