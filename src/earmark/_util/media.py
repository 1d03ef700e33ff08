"""Opening a user's file with FFmpeg."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import av
from av.container import InputContainer

# FFmpeg goes by content, not by suffix. These are the demuxers that read one file and nothing else: a playlist or a
# concat script would have it open whatever they name.
CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,dtshd,eac3,flac,flv,iff,loas,matroska,mlp,mov,mp3,mpc,mpc8,mpeg,"
    "mpegts,nistsphere,ogg,oma,rm,shn,tak,truehd,tta,voc,w64,wav,wv"
)
# By default FFmpeg searches a WAV file for a hidden compressed stream for longer than it takes to read the excerpt.
OPEN_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": CONTAINERS, "max_probe_packets": "4"}
# PyAV 18, the last for Python 3.11, refuses a file whose tags are not UTF-8 unless told otherwise. Later ones never do.
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_media(file: str | Path | IO[bytes]) -> InputContainer:
    """Open a path or an open file for reading."""
    # Without the prefix, FFmpeg takes what precedes a colon in the name for a protocol.
    opened = f"file:{file}" if isinstance(file, str | Path) else file
    return av.open(opened, "r", container_options=OPEN_OPTIONS, **LENIENT_TAGS)


def audio_packets(path: Path) -> Iterator[av.Packet]:
    """Yield the packets of a file's audio streams, up to any damage."""
    with suppress(av.FFmpegError), open_media(path) as container:
        yield from (packet for packet in container.demux() if packet.size and packet.stream.type == "audio")
