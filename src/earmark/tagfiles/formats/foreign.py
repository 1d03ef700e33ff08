"""Tags that are only ever read: those of WMA and DSDIFF, and any others through FFmpeg."""

from contextlib import suppress

from earmark.tagfiles.formats import id3
from earmark.tagfiles.formats.id3_frames import FRAME_FIELDS
from earmark.tagfiles.formats.items import FRONT_COVER, Item, Picture, field_name
from earmark.tagfiles.formats.source import Source

_ASF_NAMES = {
    "author": "artist",
    "albumtitle": "album",
    "contentgroupdescription": "grouping",
    "description": "comment",
    "year": "date",
}
_FFMPEG_NAMES = {"album_artist": "albumartist", "author": "artist", "year": "date", "comments": "comment"}
_FFMPEG_NAMES |= {frame_id.lower(): name for frame_id, name in FRAME_FIELDS.items()}


def read_asf(source: Source) -> list[Item]:
    """Return the items of a WMA file. FFmpeg would give only one value of each field."""
    from mutagen.asf import ASF

    items = []
    with source.lent() as file, suppress(Exception):  # On damaged files mutagen raises more than its own errors.
        for key, attribute in ASF(file).tags or ():
            name, value = key.lower().removeprefix("wm/"), attribute.value
            if isinstance(value, str):
                items.append(Item(field_name(_ASF_NAMES.get(name, name)), [value]))
            elif name == "picture":  # The image follows its kind, size, type and description.
                items.append(
                    Item(picture=Picture(value[0], value[len(value) - int.from_bytes(value[1:5], "little") :]))
                )
    return items


def read_dsdiff(source: Source) -> list[Item]:
    """Return the items of a DSDIFF file's ID3v2 chunk."""
    offset = 16
    while len(head := source.at(offset, 12)) == 12 and head[0]:
        if head.startswith(b"ID3 ") and (tag := id3.tag_at(source, offset + 12)):
            return tag.items
        size = int.from_bytes(head[4:])
        offset += 12 + size + size % 2
    return []


def read_with_ffmpeg(source: Source) -> list[list[Item]]:
    """Return the items of the container, and those of its first audio stream."""
    import av  # here, as the common formats are read without it

    from earmark._util.media import open_media

    with source.lent() as file, suppress(av.FFmpegError, ValueError, OSError), open_media(file) as container:
        if container.format.name == "mp3":  # It has only the tags that are read without FFmpeg.
            return []
        tags = [_items(container.metadata), *(_items(stream.metadata) for stream in container.streams.audio[:1])]
        covers = [s for s in container.streams.video if s.disposition & av.stream.Disposition.attached_pic]
        if covers:  # Attached pictures are the first packets.
            tags.append([Item(picture=Picture(FRONT_COVER, bytes(next(container.demux(covers[0])))))])
        return tags
    return []


def ffmpeg_format(source: Source) -> str:
    """Return FFmpeg's name for the format of a file, or nothing if it finds no audio."""
    import av

    from earmark._util.media import open_media

    with source.lent() as file, suppress(av.FFmpegError, ValueError, OSError), open_media(file) as container:
        return container.format.name if any(stream.sample_rate for stream in container.streams.audio) else ""
    return ""


def _items(metadata: dict[str, str]) -> list[Item]:
    # Matroska's tags may end in their language, as in GENRE-eng.
    names = {key: key.lower().removesuffix("-eng").removesuffix("-und") for key in metadata}
    return [Item(field_name(_FFMPEG_NAMES.get(name, name)), [metadata[key]]) for key, name in names.items()]
