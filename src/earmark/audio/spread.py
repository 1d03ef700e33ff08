"""An excerpt of windows from across the whole song, which are reached by seeking."""

import hashlib
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer

from earmark._util.types import Floats
from earmark.audio import silence
from earmark.audio.blocks import common_format, decode_run, join
from earmark.audio.excerpt import CROSSFADE_SECONDS, Excerpt
from earmark.audio.packets import decoder_setup, demux, packet_content, packet_ticks, tick_seconds
from earmark.audio.source import AudioFile
from earmark.errors import Missing

WINDOWS = 5
# From one join to the next: two of musicnn's patches of 187 frames of 16 ms, and some bars for the rhythm.
STEP_SECONDS = 2 * 187 * 0.016
WINDOW_SECONDS = STEP_SECONDS + CROSSFADE_SECONDS
# Decoded before each window and dropped: Opus needs 80 ms to settle, and MP3 the bits that earlier frames saved.
WARM_UP_SECONDS = 0.2
# In a shorter song the windows would all but touch.
SHORTEST_SONG_SECONDS = 35
# Where windows are centred, as shares of the length. Steps of the golden ratio spread the stand-ins evenly.
POSITIONS = [(index + 0.5) / WINDOWS for index in range(WINDOWS)] + [(0.5 + 0.618034 * k) % 1 for k in range(1, 90)]
BEYOND_ANY_END_SECONDS = 10**6


class Window(NamedTuple):
    """The packets that hold `WINDOW_SECONDS` of a song, after those that warm the decoder up."""

    start_seconds: float
    stream: av.AudioStream
    packets: list[av.Packet]
    surplus_seconds: float  # by which the last packet passes the window's end


def choose_windows(audio: AudioFile) -> list[Window]:
    """Return windows that hold sound, in order. A song that is short, nearly all silent or not seekable has none."""
    streams = list(audio.streams())
    lengths = np.array([_length_seconds(stream) for stream in streams])
    ends = lengths.cumsum()
    if ends[-1] < SHORTEST_SONG_SECONDS:
        return []
    windows: list[Window] = []
    for position in POSITIONS:
        link = int(np.searchsorted(ends, position * ends[-1]))
        offset, latest = ends[link] - lengths[link], lengths[link] - WINDOW_SECONDS
        start = min(max(position * ends[-1] - offset - WINDOW_SECONDS / 2, WARM_UP_SECONDS), latest)
        if start < WARM_UP_SECONDS or any(abs(offset + start - other[0]) < WINDOW_SECONDS for other in windows):
            continue
        window = _read_window(streams[link], float(start), float(offset))
        if window and _has_sound(window):
            windows.append(window)
        if len(windows) == WINDOWS:
            break
    return sorted(windows, key=lambda window: window.start_seconds) if 2 * len(windows) > WINDOWS else []


def windows_digest(windows: Sequence[Window]) -> bytes:
    """Return a hash of all that `decode_windows` depends on."""
    digest = hashlib.sha256(b"spread")
    for window in windows:
        digest.update(f"{window.start_seconds:.6f} {window.surplus_seconds:.6f}".encode())
        digest.update(decoder_setup(window.stream))
        for packet in window.packets:
            digest.update(packet_content(packet))
    return digest.digest()


def decode_windows(windows: Sequence[Window]) -> Excerpt:
    """Return the windows joined by crossfades of equal power. `start_seconds` is that of the loudest."""
    parts, rate = common_format([_decode(window) for window in windows])
    step, fade = round(STEP_SECONDS * rate), round(CROSSFADE_SECONDS * rate)
    # Vorbis's window, which starts flat: a sound that comes in at a slope would still be an onset.
    rise = np.sin(np.pi / 2 * np.sin(np.pi / 2 * (np.arange(fade) + 0.5) / fade) ** 2).astype(np.float32)
    samples = np.zeros((len(parts[0]), len(parts) * step + fade), dtype=np.float32)
    for index, part in enumerate(parts):
        target = samples[:, index * step : (index + 1) * step + fade]
        outgoing = target[:, :fade] * rise[::-1]
        target[:, : part.shape[1]] = part[:, : step + fade]
        if index:
            target[:, :fade] = outgoing + target[:, :fade] * rise
    loudest = int(np.argmax([part[0] @ part[0] + part[-1] @ part[-1] for part in parts]))
    # Less half a fade at each end, so that the middle of each join falls on a multiple of the step.
    samples = samples[:, fade // 2 : fade // 2 + len(parts) * step]
    joins = [index * STEP_SECONDS for index in range(1, len(parts))]
    return Excerpt(samples, rate, windows[loudest].start_seconds, join_seconds=joins)


def _packets_from(stream: av.AudioStream, ticks: int) -> Iterator[tuple[av.Packet, int]]:
    """Yield packets from a time or a little before, each with the time of its end. None if the file cannot seek."""
    origin = stream.start_time or 0
    try:
        cast(InputContainer, stream.container).seek(origin + ticks, stream=stream)
    except av.FFmpegError:
        return
    for packet in demux(stream):
        if (timestamp := packet.pts) is not None:
            yield packet, timestamp + packet_ticks(packet) - origin


def _length_seconds(stream: av.AudioStream) -> float:
    """Return the time of the last packet. The stated length only helps to find it, as it may be a guess or stale."""
    tick = tick_seconds(stream)
    nearly_stated = max(0, (stream.duration or 0) - int(1 / tick))
    # Bare MP3 and AAC have no index. FFmpeg makes an exact one as it passes over the frames, and stops at the last.
    is_bare = stream.container.format.name in ("mp3", "aac")
    for ticks in (int(BEYOND_ANY_END_SECONDS / tick) if is_bare or not stream.duration else nearly_stated, 0):
        if length := max((end for _, end in _packets_from(stream, ticks)), default=0):
            return max(0, float(length * tick))
    return 0


def _read_window(stream: av.AudioStream, start: float, offset: float) -> Window | None:
    """Return the window at `start` seconds of a stream that begins at `offset`, unless the file lacks that part."""
    tick = float(tick_seconds(stream))
    first, last = int((start - WARM_UP_SECONDS) / tick), int((start + WINDOW_SECONDS) / tick)
    packets = []
    # Where a seek lands may depend on the size of the tags, so the timestamps choose the packets.
    for packet, end in _packets_from(stream, first):
        if end > first:
            packets.append(packet)
        if end >= last:
            surplus = (end - last) * tick
            return Window(offset + start, stream, packets, surplus) if surplus < WINDOW_SECONDS else None
    return None


def _has_sound(window: Window) -> bool:
    """Decode a moment in the middle of a window."""
    probe = []
    for packet in window.packets[len(window.packets) // 2 :]:
        probe.append(packet)
        if silence.fills_probe(probe, WINDOW_SECONDS * len(probe) / len(window.packets)):
            break
    return silence.has_sound(window.stream.codec_context, probe)


def _decode(window: Window) -> tuple[Floats, int]:
    blocks = decode_run(window.stream.codec_context, window.packets)
    if not blocks:
        raise Missing("damaged: no audio could be decoded")
    # Counted from the end, since a decoder may give nothing for its first packets.
    end = max(blocks[-1].end_seconds - Fraction(window.surplus_seconds), blocks[0].end_seconds)
    part = join(blocks, max(Fraction(0), end - Fraction(WINDOW_SECONDS)), end)
    return part.samples, part.rate
