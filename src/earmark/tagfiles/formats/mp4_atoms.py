"""The tree of atoms in an MP4 file, and what must follow when one of them changes its size."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from earmark.errors import Missing
from earmark.tagfiles.formats.source import Source, Splice

_PARENTS_OF_OFFSETS = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"moof", b"traf", b"mfra")
_MAX_DEPTH = 16  # of those; the standard nests five


class Atom(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


def pack(kind: bytes, body: bytes) -> bytes:
    """Return the bytes of an atom."""
    return (8 + len(body)).to_bytes(4) + kind + body


def children(source: Source, parent: Atom | None = None) -> list[Atom]:
    """Return the atoms in an atom or in the file, up to the first whose size cannot be right."""
    offset, end = (first_child(source, parent), parent.end) if parent else (0, source.size)
    atoms = []
    while end - offset >= 8:
        head = source.at(offset, 16)
        size, body = int.from_bytes(head[:4]), offset + 8
        if size == 1:
            size, body = int.from_bytes(head[8:]), offset + 16
        elif size == 0 and not parent:
            size = end - offset
        if not body <= offset + size <= end:
            break
        atoms.append(Atom(head[4:8], offset, body, offset + size))
        offset += size
    return atoms


def first_child(source: Source, parent: Atom) -> int:
    """Return where an atom's children start. `meta` has a version before them, except in QuickTime's files."""
    return parent.body + (4 if parent.kind == b"meta" and source.at(parent.body + 4, 4) != b"hdlr" else 0)


def with_sizes_and_offsets(source: Source, splice: Splice, parents: list[Atom]) -> list[Splice]:
    """Return a splice with those that it calls for: its parents' sizes, and each offset of what lies behind it."""
    splices = [splice]
    for parent in parents:
        size = parent.end - parent.start + splice.growth
        if parent.body - parent.start == 16:
            splices.append(Splice(parent.start + 8, parent.body, size.to_bytes(8)))
        else:
            splices.append(Splice(parent.start, parent.start + 4, size.to_bytes(4)))
    for start, count, code in _offset_tables(source, None):
        layout = struct.Struct(f">{count}{code}")
        try:
            offsets = layout.unpack(source.at(start, layout.size))
            moved = layout.pack(*(offset + splice.growth if offset >= splice.end else offset for offset in offsets))
        except struct.error:
            raise Missing("its table of chunks is damaged, or cannot reach past 4 GB") from None
        splices.append(Splice(start, start + layout.size, moved))
    return splices


def _offset_tables(source: Source, parent: Atom | None, depth: int = 0) -> Iterator[tuple[int, int, str]]:
    """Yield the start, length and `struct` code of each run of offsets from the start of the file."""
    if depth > _MAX_DEPTH:
        raise Missing("the file is damaged: its atoms are nested too deeply")
    for atom in children(source, parent):
        head = source.at(atom.body, 16).ljust(16, b"\0")
        if atom.kind in _PARENTS_OF_OFFSETS:
            yield from _offset_tables(source, atom, depth + 1)
        elif atom.kind in (b"stco", b"co64"):
            width, code = (4, "I") if atom.kind == b"stco" else (8, "Q")
            yield atom.body + 8, min(int.from_bytes(head[4:8]), max(0, atom.end - atom.body - 8) // width), code
        elif atom.kind == b"tfhd" and head[3] & 1:  # a fragment's base
            yield atom.body + 8, 1, "Q"
        elif atom.kind == b"tfra":  # an index of fragments: a time, an offset and three numbers for each
            width, code = (8, "Q") if head[0] else (4, "I")
            step = 2 * width + sum((head[11] >> shift & 3) + 1 for shift in (0, 2, 4))
            for entry in range(atom.body + 16, atom.end - step + 1, step)[: int.from_bytes(head[12:])]:
                yield entry + width, 1, code
