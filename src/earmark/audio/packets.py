"""A file's compressed audio, read without decoding it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import cast

import av
from av.container import InputContainer

from earmark.audio.source import AudioFile

# How far past the excerpt's end packets are read, to cover encoder delay and rounded durations.
MARGIN_SECONDS = 1


def tick_seconds(stream: av.AudioStream) -> Fraction:
    """Return the unit of the stream's timestamps and durations."""
    return stream.time_base or Fraction(1, av.time_base)


def packet_ticks(packet: av.Packet) -> int:
    """Return a packet's duration, or 0 if it has none."""
    ticks = packet.duration or 0
    # Where Ogg trims more than its last packet, FFmpeg gives that a negative duration, in 32 bits without a sign.
    return ticks if ticks < 2**32 - 2**16 else 0


def demux(stream: av.AudioStream) -> Iterator[av.Packet]:
    """Yield the packets from where the file stands. What precedes damage, or a cut, is still of use."""
    with suppress(av.FFmpegError):
        for packet in cast(InputContainer, stream.container).demux(stream):
            if packet.size:
                yield packet


class Link:
    """A stream, which begins `start_seconds` into its file, read up to just past `end_seconds` of the file."""

    def __init__(self, stream: av.AudioStream, start_seconds: Fraction, end_seconds: float) -> None:
        self.stream = stream
        self.start_seconds = start_seconds
        self.tick = tick_seconds(stream)
        self.limit = int((end_seconds + MARGIN_SECONDS - start_seconds) / self.tick)
        self.elapsed = 0

    @property
    def reached_limit(self) -> bool:
        """Whether reading stopped before the stream's end."""
        return self.elapsed >= self.limit

    def packets(self) -> Iterator[tuple[av.Packet, int]]:
        """Yield each packet with the ticks that have elapsed at its end.

        Time is summed from the packets themselves: a header's duration may be a guess, and timestamps may jump.
        """
        previous = None
        for packet in demux(self.stream):
            ticks, timestamp = packet_ticks(packet), packet.pts
            if not ticks and timestamp is not None and previous is not None:
                ticks = max(0, timestamp - previous)
            previous = timestamp
            if not packet.is_discard:
                self.elapsed += ticks
            yield packet, self.elapsed
            if self.elapsed >= self.limit:
                return


def read_links(audio: AudioFile, end_seconds: float) -> Iterator[Link]:
    """Yield the streams that begin before a time: one, except in chained Ogg. Read each before taking the next."""
    start = Fraction(0)
    for stream in audio.streams():
        link = Link(stream, start, end_seconds)
        yield link
        if link.reached_limit:
            return
        start += link.elapsed * link.tick


def decoder_setup(stream: av.AudioStream) -> bytes:
    """Return what a decoder is given besides packets, less any tags."""
    codec = stream.codec_context
    setup = codec.extradata or b""
    if codec.name == "vorbis":
        # The second of its three headers is a tag, and the sizes of the headers come first.
        setup = re.sub(rb"(?s)\A.*?(\x01vorbis.{23}).*?(?=\x05vorbis)", rb"\1", setup, count=1)
    return repr((codec.name, codec.sample_rate, codec.layout.name)).encode() + setup


def packet_content(packet: av.Packet) -> bytes:
    """Return a packet's bytes, and the two marks by which a container trims the encoder's padding."""
    content = bytes(packet)
    if packet.is_discard:
        content += b"discard"
    if packet.has_sidedata("skip_samples"):
        content += bytes(packet.get_sidedata("skip_samples"))
    return content
