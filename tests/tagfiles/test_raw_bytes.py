"""A write keeps all that it was not asked to change, byte for byte, and an undo gives the whole file back."""

import io
import shutil
import struct
import zlib
from pathlib import Path
from unittest.mock import ANY

import mutagen
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutagen.flac import FLAC
from mutagen.mp4 import MP4
from mutagen.ogg import OggPage
from tagfiles.tagged_files import (
    SUFFIXES,
    atom,
    bare,
    earmark,
    encoded,
    frame,
    id3_tag,
    mp3,
    predict,
    samples,
    syncsafe,
    tagged,
    taglib_tags,
    undo,
    write,
)

from earmark.tagfiles.embedded import read_content, read_embedded

ODD_FRAMES = [
    (b"TDRC", b"\x001970s"),
    (b"TDOR", b"\x0014/03/1998"),
    (b"TPE1", b"\3B\xe4nd"),
    (b"USLT", b"\0eng\0first words"),
    (b"USLT", b"\0eng\0second words"),
    (b"APIC", b"\0image/jpeg\0\3\0\xff\xd8\xff\xe0\xff\0" + bytes(range(256)) + b"\xff"),
    (b"XYZ1", b"unknown"),
    (b"TALB", b"\x09no such encoding"),
    (b"TCOP", b""),
]


def written_and_undone(path, kept=(), tags=("Jazz", "日本"), field="genre"):
    """Write, check what every write must hold to, undo, and return a copy of the written file."""
    before, sound = path.read_bytes(), samples(path)
    assert write(path, *tags, field=field) == 0
    content = path.read_bytes()
    assert all(part in content for part in kept)
    assert read_embedded(path).guesses == {field or "earmark_genre": list(tags)}
    assert samples(path) == sound
    copy = Path(shutil.copy(path, path.with_stem("written")))
    assert undo() == 0
    assert path.read_bytes() == before
    return copy


@pytest.mark.parametrize("field", [None, "genre", "comment", "grouping"])
@pytest.mark.parametrize("make", [bare, tagged])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_undo_gives_back_the_same_file(suffix, make, field):
    written_and_undone(make(suffix), field=field)


def stuffed(content):
    return mutagen.id3._util.unsynch.encode(content)


def id3_layouts():
    for version in (3, 4):
        frames = [frame(b"TCON", b"\0Folk", version), *(frame(*odd, version) for odd in ODD_FRAMES)]
        yield f"v2.{version}", id3_tag(b"".join(frames) + bytes(50), version), frames[1:]
    yield "footer", id3_tag(b"".join(frames), 4, 0x10), frames[1:]
    yield "junk for padding", id3_tag(b"".join(frames) + b"\0\0leftover", 4), [*frames[1:], b"\0\0leftover"]
    frames = [frame(b"TCON", b"\0Folk"), *(frame(*odd) for odd in ODD_FRAMES)]
    yield "plain sizes in v2.4", id3_tag(b"".join(frames) + bytes(50), 4), frames[1:]
    yield "unsynchronised v2.3", id3_tag(stuffed(b"".join(frames)), 3, 0x80), [stuffed(b"".join(frames[1:]))]
    frames = [frame(b"TCON", b"\0Folk", 4, 2), *(frame(name, stuffed(body), 4, 2) for name, body in ODD_FRAMES)]
    yield "unsynchronised v2.4", id3_tag(b"".join(frames), 4, 0x80), frames[1:]
    for version, length, compressed, encrypted in ((3, b"\0\0\0\5", 0x80, 0x40), (4, syncsafe(5), 0x09, 0x04)):
        frames = [
            frame(b"TCON", length + zlib.compress(b"\0Folk"), version, compressed),
            frame(b"TPE1", length + zlib.compress(b"\3B\xe4nd"), version, compressed),
            frame(b"TCON", b"\0secret", version, encrypted),
        ]
        yield f"compressed and encrypted v2.{version}", id3_tag(b"".join(frames), version), frames[1:]
    frames = [frame(b"TCO", b"\0(80)", 2), frame(b"TP1", b"\0B\xe4nd", 2), frame(b"TSP", b"\0Band, The", 2)]
    yield "v2.2", id3_tag(b"".join(frames), 2), frames[1:]


