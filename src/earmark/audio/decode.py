"""From a file to its excerpt, through PyAV."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.audio.downmix import to_stereo
from earmark.audio.excerpt import Excerpt, resample
from earmark.audio.packets import MARGIN_SECONDS, audio_key, open_audio, read_packets, tick_seconds
from earmark.errors import Missing

__all__ = ["audio_key", "decode"]

VERSION = 1  # rises whenever a file that was decoded before gives another excerpt

# Codecs whose early packets need no decoding: the output depends on the last few packets only, and their durations
# are exact. AAC and Opus carry noise generators and filters from the file's start, and Ogg misjudges Vorbis packets.
SKIPPABLE_CODECS = ("pcm_", "flac", "alac", "mp3float")
WARM_UP_SECONDS = 1
BLOCK_SAMPLES = 2**15
# A stretch of signal that moves by less than -120 dBFS is digital silence, or a lossy decoder's rendering of it.
SILENCE = 1e-6
STRETCH_SECONDS = 0.1
# Not zero, because a lossy codec smears the music around a gap into it.
LEAST_AUDIBLE_SHARE = 0.2
# Float files may exceed full scale, but their powers must fit in float32.
LOUDEST = 2.0**15


class Block(NamedTuple):
    start_seconds: Fraction
    samples: NDArray[Any]  # (channels, time), in the decoder's own type
    rate: int
    channel_names: tuple[str, ...]

    @property
    def end_seconds(self) -> Fraction:
        return self.start_seconds + Fraction(self.samples.shape[1], self.rate)


def decode(path: str | Path, span: tuple[float, float] = (30, 60)) -> Excerpt:
    """Return the excerpt between two times in seconds, or raise `Missing` with the reason why there is none.

    Time is counted in decoded samples. The excerpt is moved or shortened to fit a shorter song. If it is digital
    silence, or nearly all of it is, the most audible part before its end takes its place.
    """
    start, end = span
    excerpt = _read(path, end, end - start)
    audible = _audible(excerpt)
    if audible.mean() < LEAST_AUDIBLE_SHARE and excerpt.start_seconds > 0:
        return _most_audible(path, end, end - start)
    if not audible.any():
        raise Missing("silent")
    return excerpt


def _read(path: str | Path, end: float, seconds: float) -> Excerpt:
    """Return the `seconds` that precede `end`, or that precede the end of a shorter song."""
    blocks: deque[Block] = deque()
    with open_audio(path) as stream:
        for block in _blocks(_frames(stream, end, seconds)):
            blocks.append(block)
            while blocks[0].end_seconds + seconds <= block.start_seconds:
                blocks.popleft()
            if block.end_seconds >= end:
                break
    if not blocks:
        raise Missing("no audio could be decoded")
    last = min(Fraction(end), blocks[-1].end_seconds)
    return _join(list(blocks), max(last - Fraction(seconds), blocks[0].start_seconds), last)


def _frames(stream: av.AudioStream, end: float, seconds: float) -> Iterator[av.AudioFrame | Fraction]:
    """Yield the frames up to `end`. Where a run of packets is too early to matter, yield its seconds instead."""
    codec, tick = stream.codec_context, tick_seconds(stream)
    packets = read_packets(stream, end)
    counts_samples = codec.sample_rate and tick.denominator % codec.sample_rate == 0
    if codec.name.startswith(SKIPPABLE_CODECS) and counts_samples:
        # The start is decoded all the same, since that is where the decoder drops the encoder's delay.
        head = 0
        for packet, head in packets:
            yield from _decode_packet(codec, packet)
            if head * tick >= WARM_UP_SECONDS:
                break
        # Where the song ends is not known until it does, so the latest packets wait.
        wait = int((WARM_UP_SECONDS + seconds + MARGIN_SECONDS) / tick)
        waiting: deque[tuple[av.Packet, int]] = deque()
        passed = head
        for packet, elapsed in packets:
            while waiting and waiting[0][1] < waiting[-1][1] - wait:
                passed = waiting.popleft()[1]
            waiting.append((packet, elapsed))
        yield (passed - head) * tick
        packets = iter(waiting)
    for packet, _ in packets:
        yield from _decode_packet(codec, packet)
    yield from _decode_packet(codec, None)


def _decode_packet(codec: av.AudioCodecContext, packet: av.Packet | None) -> list[av.AudioFrame]:
    try:
        return codec.decode(packet)
    except av.FFmpegError:
        return []


def _blocks(frames: Iterator[av.AudioFrame | Fraction]) -> Iterator[Block]:
    """Gather frames into blocks of one format. Converting each frame by itself would cost more than decoding it."""
    position, queue = Fraction(0), av.AudioFifo()

    def drain() -> Iterator[Block]:
        nonlocal position
        if (frame := queue.read()) and frame.rate > 0:
            names = tuple(channel.name for channel in frame.layout.channels)
            samples = frame.to_ndarray()
            samples = samples if frame.format.is_planar else samples.reshape(-1, len(names)).T
            block = Block(position, samples, frame.rate, names)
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


def _join(blocks: list[Block], start: Fraction, end: Fraction) -> Excerpt:
    """Cut blocks to a span, and bring them to one or two channels at the rate that lasts longest."""
    runs = []
    inside = (block for block in blocks if block.end_seconds > start)
    for (rate, names, _), run in groupby(inside, lambda block: (block.rate, block.channel_names, block.samples.dtype)):
        parts = []
        for block in run:
            first, last = (max(0, round((time - block.start_seconds) * rate)) for time in (start, end))
            parts.append(block.samples[:, first:last])
        runs.append((to_stereo(_to_floats(parts), names), rate))
    samples, rate = max(runs, key=lambda run: run[0].shape[1] / run[1])
    if len(runs) > 1:
        resampled = [np.stack([resample(channel, own, rate) for channel in run]) for run, own in runs]
        count = max(map(len, resampled))
        samples = np.hstack([np.broadcast_to(run, (count, run.shape[1])) for run in resampled])
    return Excerpt(samples, rate, float(start))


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


def _stretch(excerpt: Excerpt) -> int:
    return max(2, round(STRETCH_SECONDS * excerpt.rate))


def _audible(excerpt: Excerpt) -> NDArray[np.bool_]:
    """Return whether each stretch holds sound. A constant offset is not sound."""
    if not excerpt.samples.size:
        raise Missing("no audio could be decoded")
    starts = np.arange(0, excerpt.samples.shape[1], _stretch(excerpt))
    highest, lowest = (extreme.reduceat(excerpt.samples, starts, axis=1) for extreme in (np.maximum, np.minimum))
    return (highest - lowest).max(axis=0) > 2 * SILENCE


def _most_audible(path: str | Path, end: float, seconds: float) -> Excerpt:
    """Return the latest of the most audible spans of `seconds` before `end`, less any silence at its ends."""
    song = _read(path, end, end)
    audible, stretch = np.flatnonzero(_audible(song)), _stretch(song)
    if not audible.size:
        raise Missing("silent")
    firsts = np.searchsorted(audible, audible - max(1, round(seconds * song.rate / stretch)), side="right")
    counts = np.arange(len(audible)) - firsts
    best = np.flatnonzero(counts == counts.max())[-1]
    first, last = int(audible[firsts[best]]) * stretch, int(audible[best] + 1) * stretch
    return Excerpt(song.samples[:, first:last].copy(), song.rate, song.start_seconds + first / song.rate)
