"""Songs and covers in forms that a browser takes."""

import io
import threading
from functools import lru_cache
from pathlib import Path

from earmark._util.digests import digest, file_stat
from earmark.corpus.songs import Song
from earmark.errors import Missing

MEDIA_TYPES = {
    ".aac": "audio/aac",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".mp3": "audio/mpeg",
    ".oga": "audio/ogg",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
    ".webm": "audio/webm",
}
CONVERTED_SONGS = 4  # that are kept, for seeking and for going back
SMALL_PIXELS, LARGE_PIXELS = 96, 560


def media_type(path: str) -> str:
    """Return a type under which no browser would show the file as a page."""
    return MEDIA_TYPES.get(Path(path).suffix.lower(), "application/octet-stream")


class Converter:
    """Keeps FLAC copies, in `folder`, of the last few songs that a browser could not play as they are."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._files: dict[Path, None] = {}

    def converted(self, path: str) -> Path:
        """Return a whole copy, so that the player can seek in it. Raises `Missing` if the file has no audio."""
        from earmark.audio.transcode import transcode

        file = self._folder / f"{digest(path, file_stat(path))}.flac"
        if not file.exists():
            with self._lock:
                if not file.exists():
                    transcode(path, file)
                    self._files[file] = None
                    for old in list(self._files)[:-CONVERTED_SONGS]:
                        del self._files[old]
                        old.unlink(missing_ok=True)
        return file


def thumbnail(song: Song, *, large: bool) -> bytes:
    """Return a song's cover as a JPEG, whatever the file held. Raises `Missing` if that is no picture."""
    return _thumbnail(Song("", cover=song.cover), file_stat(song.cover), LARGE_PIXELS if large else SMALL_PIXELS)


@lru_cache(512)
def _thumbnail(song: Song, stat: object, pixels: int) -> bytes:
    from PIL import Image, ImageOps

    from earmark.corpus.content import read_cover

    jpeg = io.BytesIO()
    try:
        with Image.open(io.BytesIO(read_cover(song)), formats=["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"]) as image:
            image.draft("RGB", (pixels, pixels))
            ImageOps.fit(ImageOps.exif_transpose(image).convert("RGB"), (pixels, pixels)).save(jpeg, "JPEG", quality=85)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise Missing("the cover is not a picture that can be read") from None
    return jpeg.getvalue()
