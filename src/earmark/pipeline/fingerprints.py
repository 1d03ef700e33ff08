"""Taking many files' fingerprints, in workers and through the cache."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from earmark._util.digests import digest, file_stat
from earmark._util.workers import Workers, time_limit
from earmark.cache import Cache

FILES_PER_WORKER = 64


@dataclass
class Fingerprints:
    """A `corpus.identity.Identify`. It looks at each file once, so it must not outlive one piece of work."""

    cache: Cache
    workers: Workers
    seconds: int  # for each file
    _known: dict[str, str] = field(default_factory=dict)

    def __call__(self, paths: Sequence[str]) -> list[str]:
        stats = {path: file_stat(path) for path in paths if path not in self._known}
        self._known |= dict.fromkeys(stats, "")
        if keys := {path: digest(["fingerprint", path, stat]) for path, stat in stats.items() if any(stat)}:
            with self.cache.part("tags", "fingerprints", own_only=True) as packs:
                stored = packs.get(keys.values())
                self._known |= {path: stored[key].decode() for path, key in keys.items() if key in stored}
                new = [path for path, key in keys.items() if key not in stored]
                work = partial(_fingerprint_within, self.seconds)
                outcomes = self.workers.map(work, new, per_worker=FILES_PER_WORKER)
                for index, outcome in self.workers.counted("Identifying songs", outcomes, len(new)):
                    if outcome and isinstance(outcome, str):
                        self._known[new[index]] = outcome
                        packs.put(keys[new[index]], outcome.encode())
        return [self._known[path] for path in paths]


def _fingerprint_within(seconds: int, path: str) -> str:
    from earmark.audio.fingerprint import fingerprint

    with time_limit(seconds):
        return fingerprint(path)
