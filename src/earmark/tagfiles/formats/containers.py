"""Which tags an audio file has. Its content decides that, not its name, which may be wrong."""

import re
from contextlib import suppress
from typing import IO, NamedTuple, NoReturn

from earmark.errors import Missing
from earmark.tagfiles.formats import foreign, id3
from earmark.tagfiles.formats.iff import read_iff
from earmark.tagfiles.formats.items import Item, TagBlock
from earmark.tagfiles.formats.mp4 import read_mp4
from earmark.tagfiles.formats.ogg import read_ogg
from earmark.tagfiles.formats.source import Source, Splice
from earmark.tagfiles.formats.trailers import trailing_tags
from earmark.tagfiles.formats.vorbis import read_flac

WRITABLE = "mp3, FLAC, Ogg, Opus, m4a, AIFF or WAV"
NOT_WRITABLE = f"damaged, or not {WRITABLE}"
MAX_STRAY_BYTES = 2**16  # before an ID3v2 tag, or between two

_IFF = re.compile(rb"RIFF....WAVE|FORM....AIF[FC]", re.DOTALL)
_MP4 = re.compile(rb"....(ftyp|moov|mdat|free|skip|wide)", re.DOTALL)
_ASF = b"\x30\x26\xb2\x75\x8e\x66\xcf\x11"
# Matroska, CAF, AVI, RF64, Wave64, FLV, RealMedia, AU and OpenMG
_OTHER_CONTAINERS = (b"\x1aE\xdf\xa3", b"caff", b"RIFF", b"RF64", b"riff", b"FLV", b".RMF", b".snd", b"ea3")
# The formats that FFmpeg does not know, takes for WAV, or calls by a name that their users do not.
_FORMAT_NAMES = {
    _ASF: "WMA",
    b"RF64": "RF64",
    b"BW64": "BW64",
    b"RIFX": "RIFX",
    b"riff": "Wave64",
    b"\x1aE\xdf\xa3": "Matroska",
    b"FRM8": "DSDIFF",
    b"MAC ": "Monkey's Audio",
    b"wvpk": "WavPack",
    b"MPCK": "Musepack",
    b"MP+": "Musepack",
    b"OFR ": "OptimFROG",
}
_WRITABLE_IN_FFMPEG = ("mp3", "flac", "ogg", "mov", "aiff", "wav")
# MPEG audio and AAC, AC-3, TTA, Monkey's Audio, WavPack, Musepack, TAK and OptimFROG have no tags of their own.
_BARE_STREAM = re.compile(rb"\xff[\xe0-\xff]|\x0b\x77|TTA1|MAC |wvpk|MPCK|MP\+|tBaK|OFR ")
_STRAY_TAG = re.compile(id3.HEADER.pattern + rb"(?:[A-Z][A-Z0-9]{2}|\0\0\0)", re.DOTALL)


class FileTags(NamedTuple):
    """A file's tags. Of those that have a field, the first counts."""

    main: TagBlock | None  # the one that is written to, if the format can be written
    others: list[list[Item]]

    @property
    def all(self) -> list[list[Item]]:
        return [self.main.items, *self.others] if self.main else self.others


def read_tags(source: Source) -> FileTags:
    """Find a file's tags. Damage ends them early and raises nothing, while a read error raises `OSError`."""
    tags = _read_container(source)
    if tags.main and source.swollen:
        tags.main.place = _refuse_swollen
    return tags


def why_not_writable(source: Source) -> str:
    """Say why a file has no place for a tag: its format, if that is the reason, or else damage."""
    head = source.at(_leading_tags(source)[1], len(_ASF))
    name = next((name for magic, name in _FORMAT_NAMES.items() if head.startswith(magic)), "")
    if not name and (demuxer := foreign.ffmpeg_format(source).partition(",")[0]) not in _WRITABLE_IN_FFMPEG:
        name = demuxer.upper()
    return f"its format, {name}, cannot be written: it must be {WRITABLE}" if name else NOT_WRITABLE


