"""What every stage works with."""

from typing import Self

from earmark._util.progress import Progress, silent
from earmark._util.workers import Workers
from earmark.cache import Cache
from earmark.settings import Settings


class Work:
    """The settings, the cache and the workers of one command, call or job. Any workers end with each `with` block."""

    def __init__(
        self, settings: Settings, cores: int | None = None, progress: Progress = silent, *, read_only: bool = False
    ) -> None:
        self.settings = settings
        self.cache = Cache(settings.cache, read_only=read_only)
        self.workers = Workers(cores)
        self.progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.__exit__()