@pytest.mark.parametrize(("tag", "kept"), [pytest.param(tag, kept, id=name) for name, tag, kept in id3_layouts()])
def test_id3_frames_stay_in_any_layout(tag, kept):
    path = mp3(tag)
    before = read_content(path)
    assert (before.fields["artist"], before.fields["genre"]) == (["Bänd"], ["Folk"])
    tags = ("ÿes", "日本", "long " * 40 + "name")
    written = written_and_undone(path, kept, tags)
    assert read_content(written)._replace(guesses={}, marks={}) == before
    assert "; ".join(taglib_tags(written)["GENRE"]) == "; ".join(["Folk", *tags])
    for field in ("comment", "grouping", "mood"):
        assert taglib_tags(written_and_undone(path, kept, field=field))[field.upper()][0].startswith("Jazz")


@pytest.mark.parametrize(("version", "header"), [(3, b"\0\0\0\x0a\x80\0\0\0\0\0CRC!"), (4, b"\0\0\0\6\1\0"), (3, b"")])
def test_an_extended_header_goes_and_the_preview_says_so(version, header, capsys):
    title = frame(b"TIT2", b"\0Song", version)
    path = mp3(id3_tag(header + title, version, 0x40))
    assert read_embedded(path).fields == {"title": ["Song"]}
    earmark("write", predict((path, "genre", "Jazz")))
    assert "drops the extended header" in capsys.readouterr().out
    assert write(path, "Jazz") == 0
    assert title in path.read_bytes()
    assert taglib_tags(path) == {"TITLE": ["Song"], "EARMARK_GENRE": ["Jazz"], "EARMARK-GUESSED": ANY}


def test_a_tag_whose_size_takes_in_the_audio_is_not_written():
    path = mp3(b"ID3\3\0\0" + syncsafe(10**6) + frame(b"TIT2", b"\0Song"))
    before = path.read_bytes()
    assert read_embedded(path).fields == {"title": ["Song"]}
    assert write(path, "Jazz") == 1 and path.read_bytes() == before


def test_a_tag_ends_with_its_chunk():
    content, tag = bare(".wav").read_bytes(), b"ID3\3\0\0" + syncsafe(999) + frame(b"TIT2", b"\0Songs")
    chunks = content[8:] + b"id3 " + len(tag).to_bytes(4, "little") + tag + b"next\2\0\0\0ok"
    (path := Path("song.wav")).write_bytes(b"RIFF" + len(chunks).to_bytes(4, "little") + chunks)
    assert write(path, "Jazz") == 0
    assert path.read_bytes().count(b"next\2") == 1
    assert taglib_tags(path) == {"TITLE": ["Songs"], "EARMARK_GENRE": ["Jazz"], "EARMARK-GUESSED": ANY}


FRAME_IDS = st.sampled_from([b"TIT2", b"TDRC", b"TXXX", b"COMM", b"USLT", b"SYLT", b"APIC", b"TYER", b"ab c", b"TP1\0"])
BODIES = st.builds(bytes.__add__, st.sampled_from([b"", b"\0", b"\1", b"\2", b"\3"]), st.binary(max_size=300))


@pytest.mark.parametrize("version", [2, 3, 4])
@given(parts=st.lists(st.tuples(FRAME_IDS, BODIES, st.integers(0, 255)), max_size=8), tail=st.binary(max_size=20))
def test_random_ill_formed_frames_stay(version, parts, tail):
    frames = b"".join(frame(name[: 3 if version == 2 else 4], body, version, flags) for name, body, flags in parts)
    written = written_and_undone(mp3(id3_tag(frames + tail, version)), [frames + tail])
    assert "; ".join(taglib_tags(written)["GENRE"]) == "Jazz; 日本"


def comment_block(comments):
    return (
        b"\2\0\0\0\xe9!" + struct.pack("<I", len(comments)) + b"".join(struct.pack("<I", len(c)) + c for c in comments)
    )


