"""A song's lyrics and cover, from its own file or one beside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark._util.text import decode_text
from earmark.corpus.cells import path_text
from earmark.corpus.folder import is_audio
from earmark.corpus.songs import Song
from earmark.errors import Failed, Missing
from earmark.tagfiles.embedded import read_content

MAX_LYRICS_BYTES = 2**20
MAX_COVER_BYTES = 64 * 2**20


def read_lyrics(song: Song) -> str:
    """Return the lyrics as written, time stamps and all, with `\\n` between lines."""
    if not song.lyrics:
        raise Missing("no lyrics")
    if song.lyrics == song.path or is_audio(song.lyrics):
        with _reading(song.lyrics):
            text = read_content(song.lyrics).fields.get("lyrics", [""])[0]
        _check_size("lyrics", len(text.encode("utf-8", "replace")), MAX_LYRICS_BYTES)
    else:
        text = decode_text(_read(song.lyrics, "lyrics", MAX_LYRICS_BYTES))
    if "\0" in text:
        raise Missing("the lyrics file is not text")
    if not text.strip():
        raise Missing("the lyrics are empty")
    return "\n".join(text.strip().splitlines())


def read_cover(song: Song) -> bytes:
    """Return the bytes of an image file. Of several embedded pictures, that is the front cover."""
    if not song.cover:
        raise Missing("no cover")
    if song.cover == song.path or is_audio(song.cover):
        with _reading(song.cover):
            image = next(iter(read_content(song.cover).pictures), b"")
        _check_size("cover", len(image), MAX_COVER_BYTES)
    else:
        image = _read(song.cover, "cover", MAX_COVER_BYTES)
    if not image:
        raise Missing("the cover is empty")
    return image


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        if not Path(path).is_file():
            raise Missing(f"no such file: {path_text(path)}")
        yield
    except OSError as error:
        raise Failed(f"cannot read {path_text(path)}: {error.strerror}") from None


def _read(path: str, what: str, limit: int) -> bytes:
    with _reading(path):
        _check_size(what, Path(path).stat().st_size, limit)
        return Path(path).read_bytes()


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise Missing(f"{what} of {size:,} bytes, over the limit of {limit >> 20} MB")
