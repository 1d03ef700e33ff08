"""From packets to samples."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Any, NamedTuple

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt, polarity

BLOCK_SAMPLES = 2**15
# Float files may exceed full scale, but their powers must fit in float32.
LOUDEST = 2.0**15
# FFmpeg's names of loudspeaker positions.
LEFT = frozenset({"FL", "BL", "FLC", "SL", "TFL", "TBL", "DL", "WL", "SDL", "TSL", "BFL"})
RIGHT = frozenset({"FR", "BR", "FRC", "SR", "TFR", "TBR", "DR", "WR", "SDR", "TSR", "BFR"})
HALF_POWER = np.float32(np.sqrt(0.5))


class SampleBlock(NamedTuple):
    """Consecutive decoded samples of one format."""

    start_seconds: Fraction
    samples: NDArray[Any]  # (channels, time), in the decoder's own type
    rate: int
    channel_names: tuple[str, ...]

    @property
    def end_seconds(self) -> Fraction:
        """The time just after the last sample."""
        return self.start_seconds + Fraction(self.samples.shape[1], self.rate)


def decode_packet(codec: av.AudioCodecContext, packet: av.Packet | None) -> list[av.AudioFrame]:
    """Return a packet's frames, or none if it is damaged. `None` drains the decoder."""
    try:
        return codec.decode(packet)
    except av.FFmpegError:
        return []


def gather(frames: Iterable[av.AudioFrame | Fraction]) -> Iterator[SampleBlock]:
    """Gather frames into blocks of one format. Converting each frame by itself would cost more than decoding it.

    A number in place of a frame is the seconds that were skipped there.
    """
    position, queue = Fraction(0), av.AudioFifo()

    def drain() -> Iterator[SampleBlock]:
        nonlocal position
        if (frame := queue.read()) and frame.rate > 0:
            names = tuple(channel.name for channel in frame.layout.channels)
            samples = frame.to_ndarray()
            samples = samples if frame.format.is_planar else samples.reshape(-1, len(names)).T
            block = SampleBlock(position, samples, frame.rate, names)
            position = block.end_seconds
            yield block

    for frame in frames:
        if not isinstance(frame, av.AudioFrame):
            yield from drain()
            position += frame
            continue
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # the rate, the channels or the sample type changed
            yield from drain()
            queue = av.AudioFifo()
            queue.write(frame)
        if queue.samples >= BLOCK_SAMPLES:
            yield from drain()
    yield from drain()


def join(blocks: list[SampleBlock], start: Fraction, end: Fraction) -> Excerpt:
    """Cut blocks to a span, and bring them to one or two channels at the rate that lasts longest."""
    runs = []
    inside = (block for block in blocks if block.end_seconds > start)
    for (rate, names, _), run in groupby(inside, lambda block: (block.rate, block.channel_names, block.samples.dtype)):
        cuts = []
        for block in run:
            first, last = (max(0, round((time - block.start_seconds) * rate)) for time in (start, end))
            cuts.append(block.samples[:, first:last])
        runs.append((_to_stereo(_to_floats(cuts), names), rate))
    parts, rate = common_format(runs)
    return Excerpt(parts[0] if len(parts) == 1 else np.hstack(parts), rate, float(start))


def common_format(runs: list[tuple[Floats, int]]) -> tuple[list[Floats], int]:
    """Bring (channels, time) signals, each with its rate, to the most channels and to the rate of the longest."""
    _, rate = max(runs, key=lambda run: run[0].shape[1] / run[1])
    parts = [run if own == rate else np.stack([soxr.resample(row, own, rate) for row in run]) for run, own in runs]
    count = max(map(len, parts))
    return [part if len(part) == count else np.repeat(part, count, axis=0) for part in parts], rate


def _to_floats(parts: list[NDArray[Any]]) -> Floats:
    """Join (channels, time) arrays of one sample type into finite floats with full scale at 1."""
    kind = parts[0].dtype
    samples = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), dtype=np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        np.concatenate(parts, axis=1, out=samples)
    if kind.kind == "f":
        if not -LOUDEST <= samples.min(initial=0) <= samples.max(initial=0) <= LOUDEST:
            samples[~(np.abs(samples) <= LOUDEST)] = 0
        return samples
    full_scale = 2.0 ** (8 * kind.itemsize - 1)
    if kind.kind == "u":
        samples -= full_scale
    samples *= 1 / full_scale
    return samples


def _to_stereo(channels: Floats, names: Sequence[str]) -> Floats:
    """Return (channels, time) as at most two channels.

    The front pair counts in full and any other channel at -3 dB, on its own side, or on both if it has none.
    The low-frequency channel is kept, and a channel that would cancel the others is inverted.
    """
    if len(channels) <= 2:
        return channels
    stereo = np.zeros((2, channels.shape[1]), dtype=np.float32)
    for channel, name in zip(channels, names, strict=True):
        scaled = channel if name in ("FL", "FR") else channel * HALF_POWER
        for side, opposite in zip(stereo, (RIGHT, LEFT), strict=True):
            if name not in opposite:
                side += polarity(side, scaled) * scaled
    return stereo


def decode_run(codec: av.AudioCodecContext, packets: Iterable[av.Packet]) -> list[SampleBlock]:
    """Decode consecutive packets from anywhere in a stream. The decoder takes a few of them to settle."""
    frames = [frame for packet in (*packets, None) for frame in decode_packet(codec, packet)]
    codec.flush_buffers()
    return list(gather(frames))
