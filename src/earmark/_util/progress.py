"""A progress bar in songs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def song_progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that is told the songs done and their total. The bar shows only on a terminal."""
    with tqdm(desc=title, unit="song", disable=None, leave=False, delay=1) as bar:

        def update(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield update