def swollen_frames(file: IO[bytes]) -> list[range]:
    """Return where a file has ID3v2 frames that FFmpeg would unpack to too much. May raise `OSError`."""
    source = Source(file)
    head = source.at(0, 12)
    if head.startswith(b"ID3"):
        _leading_tags(source)
    elif _IFF.match(head) or head.startswith((b"DSD ", b"FRM8")):
        _read_container(source)
    return source.swollen


def _refuse_swollen(_: bytes | None) -> NoReturn:
    raise Missing("the compressed frames of its ID3v2 tag unpack to more than earmark reads")


def _read_container(source: Source) -> FileTags:
    head = source.at(0, 28)
    if _IFF.match(head):
        return FileTags(*read_iff(source))
    if head.startswith(b"OggS"):
        comments = read_ogg(source)
        return FileTags(comments, [] if comments else foreign.read_with_ffmpeg(source))
    if _MP4.match(head):
        return FileTags(*read_mp4(source))
    if head.startswith(_ASF):
        return FileTags(None, [foreign.read_asf(source)])
    if head.startswith(b"DSD "):
        tag = id3.tag_at(source, int.from_bytes(head[20:], "little"))
        return FileTags(None, [tag.items] if tag else [])
    if head.startswith(b"FRM8"):
        return FileTags(None, [foreign.read_dsdiff(source)])
    if head.startswith(_OTHER_CONTAINERS):
        return FileTags(None, foreign.read_with_ffmpeg(source))
    return _read_stream(source)


def _read_stream(source: Source) -> FileTags:
    """Read a stream that may have ID3v2 tags before it and other tags after it, as mp3 and FLAC do."""
    leading, audio = _leading_tags(source)
    around = [*(tag.items for _, tag in leading), *trailing_tags(source)]
    head = source.at(audio, 4)
    if head == b"fLaC":
        comments, others = read_flac(source, audio)
        return FileTags(comments, [*others, *around])
    if head.startswith((b"OggS", *_OTHER_CONTAINERS)) or not (any(around) or _BARE_STREAM.match(head)):
        around += foreign.read_with_ffmpeg(source)
    start, first = leading[0] if leading else (0, id3.ID3())

    def place(rendered: bytes | None) -> list[Splice]:
        if audio >= source.size or not _is_mp3(source, audio):  # A damaged size can take in all of the audio.
            raise Missing(why_not_writable(source))
        return [Splice(0, start + first.size, (rendered or b"") + source.at(0, start))]

    first.place = place
    if start:
        first.side_effects = [
            *first.side_effects,
            "moves its ID3v2 tag before the stray bytes that hide it from players",
        ]
    return FileTags(first, around[1:] if leading else around)


def _leading_tags(source: Source) -> tuple[list[tuple[int, id3.ID3]], int]:
    """Return the ID3v2 tags before a stream, each with its offset, and the offset of what follows them."""
    leading, end = [], 0
    while (start := _next_tag(source, end)) is not None and (tag := id3.tag_at(source, start)):
        leading.append((start, tag))
        end = start + tag.size
    return leading, end


def _next_tag(source: Source, offset: int) -> int | None:
    head = source.at(offset, id3.HEADER_BYTES)
    if id3.HEADER.match(head):
        return offset
    if head.startswith(b"fLaC") or (offset and _BARE_STREAM.match(head)):
        return None
    match = _STRAY_TAG.search(source.at(offset, MAX_STRAY_BYTES))
    return offset + match.start() if match else None


def _is_mp3(source: Source, audio: int) -> bool:
    from mutagen.mp3 import HeaderNotFoundError, MPEGInfo

    if source.at(audio, 1) == b"\xff":
        with source.lent() as file, suppress(HeaderNotFoundError):
            if not MPEGInfo(file, audio).sketchy:
                return True
    # Frames that do not start at once could be inside another format. FFmpeg knows, but takes ten times as long.
    return foreign.ffmpeg_format(source) == "mp3"
