"""From a song to its features' values. The pipeline and `earmark tag` both go through here, in a worker."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from earmark._util.digests import digest
from earmark._util.workers import time_limit
from earmark.audio.decode import audio_key, decode
from earmark.corpus.content import read_cover, read_lyrics
from earmark.corpus.songs import Song
from earmark.errors import Failed, Missing
from earmark.features.base import Value
from earmark.features.registry import Feature

DECODE_SECONDS = 30


@dataclass(frozen=True)
class Reader:
    """Reads one source of songs: "audio", "lyrics" or "cover"."""

    source: str
    span: tuple[float, float]
    seconds: int

    def file(self, song: Song) -> str:
        return {"audio": song.path, "lyrics": song.lyrics, "cover": song.cover}.get(self.source, "")

    def read(self, song: Song) -> Any:
        with self._guarded():
            if self.source == "audio":
                return decode(song.path, self.span)
            return read_lyrics(song) if self.source == "lyrics" else read_cover(song)

    def key(self, song: Song) -> str:
        """Return the digest of what `read` would return, without decoding any audio."""
        with self._guarded():
            return audio_key(song.path, self.span) if self.source == "audio" else digest(self.read(song))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Whatever a file makes a library raise, it costs that song only."""
        try:
            with time_limit(self.seconds):
                yield
        except (Missing, MemoryError):
            raise
        except Exception as error:
            raise Failed(f"reading it raised {type(error).__name__}: {error}") from None


def describe(content: object, features: Iterable[Feature]) -> dict[str, Value | Missing]:
    """Run each per-song step once on one source's content."""
    steps = {feature.step: feature for feature in features}
    return {step: feature.extract(content) for step, feature in steps.items()}
