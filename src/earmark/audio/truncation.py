"""Telling a file that was cut off from a whole short one."""

import re
from typing import Literal, cast

from av.container import InputContainer

from earmark.audio import ogg
from earmark.audio.packets import demux, tick_seconds
from earmark.audio.source import AudioFile

# Headers count the encoder's delay and padding, or are rounded.
SLACK_SECONDS = 1
# Where FFmpeg replaces the stated length by that of what is left: how to find the size in bytes, and its byte order.
STATED_SIZES: dict[str, tuple[bytes, Literal["little", "big"]]] = {
    "wav": (rb"\ARIFF(.{4})", "little"),
    "w64": (rb"\Ariff.{12}(.{8})", "little"),
    "asf": (rb"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})", "little"),  # in the File Properties Object
    "caf": (rb"data(\x00{4}.{4})", "big"),
}
HEADER_BYTES = 2**20
# A program that writes to a pipe cannot know the size, and puts about 2 GB or more.
UNKNOWN_BYTES = 0x7FFF_0000
MP3_LENGTH_HEADERS = (b"Xing", b"Info", b"VBRI")
LONGEST_MP3_FRAME = 1441
# By the index in a frame's header (ISO/IEC 11172-3 and 13818-3, layer III).
MPEG1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


def is_cut_off(audio: AudioFile, seconds: float) -> bool:
    """Return whether a file that decodes to only `seconds` shows that it was longer.

    Most formats state their length. For the others FFmpeg guesses one, and the way in which they end must tell.
    """
    stream = next(audio.streams())
    container, codec = cast(InputContainer, stream.container), stream.codec_context
    if container.format.name == "ogg":
        return not ogg.is_closed(audio.read_at, audio.size)
    if container.format.name in STATED_SIZES:
        pattern, byte_order = STATED_SIZES[container.format.name]
        found = re.search(pattern, audio.read_at(0, HEADER_BYTES), re.DOTALL)
        stated_bytes = int.from_bytes(found[1], byte_order) if found else 0
        if container.format.name == "asf":
            stated_bytes = min(stated_bytes, _asf_data_end(audio))
        return audio.size * (1 + SLACK_SECONDS / seconds) < stated_bytes < UNKNOWN_BYTES
    if container.format.name in ("mp3", "aac"):
        packets = list(demux(stream))
        last, start = bytes(packets[-1]), packets[0].pos or 0
        if container.format.name == "aac":
            return len(last) < _adts_frame_bytes(last)
        before = audio.read_at(max(0, start - LONGEST_MP3_FRAME), min(start, LONGEST_MP3_FRAME))
        if not any(bytes(4) + name in before for name in MP3_LENGTH_HEADERS):
            return len(last) < _mp3_frame_bytes(last, codec.sample_rate)
    stated = stream.duration * tick_seconds(stream) if stream.duration else (container.duration or 0) / 1e6
    return stated > seconds + SLACK_SECONDS


def _asf_data_end(audio: AudioFile) -> int:
    """Return where the Header and Data Objects end. Taggers resize the first, and leave the file's stated size."""
    header_bytes = min(int.from_bytes(audio.read_at(16, 8), "little"), audio.size)
    return header_bytes + int.from_bytes(audio.read_at(header_bytes + 16, 8), "little")


def _mp3_frame_bytes(frame: bytes, rate: int) -> int:
    """Return the least size that a layer III frame's header allows, or 0 for anything else."""
    if len(frame) < 3 or frame[0] != 0xFF or frame[1] & 0xE6 != 0xE2:
        return 0
    samples, kilobits = (1152, MPEG1_KILOBITS) if frame[1] & 0x08 else (576, MPEG2_KILOBITS)
    return samples * kilobits[frame[2] >> 4] * 125 // rate


def _adts_frame_bytes(frame: bytes) -> int:
    return int.from_bytes(frame[3:6]) >> 5 & 0x1FFF if frame.startswith(b"\xff") else 0
