"""Opening a file's audio, so that a read error is never taken for damage or for the end of the file."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import IO, cast

import av

from earmark._util.media import open_media
from earmark.audio import ogg
from earmark.errors import Failed, Missing
from earmark.tagfiles.formats.containers import swollen_frames
from earmark.tagfiles.formats.source import blanked


class _NotAudio(Missing):
    """FFmpeg finds no audio in a file, or in one link of it."""


class AudioFile:
    """An open file. FFmpeg reads it through here, since its demuxers hide the errors of their own reads."""

    def __init__(self, file: FileIO, size: int, containers: ExitStack) -> None:
        self.file = file
        self.size = size
        self.containers = containers
        self.error: BaseException | None = None
        self._hidden = swollen_frames(file)

    def read_at(self, offset: int, count: int) -> bytes:
        """Return up to `count` bytes. An error ends all reading, and `open_audio` raises it when its block ends."""
        if self.error is None:
            try:
                self.file.seek(offset)
                return blanked(self.file.read(count), offset, self._hidden)
            except BaseException as error:  # not even an interrupt could pass through FFmpeg
                self.error = error
        return b""

    def streams(self) -> Iterator[av.AudioStream]:
        """Yield the first audio stream, from its start, and then that of each further link of a chained Ogg file.

        Each link has its own demuxer and decoder, since FFmpeg would keep the first link's setup for all.
        """
        first, *others = ogg.link_ranges(self.read_at, self.size)
        yield self._open(first)
        for link in others:
            with suppress(_NotAudio):
                yield self._open(link)

    def _open(self, link: range) -> av.AudioStream:
        try:
            container = open_media(cast(IO[bytes], _Part(self, link)))
        except (av.FFmpegError, ValueError):
            raise _NotAudio("not an audio file, or damaged") from None
        self.containers.enter_context(container)
        streams = [stream for stream in container.streams.audio if stream.codec_context is not None]
        if not streams:
            raise _NotAudio("no audio stream that can be decoded")
        streams[0].codec_context.thread_count = 1
        return streams[0]


class _Part:
    """A range of a file's bytes, as a file of its own."""

    def __init__(self, audio: AudioFile, part: range) -> None:
        self.audio = audio
        self.part = part
        self.position = 0
        self.name = f"file:{audio.file.name}"  # the suffix settles a doubtful format

    def read(self, count: int) -> bytes:
        wanted = self.part[self.position : self.position + count]
        content = self.audio.read_at(wanted.start, len(wanted)) if wanted else b""
        self.position += len(content)
        return content

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, len(self.part))[whence])
        return self.position

    def tell(self) -> int:
        return self.position


@contextmanager
def open_audio(path: str | Path) -> Iterator[AudioFile]:
    """Yield a file for reading. Raises `Failed` if the system cannot read it, whatever the block made of that.

    No reason names the file.
    """
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise Missing("not a regular file")
        if not status.st_size:
            raise Missing("empty file")
        with FileIO(path) as file, ExitStack() as containers:
            audio = AudioFile(file, status.st_size, containers)
            try:
                yield audio
            finally:
                if audio.error:
                    raise audio.error
    except OSError as error:
        raise Failed(f"cannot read the file: {error.strerror}") from None