def with_comments(suffix, comments):
    if suffix == ".flac":
        content, block = bare(suffix).read_bytes(), comment_block(comments)
        end = 42
        while not content[end] & 0x80:
            end += 4 + int.from_bytes(content[end + 1 : end + 4])
        audio = content[end + 4 + int.from_bytes(content[end + 1 : end + 4]) :]
        Path("song.flac").write_bytes(content[:42] + b"\x84" + len(block).to_bytes(3) + block + audio)
        return Path("song.flac")
    path = encoded("song.oga", "flac", "ogg") if suffix == ".oga" else bare(suffix)
    with path.open("r+b") as file:
        OggPage(file)
        old = [OggPage(file)]
        packets, block = OggPage.to_packets(old), comment_block(comments)
        packets[0] = {
            ".ogg": b"\3vorbis" + block + b"\1",
            ".opus": b"OpusTags" + block + b"\1binary data",
            ".oga": packets[0][:1] + len(block).to_bytes(3) + block,
        }[suffix]
        OggPage.replace(file, old, OggPage.from_packets(packets, 1))
    return path


def ogg_packets(path):
    """Fails on a page that is out of order or has a wrong checksum."""
    file, pages = io.BytesIO(content := path.read_bytes()), []
    while file.tell() < len(content):
        pages.append(OggPage(file))
    assert b"".join(page.write() for page in pages) == content
    return OggPage.to_packets(pages, strict=True)


@pytest.mark.parametrize("suffix", [".flac", ".ogg", ".opus", ".oga"])
@given(odd=st.lists(st.binary(max_size=300), max_size=5), size=st.sampled_from([0, 200, 4000, 70_000]))
def test_random_ill_formed_comments_stay(suffix, odd, size):
    comments = [b"Artist=\xc3\xf0\xf3\xef\xef\xe0", b"no equals sign", b"x=" + b"y" * size, *odd, b"genre=Caf\xe9"]
    path = with_comments(suffix, comments)
    written = written_and_undone(path)
    content = written.read_bytes() if suffix == ".flac" else ogg_packets(written)[1]
    assert comment_block(comments)[10:] in content and b"\xe9!" in content
    assert mutagen.File(written)["genre"][1:] == ["Jazz", "日本"]
    if suffix != ".flac":
        assert ogg_packets(written)[2:] == ogg_packets(path)[2:]
        assert content.endswith(b"\1binary data") == (suffix == ".opus")


@pytest.mark.parametrize("suffix", [".ogg", ".opus", ".oga"])
def test_comments_that_outgrow_their_pages_renumber_the_first_link_alone(suffix):
    path = with_comments(suffix, [b"title=Song"])
    link = path.read_bytes()
    path.write_bytes(link + link)
    tags = [f"{number} {'x' * 900}" for number in range(100)]
    assert write(path, *tags) == 0
    assert path.read_bytes().endswith(link)
    (first := Path(f"first{suffix}")).write_bytes(path.read_bytes()[: -len(link)])
    assert len(ogg_packets(first)[1]) > 90_000
    assert taglib_tags(first)["EARMARK_GENRE"] == tags
    assert undo() == 0
    assert path.read_bytes() == link + link


def test_an_ogg_page_with_a_wrong_checksum_is_named_in_the_preview(capsys):
    path = with_comments(".opus", [b"title=Song"])
    path.write_bytes(path.read_bytes().replace(b"title=Song", b"title=Sung"))
    assert earmark("write", predict((path, "genre", "Jazz"))) == 1
    assert "first pages are damaged" in capsys.readouterr().err


def test_flac_without_a_comment_block_gets_one():
    content = with_comments(".flac", []).read_bytes()
    (path := Path("song.flac")).write_bytes(content[:4] + b"\x80" + content[5:42] + content[56:])
    assert FLAC(path).tags is None
    assert FLAC(written_and_undone(path))["genre"] == ["Jazz", "日本"]


@pytest.mark.parametrize(
    "flags",
    [
        "faststart",
        "frag_keyframe+empty_moov",
        "frag_keyframe",
        "empty_moov+default_base_moof",
        "faststart+use_metadata_tags",
    ],
)
def test_mp4_offsets_follow_the_audio(flags):
    path = encoded(
        "song.m4a",
        "aac",
        "mp4",
        {"movflags": flags, "frag_duration": "200000"} if "frag" in flags else {"movflags": flags},
        genre="Folk",
    )
    assert read_embedded(path).fields["genre"] == ["Folk"]
    written = written_and_undone(path)
    assert taglib_tags(written)["GENRE"] == ["Folk", "Jazz", "日本"]
    content = written.read_bytes()
    if b"tfra" in content:
        entry = content.index(b"tfra") + 20
        assert int.from_bytes(content[entry + 8 : entry + 16]) == content.index(b"moof") - 4


