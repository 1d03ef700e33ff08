"""A file's compressed audio, read without decoding it."""

import hashlib
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer

from earmark._util.media import open_media
from earmark.errors import Missing

# How far past the excerpt's end packets are read, to cover encoder delay and rounded durations.
MARGIN_SECONDS = 1


@contextmanager
def open_audio(path: str | Path) -> Iterator[av.AudioStream]:
    """Yield the first audio stream of a file, or raise `Missing` with a reason that does not name the file."""
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise Missing("not a regular file")
        if not status.st_size:
            raise Missing("empty file")
        container = open_media(path)
    except OSError as error:
        raise Missing(f"cannot read the file: {error.strerror}") from None
    except (av.FFmpegError, ValueError):
        raise Missing("not an audio file, or damaged") from None
    with container:
        streams = [stream for stream in container.streams.audio if stream.codec_context is not None]
        if not streams:
            raise Missing("no audio stream that can be decoded")
        streams[0].codec_context.thread_count = 1
        yield streams[0]


def tick_seconds(stream: av.AudioStream) -> Fraction:
    """Return the unit of the stream's timestamps and durations."""
    return stream.time_base or Fraction(1, av.time_base)


def read_packets(stream: av.AudioStream, end_seconds: float) -> Iterator[tuple[av.Packet, int]]:
    """Yield the packets up to just past a time, each with the ticks that have elapsed at its end.

    Time is summed from the packets themselves: a header's duration may be a guess, and timestamps may jump.
    """
    limit = int((end_seconds + MARGIN_SECONDS) / tick_seconds(stream))
    elapsed, previous = 0, None
    # What precedes damage, or the cut in a cut-off file, is still of use.
    with suppress(av.FFmpegError):
        for packet in cast(InputContainer, stream.container).demux(stream):
            if not packet.size:
                continue
            ticks, stamp = packet.duration or 0, packet.pts
            if not ticks and stamp is not None and previous is not None:
                ticks = max(0, stamp - previous)
            previous = stamp
            if not packet.is_discard:
                elapsed += ticks
            yield packet, elapsed
            if elapsed >= limit:
                return


def audio_key(path: str | Path, span: tuple[float, float] = (30, 60)) -> str:
    """Return a digest of all that the excerpt depends on: the span, the codec's parameters and the packets read for it.

    A file keeps its key when it is renamed, moved or tagged. Raises `Missing` if it cannot be opened as audio.
    """
    with open_audio(path) as stream:
        codec = stream.codec_context
        parameters = (float(span[0]), float(span[1]), codec.name, codec.sample_rate, codec.layout.name)
        digest = hashlib.sha256(repr(parameters).encode())
        setup = codec.extradata or b""
        if codec.name == "vorbis":
            # The second of its three headers is a tag, and the sizes of the headers come first.
            setup = re.sub(rb"(?s)\A.*?(\x01vorbis.{23}).*?(?=\x05vorbis)", rb"\1", setup, count=1)
        digest.update(setup)
        for packet, _ in read_packets(stream, span[1]):
            digest.update(packet)
            # A container trims the encoder's padding by these two means.
            if packet.is_discard:
                digest.update(b"discard")
            if packet.has_sidedata("skip_samples"):
                digest.update(packet.get_sidedata("skip_samples"))
    return digest.hexdigest()[:32]
