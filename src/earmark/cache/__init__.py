"""The cache of computed things, by a digest of all that they depend on."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from earmark.cache.packs import Packs


class Cache:
    """One caller's use of a cache folder. With `recompute`, nothing that is stored is trusted.

    `computed` counts the work that it could not spare, and `failed` says whether some work should be tried again.
    """

    def __init__(self, folder: Path, *, recompute: bool = False, read_only: bool = False) -> None:
        self.folder = folder
        self.recompute = recompute
        self.read_only = read_only
        self.used: set[str] = set()
        self.computed: Counter[str] = Counter()
        self.failed = False

    def part(self, name: str, prefix: str, *, own_only: bool = False) -> Packs:
        """Open the entries of one kind, such as `audio`."""
        folder = self.folder / name
        return Packs(folder, prefix, self.used, own_only=own_only, recompute=self.recompute, read_only=self.read_only)

    def remember(self, key: str, what: str, compute: Callable[[], bytes]) -> bytes:
        """Return a fit from the cache, or compute and store it."""
        with self.part("fits", key, own_only=True) as packs:
            if (content := packs.get([key]).get(key)) is None:
                packs.put(key, content := compute())
                self.computed[what] += 1
        return content
