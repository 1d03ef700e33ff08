"""The excerpt between two times."""

import hashlib
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import av

from earmark.audio import silence
from earmark.audio.blocks import SampleBlock, decode_packet, gather, join
from earmark.audio.excerpt import Excerpt
from earmark.audio.packets import MARGIN_SECONDS, Link, decoder_setup, packet_content, read_links
from earmark.audio.source import AudioFile
from earmark.audio.truncation import is_cut_off
from earmark.errors import Missing

# Codecs whose early packets need no decoding: the output depends on the last few packets only, and their durations
# are exact. AAC and Opus carry noise generators and filters from the file's start, and Ogg misjudges Vorbis packets.
SKIPPABLE_CODECS = ("pcm_", "flac", "alac", "mp3float")
WARM_UP_SECONDS = 1
# Less than this of a file that was cut off says nothing of the song.
LEAST_REMNANT_SECONDS = 5
# How far past the interval music is sought.
SEARCH_SECONDS = 3600
PROBES = 4


class _Scan(NamedTuple):
    digest: bytes  # of the packets up to the interval's end
    may_start_late: bool  # the file goes on, and most probes of the interval were silent


def decode_interval(audio: AudioFile, start: float, end: float) -> Excerpt:
    """Return the audio between two times in seconds. See `decode` for short and silent songs."""
    seconds = end - start
    excerpt = _read(audio, end, seconds)
    length = excerpt.start_seconds + excerpt.seconds
    if length < min(LEAST_REMNANT_SECONDS, end - 1 / excerpt.rate) and is_cut_off(audio, length):
        raise Missing(f"damaged: cut off after {length:.1f} s")
    if silence.audible(excerpt).mean() >= silence.LEAST_AUDIBLE_SHARE:
        return excerpt
    found = _later(audio, start, end) or _earlier(audio, excerpt, start, end)
    if found is None:
        raise Missing("silent")
    return found


def interval_digest(audio: AudioFile, start: float, end: float) -> bytes:
    """Return a hash of all the packets that `decode_interval` may depend on."""
    scan = _scan(audio, start, end)
    if scan.may_start_late:
        return scan.digest + _scan(audio, start, end + SEARCH_SECONDS + (end - start)).digest
    return scan.digest


def _earlier(audio: AudioFile, excerpt: Excerpt, start: float, end: float) -> Excerpt | None:
    """Return the most audible part up to the end of a nearly silent excerpt."""
    if excerpt.start_seconds > 0:
        return silence.most_audible(_read(audio, end, end), end - start)
    return excerpt if silence.audible(excerpt).any() else None


def _later(audio: AudioFile, start: float, end: float) -> Excerpt | None:
    """Return the start of the music, if too little of it precedes `end` and more follows."""
    # The hash covers later packets on this same condition, so that equal keys always mean equal excerpts.
    if not _scan(audio, start, end).may_start_late:
        return None
    seconds, horizon = end - start, end + SEARCH_SECONDS
    sound = silence.first_sound(_blocks(audio, horizon, horizon), seconds)
    if sound is None or sound[1] < end:
        return None
    return silence.most_audible(_read(audio, min(sound[0], horizon) + seconds, seconds), seconds)


def _scan(audio: AudioFile, start: float, end: float) -> _Scan:
    """Hash the packets up to `end`, and decode a moment at each of a few times in the interval."""
    digest = hashlib.sha256(repr((float(start), float(end))).encode())
    times = deque(start + (end - start) * (index + 0.5) / PROBES for index in range(PROBES))
    probes: list[tuple[av.AudioCodecContext, list[av.Packet]]] = []
    for link in read_links(audio, end):
        digest.update(decoder_setup(link.stream))
        offset, tick = float(link.start_seconds), float(link.tick)
        probe: list[av.Packet] = []
        for packet, elapsed in link.packets():
            digest.update(packet_content(packet))
            if times and (time := offset + elapsed * tick) > times[0]:
                probe.append(packet)
                if silence.fills_probe(probe, time - times[0]):
                    probes.append((link.stream.codec_context, probe))
                    probe = []
                    times.popleft()
    goes_on = link.reached_limit
    return _Scan(digest.digest(), goes_on and 2 * sum(silence.has_sound(*probe) for probe in probes) <= PROBES)


def _read(audio: AudioFile, end: float, seconds: float) -> Excerpt:
    """Return the `seconds` that precede `end`, or that precede the end of a shorter song."""
    blocks: deque[SampleBlock] = deque()
    for block in _blocks(audio, end, seconds):
        blocks.append(block)
        while blocks[0].end_seconds + seconds <= block.start_seconds:
            blocks.popleft()
        if block.end_seconds >= end:
            break
    if blocks:
        last = min(Fraction(end), blocks[-1].end_seconds)
        excerpt = join(list(blocks), max(last - Fraction(seconds), blocks[0].start_seconds), last)
        if excerpt.samples.size:
            return excerpt
    raise Missing("damaged: no audio could be decoded")


def _blocks(audio: AudioFile, end: float, seconds: float) -> Iterator[SampleBlock]:
    return gather(frame for link in read_links(audio, end) for frame in _frames(link, seconds))


def _frames(link: Link, seconds: float) -> Iterator[av.AudioFrame | Fraction]:
    """Yield a link's frames. Where a run of packets is too early for its last `seconds`, yield its length instead."""
    codec, tick, packets = link.stream.codec_context, link.tick, link.packets()
    counts_samples = codec.sample_rate and tick.denominator % codec.sample_rate == 0
    wait = int((WARM_UP_SECONDS + seconds + MARGIN_SECONDS) / tick)
    if codec.name.startswith(SKIPPABLE_CODECS) and counts_samples and wait < link.limit:
        # The start is decoded all the same, since that is where the decoder drops the encoder's delay.
        head = 0
        for packet, head in packets:
            yield from decode_packet(codec, packet)
            if head * tick >= WARM_UP_SECONDS:
                break
        # Where the song ends is not known until it does, so the latest packets wait.
        waiting: deque[tuple[av.Packet, int]] = deque()
        passed = head
        for packet, elapsed in packets:
            while waiting and waiting[0][1] < waiting[-1][1] - wait:
                passed = waiting.popleft()[1]
            waiting.append((packet, elapsed))
        yield (passed - head) * tick
        packets = iter(waiting)
    for packet, _ in packets:
        yield from decode_packet(codec, packet)
    yield from decode_packet(codec, None)
