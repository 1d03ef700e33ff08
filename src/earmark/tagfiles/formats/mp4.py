"""The item list of an MP4 file, as a list of raw atoms."""

import io
from collections.abc import Iterable, Sequence

from earmark._util.text import name_key
from earmark.tagfiles.formats.id3_frames import genre_names
from earmark.tagfiles.formats.items import FRONT_COVER, Item, Picture, TagBlock, field_name, keys_of, lossless, stored
from earmark.tagfiles.formats.mp4_atoms import Atom, children, first_child, pack, with_sizes_and_offsets
from earmark.tagfiles.formats.source import Source, Splice

ATOM_FIELDS = {
    "©nam": "title",
    "©ART": "artist",
    "©alb": "album",
    "aART": "albumartist",
    "©gen": "genre",
    "©grp": "grouping",
    "©cmt": "comment",
    "©wrt": "composer",
    "©day": "date",
    "©lyr": "lyrics",
    "tmpo": "bpm",
}
_3GPP_FIELDS = {"titl": "title", "perf": "artist", "albm": "album", "gnre": "genre", "dscp": "comment"}
_IMPLICIT, _UTF_8, _UTF_16 = range(3)
_HANDLER = pack(b"hdlr", bytes(8) + b"mdirappl" + bytes(9))


class ItemList(TagBlock):
    """An `ilst`. Its atoms are named as iTunes does, or by an index into the `mdta` keys beside it."""

    format = "MP4 atoms"

    def __init__(self, source: Source, meta: Atom | None) -> None:
        inside = children(source, meta) if meta else []
        self.atom, keys = _find(inside, b"ilst"), _find(inside, b"keys")
        self.exists = self.atom is not None
        names = [_body(source, key) for key in children(source, keys._replace(body=keys.body + 8))] if keys else []
        self._names = {
            index.to_bytes(4).decode("latin-1"): name.decode("utf-8", "replace").removeprefix("com.apple.quicktime.")
            for index, name in enumerate(names, 1)
        }
        atoms = children(source, self.atom) if self.atom else []
        self._rest = b""
        if self.atom:
            self._rest = _body(source, self.atom._replace(body=atoms[-1].end) if atoms else self.atom)
        self.items = self.read(source.at(atom.start, atom.end - atom.start) for atom in atoms)

    def read(self, raws: Iterable[bytes]) -> list[Item]:
        return [self._read_atom(raw)._replace(raw=raw) for raw in raws]

    def keys(self, field: str, items: list[Item]) -> list[str]:
        keys = keys_of(field, items)
        standard = [key for key, name in ATOM_FIELDS.items() if name == name_key(field)]
        if not standard and not any(key.startswith("----") for key in keys):
            standard = [f"----:com.apple.iTunes:{field.upper()}"]
        return list(dict.fromkeys([*keys, *standard]))

    def make(self, key: str, texts: Sequence[str], like: Item | None = None) -> list[bytes]:
        body = b"".join(pack(b"data", _UTF_8.to_bytes(4) + bytes(4) + stored(text)) for text in texts)
        if key.startswith("----"):
            _, mean, name = stored(key).split(b":", 2)
            body = pack(b"mean", bytes(4) + mean) + pack(b"name", bytes(4) + name) + body
        return [pack(key[:4].encode("latin-1"), body)]

    def render(self, raws: list[bytes]) -> bytes:
        return pack(b"ilst", b"".join(raws) + self._rest)

    def _read_atom(self, raw: bytes) -> Item:
        source, key = Source(io.BytesIO(raw)), raw[4:8].decode("latin-1")
        parts = [(part.kind, _body(source, part)) for part in children(source, children(source)[0])]
        values = [(int.from_bytes(body[1:4]), body[8:]) for kind, body in parts if kind == b"data"]
        if key == "covr" and values:
            return Item(picture=Picture(FRONT_COVER, values[0][1]))
        if key == "gnre":  # An index into the genres of ID3v1, from 1. With more genres, it becomes text.
            numbers = [int.from_bytes(value[:2]) for _, value in values]
            return Item(
                "genre", [name for number in numbers if number for name in genre_names(str(number - 1))], "©gen"
            )
        if key == "tmpo":
            return Item("bpm", [str(int.from_bytes(value[:8])) for _, value in values], key)
        name = ATOM_FIELDS.get(key) or self._names.get(key, "")
        if key == "----":
            mean, name = (dict(parts).get(kind, b"")[4:].decode("utf-8", "replace") for kind in (b"mean", b"name"))
            key = f"----:{mean}:{name}"
        texts = [
            value.decode("utf-16-be", "replace") if kind == _UTF_16 else lossless(value)
            for kind, value in values
            if kind in (_UTF_8, _UTF_16) or (kind == _IMPLICIT and key in ATOM_FIELDS)
        ]
        return Item(field_name(name), texts, key) if texts else Item()