def with_user_data(*atoms):
    content = bare(".m4a").read_bytes()
    start, end = content.rindex(b"moov") - 4, content.rindex(b"udta") - 4
    Path("song.m4a").write_bytes(content[:start] + atom(b"moov", content[start + 8 : end], *atoms))
    return Path("song.m4a")


def with_atoms(*atoms):
    handler = atom(b"hdlr", bytes(8), b"mdirappl", bytes(9))
    return with_user_data(
        atom(b"udta", atom(b"meta", bytes(4), handler, atom(b"ilst", *atoms), atom(b"free", bytes(9))))
    )


@given(
    parts=st.lists(
        st.tuples(
            st.sampled_from([b"\xa9nam", b"----", b"covr", b"tmpo", b"zzzz"]), st.binary(max_size=40), st.booleans()
        ),
        max_size=6,
    )
)
def test_random_ill_formed_atoms_stay(parts):
    atoms = [atom(kind, atom(b"data", body) if wrapped else body) for kind, body, wrapped in parts]
    path = with_atoms(*atoms)
    before = path.read_bytes()
    assert write(path, "Jazz") == 0
    assert b"".join(atoms) in path.read_bytes() and read_embedded(path).fields["earmark_genre"] == ["Jazz"]
    assert undo() == 0 and path.read_bytes() == before


def test_an_mp4_genre_by_number_becomes_text():
    written = written_and_undone(with_atoms(atom(b"gnre", atom(b"data", bytes(8), b"\0\x12"))))
    assert taglib_tags(written)["GENRE"] == ["Rock", "Jazz", "日本"]


@pytest.mark.parametrize("atoms", [[], [atom(b"udta", atom(b"\xa9nam", b"\0\4\0\0Song"))]])
def test_mp4_without_an_item_list_gets_one(atoms):
    written = written_and_undone(with_user_data(*atoms), [b"\0\4\0\0Song"] if atoms else [])
    assert MP4(written)["©gen"] == ["Jazz", "日本"]
    assert read_embedded(written).fields == ({"title": ["Song"]} if atoms else {})


@pytest.mark.parametrize("tail", [b"", b"odd \1\0\0\0x\0", b"TAG" + b"Title".ljust(124) + b"\xff"])
def test_wav_chunks_and_what_follows_them_stay(tail):
    path = bare(".wav")
    content = path.read_bytes() + tail
    size = len(content) - 8 - (len(tail) if tail.startswith(b"TAG") else 0)
    path.write_bytes(b"RIFF" + size.to_bytes(4, "little") + content[8:])
    written = written_and_undone(path, [content[8 : size + 8], tail])
    assert taglib_tags(written)["GENRE"] == ["Jazz; 日本"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(place=st.integers(-300, 300), junk=st.binary(min_size=1, max_size=4))
def test_a_damaged_file_is_written_or_named_but_never_crashes(suffix, place, junk):
    content = bytearray((path := tagged(suffix)).read_bytes())
    content[place % len(content) : place % len(content) + len(junk)] = junk
    path.write_bytes(content)
    if write(path, "Jazz", field="genre"):
        assert path.read_bytes() == content
    else:
        assert read_embedded(path).guesses == {"genre": ["Jazz"]}


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("dates.mp3", [b"\x001970s", b"\x0014/03/1998"]),
        ("twin_frames.mp3", [b"first words", b"second words", b"first object", b"second object"]),
        ("latin1_as_utf8.mp3", [b"\3B\xe4nd"]),
        ("cp1251.flac", ["Группа".encode("cp1251")]),
        ("v22_sort_artist.mp3", [b"TSP\0\0\n\0Band, The"]),
        ("two_id3_tags.mp3", [b"Band", b"Folk"]),
        ("blank_id3v1.mp3", [b"TAG" + bytes(125)]),
    ],
)
def test_the_reference_faults(shared, name, kept):
    written_and_undone(Path(shutil.copyfile(shared / "reference/faults" / name, name)), kept, field=None)
