"""The tags at the end of a file: APEv2, ID3v1 and an appended ID3v2. They are read, and never changed."""

from mutagen.id3 import TCON

from earmark.tagfiles.formats import id3
from earmark.tagfiles.formats.items import FRONT_COVER, Item, Picture, field_name, lossless
from earmark.tagfiles.formats.source import Source

_ID3V1_BYTES = 128
_ENHANCED_ID3V1_BYTES = 227  # `TAG+`, before the tag proper
_APE_FOOTER_BYTES = 32
_APE_PICTURES = {"cover art (front)": FRONT_COVER, "cover art (back)": 4}


def trailing_tags(source: Source) -> list[list[Item]]:
    """Return the items of each tag, ID3v1 last, as it cuts its values short."""
    end, tags, oldest = source.size, [], []
    tail = source.at(end - _ID3V1_BYTES - 3, _ID3V1_BYTES + 3)
    if tail[3:6] == b"TAG" and not tail.startswith(b"APETAGEX"):
        end, oldest = end - _ID3V1_BYTES, _id3v1(tail[3:])
    for _ in range(3):  # These come in any order.
        footer = source.at(end - _APE_FOOTER_BYTES, _APE_FOOTER_BYTES)
        if footer.startswith(b"APETAGEX"):
            end -= int.from_bytes(footer[12:16], "little") or _APE_FOOTER_BYTES
            tags.append(_ape(source.at(end, int.from_bytes(footer[12:16], "little") - _APE_FOOTER_BYTES)))
            end -= _APE_FOOTER_BYTES if footer[23] & 0x80 else 0  # its header
        elif footer.endswith(b"LYRICS200") and footer[-15:-9].isdigit():
            end -= 15 + int(footer[-15:-9])
        elif footer[-10:-7] == b"3DI" and (tag := id3.tag_at(source, end - 20 - id3.syncsafe(footer[-4:]))):
            end -= tag.size
            tags.append(tag.items)
        else:
            break
    return [*tags, oldest]


def starts_trailer(source: Source, offset: int) -> bool:
    """Say whether one of these tags, or Lyrics3, starts here."""
    head = source.at(offset, 11)
    if head.startswith(b"TAG"):  # Some files have several.
        return (source.size - offset) % _ID3V1_BYTES in (0, _ENHANCED_ID3V1_BYTES % _ID3V1_BYTES)
    return head.startswith((b"APETAGEX", b"LYRICSBEGIN")) or bool(id3.HEADER.match(head))


def _id3v1(tag: bytes) -> list[Item]:
    spans = {"title": (3, 33), "artist": (33, 63), "album": (63, 93), "date": (93, 97), "comment": (97, 127)}
    texts = {name: tag[start:end].split(b"\0")[0].strip().decode("latin-1") for name, (start, end) in spans.items()}
    if not tag[125] and tag[126]:
        texts["trck"] = str(tag[126])
    # A tag that was only ever filled with nulls or spaces would be Blues or Classical.
    is_blank = not any(texts.values()) and tag[127] in (0, tag[126])
    if not is_blank and tag[127] < len(TCON.GENRES):
        texts["genre"] = TCON.GENRES[tag[127]]
    return [Item(name, [text]) for name, text in texts.items() if text]


def _ape(content: bytes) -> list[Item]:
    items, offset = [], 0
    while (key_end := content.find(b"\0", offset + 8)) > offset + 8:
        name, is_binary = content[offset + 8 : key_end].decode("latin-1").lower(), content[offset + 4] & 0x06
        offset = key_end + 1 + int.from_bytes(content[offset : offset + 4], "little")
        value = content[key_end + 1 : offset]
        if name in _APE_PICTURES:
            items.append(Item(picture=Picture(_APE_PICTURES[name], value.partition(b"\0")[2])))
        elif not is_binary:
            items.append(Item(field_name(name), lossless(value).split("\0")))
    return items