def read_mp4(source: Source) -> tuple[TagBlock | None, list[list[Item]]]:
    """Return the item list where players look for one, and the items that the file keeps elsewhere."""
    if not (moov := _find(children(source), b"moov")):
        return None, []
    in_moov = children(source, moov)
    paths = [
        [moov, udta, meta]
        for udta in in_moov
        if udta.kind == b"udta"
        for meta in children(source, udta)
        if meta.kind == b"meta"
    ]
    udta = _find(in_moov, b"udta")
    parents = paths[0] if paths else [moov, udta] if udta else [moov]
    tag = ItemList(source, parents[2] if paths else None)

    def place(rendered: bytes | None) -> list[Splice]:
        if tag.atom and rendered is None:
            return _without(source, [*parents, tag.atom])
        content = rendered or b""
        if tag.atom:
            return with_sizes_and_offsets(source, Splice(tag.atom.start, tag.atom.end, content), parents)
        if len(parents) < 3:
            content = pack(b"meta", bytes(4) + _HANDLER + content)
        if len(parents) < 2:
            content = pack(b"udta", content)
        end = max((atom.end for atom in children(source, parents[-1])), default=first_child(source, parents[-1]))
        return with_sizes_and_offsets(source, Splice(end, end, content), parents)

    tag.place = place
    metas = [path[2] for path in paths[1:]] + [atom for atom in in_moov if atom.kind == b"meta"]
    return tag, [*(ItemList(source, meta).items for meta in metas), _user_data(source, udta) if udta else []]


def _without(source: Source, path: list[Atom]) -> list[Splice]:
    """Remove the last atom of a path, with each parent that was made only to hold it."""
    *parents, atom = path
    while len(parents) > 1 and _body(source, parents[-1]._replace(end=atom.start)) in (b"", bytes(4) + _HANDLER):
        if parents[-1].end != atom.end:
            break
        atom = parents.pop()
    return with_sizes_and_offsets(source, Splice(atom.start, atom.end, b""), parents)


def _user_data(source: Source, udta: Atom) -> list[Item]:
    """Return the text that QuickTime and 3GPP keep outside an item list."""
    items = []
    for atom in children(source, udta):
        key = atom.kind.decode("latin-1")
        if key in _3GPP_FIELDS:
            items.append(Item(_3GPP_FIELDS[key], [lossless(_body(source, atom)[6:].split(b"\0")[0])]))
        elif key in ATOM_FIELDS and key.startswith("©"):
            body = _body(source, atom)
            items.append(Item(ATOM_FIELDS[key], [lossless(body[4 : 4 + int.from_bytes(body[:2])])]))
    return items


def _find(atoms: list[Atom], kind: bytes) -> Atom | None:
    return next((atom for atom in atoms if atom.kind == kind), None)


def _body(source: Source, atom: Atom) -> bytes:
    return source.at(atom.body, atom.end - atom.body)
