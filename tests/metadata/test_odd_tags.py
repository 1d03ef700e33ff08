"""Tags and files that are unusual, and easy to get wrong."""

import codecs

import pytest
from tagged_files import (
    frame,
    id3_tag,
    mp3,
    taglib_tags,
    undo,
    write,
)

from earmark.metadata.embedded import read_content, read_embedded


@pytest.mark.parametrize(("mark", "codec"), [(codecs.BOM_UTF16_BE, "utf-16-be"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_one_byte_order_mark_holds_for_the_whole_frame(mark, codec):
    frames = [
        (b"TCON", b"\1" + mark + "Rock\0Pop".encode(codec)),
        (b"TXXX", b"\1" + mark + "Era\0Late".encode(codec)),
        (b"COMM", b"\1eng" + mark + "\0mine".encode(codec)),
        (b"SYLT", b"\1eng\2\1" + mark + "\0one\0\0\0two\0\0\0".encode(codec)),
    ]
    path = mp3(id3_tag(b"".join(frame(*parts, 4) for parts in frames), 4))
    before = path.read_bytes()
    fields = {"genre": ["Rock", "Pop"], "era": ["Late"], "comment": ["mine"], "lyrics": ["one\ntwo"]}
    assert read_content(path).fields == fields
    assert write(path, "Jazz", field="genre") == 0
    assert taglib_tags(path)["GENRE"] == ["Rock", "Pop", "Jazz"]
    assert undo() == 0 and path.read_bytes() == before


def test_a_string_with_its_own_byte_order_mark_goes_by_that():
    strings = "\ufeffRock\0".encode("utf-16-be") + "\ufeffPop".encode("utf-16-le")
    assert read_embedded(mp3(id3_tag(frame(b"TCON", b"\1" + strings)))).fields["genre"] == ["Rock", "Pop"]
