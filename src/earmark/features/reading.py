"""From a song's file to what its features are given. All of this runs in a worker."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import av
import soxr

from earmark._util.digests import digest
from earmark._util.workers import time_limit
from earmark.audio import decode
from earmark.corpus.content import read_cover, read_lyrics
from earmark.corpus.songs import Song
from earmark.errors import Failed, Missing
from earmark.tagfiles import embedded


def reader_versions(source: str) -> dict[str, Any]:
    """Return the versions of all that stands between a source's files and its features."""
    if source != "audio":
        return {"tag reader": embedded.VERSION}
    ffmpeg = ".".join(map(str, av.library_versions["libavcodec"]))
    return {"decoder": decode.VERSION, "PyAV": av.__version__, "libavcodec": ffmpeg, "soxr": soxr.__version__}


@dataclass(frozen=True)
class Reader:
    """Reads one source of songs: "audio", "lyrics" or "cover". A file may take `seconds`."""

    source: str
    span: decode.Span
    seconds: int

    def read(self, song: Song) -> Any:
        """Return an `Excerpt`, the lyrics, or the bytes of the cover."""
        with self._guarded():
            if self.source == "audio":
                return decode.decode(song.path, self.span)
            return read_lyrics(song) if self.source == "lyrics" else read_cover(song)

    def key(self, song: Song) -> str:
        """Return the digest of what `read` would return, without decoding any audio."""
        with self._guarded():
            return decode.audio_key(song.path, self.span) if self.source == "audio" else digest(self.read(song))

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
