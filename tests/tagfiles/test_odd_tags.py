"""Tags and files that are unusual, and easy to get wrong."""

import codecs
import errno
import os
import shutil
import stat
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from mediafile import MediaFile
from mutagen.id3 import ID3, TALB
from mutagen.id3._util import unsynch
from mutagen.wave import WAVE
from tagfiles.tagged_files import (
    ART,
    ape_tag,
    atom,
    bare,
    earmark,
    encoded,
    frame,
    id3_tag,
    mp3,
    predict,
    syncsafe,
    taglib_tags,
    undo,
    write,
)

from earmark.tagfiles.embedded import read_content, read_embedded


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


LONG_GENRE = "Folk " * 20 + "music"
GENRE, TITLE = (b"\1" + f"\ufeff{text}".encode("utf-16-le") for text in (LONG_GENRE, "Song " * 20))
LAYOUTS = {
    "unsynchronised v2.3": id3_tag(unsynch.encode(frame(b"TCON", GENRE) + frame(b"TIT2", TITLE)), 3, 0x80),
    "unsynchronised v2.4": id3_tag(frame(b"TCON", unsynch.encode(GENRE), 4, 2), 4, 0x80),
    "unsynchronised v2.4 without frame flags": id3_tag(frame(b"TCON", unsynch.encode(GENRE), 4), 4, 0x80),
    "only said to be unsynchronised": id3_tag(frame(b"TCON", GENRE), 3, 0x80),
    "plain sizes in v2.4": id3_tag(frame(b"TCON", GENRE) + frame(b"TIT2", TITLE), 4),
    "plain size of the genre alone": id3_tag(frame(b"TCON", GENRE), 4),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_undo_follows_a_tagger_that_has_laid_the_tag_out_anew(layout):
    path = mp3(LAYOUTS[layout])
    before, album = path.read_bytes(), "New " * 50 + "album"
    assert write(path, "Jazz", field="genre") == undo() == 0
    assert path.read_bytes() == before
    assert write(path, "Jazz", field="genre") == 0
    tag = ID3(path)
    tag.add(TALB(text=album))
    tag.save(v2_version=tag.version[1])
    assert undo() == 0
    assert (ID3(path)["TCON"].text, ID3(path)["TALB"].text) == ([LONG_GENRE], [album])
    assert (taglib_tags(path)["GENRE"], taglib_tags(path)["ALBUM"]) == ([LONG_GENRE], [album])
    assert not read_embedded(path).guesses


def test_an_undo_follows_a_tagger_that_has_unsynchronised_the_tag():
    genre = frame(b"TCON", b"\1" + "\ufeffHaÿ".encode("utf-16-le"))
    audio = mp3().read_bytes()
    path = mp3(id3_tag(genre + frame(b"TIT2", TITLE)))
    assert write(path, "Jazz", field="genre") == 0
    path.write_bytes(id3_tag(unsynch.encode(path.read_bytes()[10 : -len(audio)]), 3, 0x80) + audio)
    assert undo() == 0
    assert path.read_bytes() == id3_tag(unsynch.encode(genre + frame(b"TIT2", TITLE)), 3, 0x80) + audio


def id3v1(title):
    return b"TAG" + title.ljust(124, b"\0") + b"\x11"


TRAILERS = {
    "a title that passes for a size": id3v1(b"Go"),
    "a title of one letter": id3v1(b"X"),
    "a long title": id3v1(b"A long title"),
    "enhanced": b"TAG+Z".ljust(227, b"\0") + id3v1(b"Z"),
    "APEv2": ape_tag(Title=b"Go") + id3v1(b"Go"),
    "Lyrics3": b"LYRICSBEGIN000011LYRICS200" + id3v1(b"Go"),
}


@pytest.mark.parametrize("is_counted", [False, True])
@pytest.mark.parametrize("trailer", TRAILERS.values(), ids=TRAILERS)
@pytest.mark.parametrize(("suffix", "order"), [(".wav", "little"), (".aiff", "big")])
def test_tags_after_the_last_chunk_stay_whole_and_last(suffix, order, trailer, is_counted):
    content = (path := bare(suffix)).read_bytes()
    size = len(content) - 8 + is_counted * len(trailer)
    path.write_bytes(before := content[:4] + size.to_bytes(4, order) + content[8:] + trailer)
    assert write(path, "Jazz") == 0
    assert path.read_bytes().endswith(trailer)
    assert taglib_tags(path)["EARMARK_GENRE"] == ["Jazz"]
    assert undo() == 0 and path.read_bytes() == before


def test_the_start_of_an_id3v1_tag_is_no_pad_byte():
    chunks = bare(".wav").read_bytes()[8:] + b"odd \1\0\0\0x"
    (path := Path("song.wav")).write_bytes(b"RIFF" + len(chunks).to_bytes(4, "little") + chunks + id3v1(b"A title"))
    assert write(path, "Jazz") == 0
    assert path.read_bytes().endswith(id3v1(b"A title"))
    assert taglib_tags(path)["EARMARK_GENRE"] == ["Jazz"]


@pytest.mark.parametrize(
    ("date", "frames"),
    [
        ("2001", {"TYER": "2001"}),
        ("2001-05", {"TYER": "2001"}),
        ("2001-05-17", {"TYER": "2001", "TDAT": "1705"}),
        ("2001/5/7", {"TYER": "2001", "TDAT": "0705"}),
        ("20010517", {"TYER": "2001", "TDAT": "1705"}),
        ("2001-05-17T09:30:15", {"TYER": "2001", "TDAT": "1705", "TIME": "0930"}),
        ("2001-00-00", {"TYER": "2001"}),
        ("03/04/2001", {"TYER": "2001"}),
        ("unknown", {"TXXX:DATE": "unknown"}),
    ],
)
def test_a_copied_date_goes_into_the_frames_of_id3v23(date, frames):
    before = (path := bare(".wav", date=date)).read_bytes()
    assert write(path, "Jazz") == 0
    tag = WAVE(path, translate=False).tags
    assert {key: str(tag[key]) for key in ("TYER", "TDAT", "TIME", "TDRC", "TXXX:DATE") if key in tag} == frames
    assert undo() == 0 and path.read_bytes() == before


@pytest.mark.parametrize(("version", "frame_id"), [(2, b"TDA\0"), (3, b"TDAT"), (4, b"TDRC")])
@pytest.mark.parametrize(
    "other", [ape_tag(Year=b"2001-05-17"), id3_tag(frame(b"TDRC", b"\x002001-05-17", 4), 4, 0x10)], ids=["APE", "ID3"]
)
def test_a_copied_date_suits_the_version_of_the_tag(version, frame_id, other):
    path = mp3(id3_tag(bytes(20), version), other)
    assert write(path, "Jazz") == 0
    assert frame_id in path.read_bytes()[:200]
    assert read_embedded(path).fields["date"] == [str(MediaFile(path).date)] == ["2001-05-17"]


def is_named_beside_a_good_file(path, capsys):
    """Return the reason given for a file that a write leaves as it is, while it writes another."""
    good, before = bare(".flac"), path.read_bytes()
    assert earmark("write", predict((path, "genre", "Jazz"), (good, "genre", "Jazz")), "--apply") == 1
    assert path.read_bytes() == before and taglib_tags(good)["EARMARK_GENRE"] == ["Jazz"]
    return capsys.readouterr().err.split(f"{path.name}: ")[1]


def test_atoms_nested_without_end_are_damage(capsys):
    nest, path = b"", bare(".m4a", title="Song")
    for _ in range(1500):
        nest = atom(b"moof", nest)
    path.write_bytes(path.read_bytes() + nest)
    assert read_embedded(path).fields["title"] == ["Song"]
    assert "nested" in is_named_beside_a_good_file(path, capsys)


def compressed(frame_id, body, version=4):
    length, flags = (syncsafe(len(body)), 0x09) if version == 4 else (len(body).to_bytes(4), 0x80)
    return frame(frame_id, length + zlib.compress(body), version, flags)


def huge_picture(version=4):
    return compressed(b"APIC", b"\0image/jpeg\0\3\0" + bytes(60 * 2**20), version)


def wav_with(tag):
    chunks = bare(".wav").read_bytes()[8:] + b"id3 " + len(tag).to_bytes(4, "little") + tag + bytes(len(tag) % 2)
    (path := Path("song.wav")).write_bytes(b"RIFF" + len(chunks).to_bytes(4, "little") + chunks)
    return path


FOLK = frame(b"TCON", b"\0Folk")
SWOLLEN = {
    "v2.3": lambda: mp3(id3_tag(huge_picture(3) * 30 + FOLK)),
    "v2.4": lambda: mp3(id3_tag(huge_picture() * 30 + FOLK, 4)),
    "a tag for each": lambda: mp3(id3_tag(huge_picture() + FOLK, 4) * 30),
    "text": lambda: mp3(id3_tag(compressed(b"TPE1", b"\0" + b"ab\0" * 20 * 2**20) * 30 + FOLK, 4)),
    "WAV": lambda: wav_with(id3_tag(huge_picture() * 30 + FOLK, 4)),
    "before FLAC": lambda: prefixed(bare(".flac").rename("swollen.flac"), id3_tag(huge_picture() * 30 + FOLK, 4)),
}
READ_AND_DECODE = """
import re, sys
from earmark.audio.decode import decode
from earmark.tagfiles.embedded import read_embedded
print(*read_embedded(sys.argv[1]).fields["genre"], decode(sys.argv[1]).seconds)
print(re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1])
"""


def prefixed(path, tag):
    path.write_bytes(tag + path.read_bytes())
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
@pytest.mark.parametrize("kind", SWOLLEN)
def test_frames_that_unpack_to_gigabytes_are_neither_unpacked_nor_written(kind, capsys):
    path = SWOLLEN[kind]()
    run = subprocess.run([sys.executable, "-c", READ_AND_DECODE, path], capture_output=True, text=True, check=True)
    genre, seconds, kilobytes = run.stdout.split()
    assert (genre, float(seconds)) == ("Folk", pytest.approx(0.2, abs=0.05))
    assert int(kilobytes) < 500_000
    assert "compressed" in is_named_beside_a_good_file(path, capsys)


def test_compressed_frames_of_a_usual_size_are_read_and_kept():
    frames = compressed(b"APIC", b"\0image/jpeg\0\3\0" + ART) + compressed(b"PRIV", bytes(10 * 2**20))
    path = mp3(id3_tag(frames + compressed(b"TCON", b"\0Folk"), 4))
    assert write(path, "Jazz", field="genre") == 0
    assert frames in path.read_bytes()
    assert (read_content(path).fields["genre"], read_content(path).pictures) == (["Folk"], [ART])


def write_grouping(path, tag):
    return earmark("write", predict((path, "grouping", tag)), "--field", "grouping", "--apply")


@pytest.mark.parametrize("version", [2, 3, 4])
@pytest.mark.parametrize(("in_tit1", "in_grp1"), [("", ""), ("Mine", ""), ("", "Mine"), ("Mine", "Mine")])
def test_a_grouping_makes_no_work_and_changes_none(version, in_tit1, in_grp1):
    texts = zip((b"TT1", b"GP1") if version == 2 else (b"TIT1", b"GRP1"), (in_tit1, in_grp1), strict=True)
    frames = b"".join(frame(frame_id, b"\0" + text.encode(), version) for frame_id, text in texts if text)
    path = mp3(id3_tag(frames + bytes(20), version))
    before, work = path.read_bytes(), taglib_tags(path).get("WORK")
    assert write_grouping(path, "Sad") == 0
    assert taglib_tags(path)["GROUPING"] == ["Mine; Sad" if frames else "Sad"]
    assert taglib_tags(path).get("WORK") == work
    assert MediaFile(path).grouping == (in_tit1 or None)
    assert read_embedded(path).fields.get("grouping") == (["Mine"] if frames else None)
    assert undo() == 0 and path.read_bytes() == before


@pytest.mark.parametrize("tag", ["Slow", ""])
@pytest.mark.parametrize("mine", [[], ["Mine"]])
def test_guesses_in_both_frames_of_a_grouping_are_removed_from_both(mine, tag):
    text = b"\0" + "; ".join([*mine, "Sad"]).encode()
    mark = frame(b"TXXX", b'\0EARMARK-GUESSED\0{"grouping":{"kept":[],"guessed":["Sad"]}}')
    path = mp3(id3_tag(mark + frame(b"GRP1", text) + frame(b"TIT1", text)))
    before = path.read_bytes()
    assert write_grouping(path, tag) == 0
    seen = taglib_tags(path)
    assert (seen.get("WORK", []), seen.get("GROUPING", [""])) == (mine, ["; ".join(filter(None, [*mine, tag]))])
    assert undo() == 0 and path.read_bytes() == before


@pytest.mark.parametrize("code", [errno.EACCES, errno.EPERM, errno.ENOTSUP], ids=errno.errorcode.get)
@pytest.mark.parametrize("call", ["listxattr", "getxattr", "setxattr"])
def test_a_denied_attribute_costs_neither_the_mode_nor_the_others(monkeypatch, call, code):
    path, names = bare(".flac"), ["user.first", "user.denied", "user.last"]
    path.chmod(0o666)
    os.utime(path, (0, 0))
    try:
        for name in names:
            os.setxattr(path, name, b"value")
    except (AttributeError, OSError):
        pytest.skip("needs Linux's extended attributes")
    allowed = getattr(os, call)

    def denying(file, *arguments, **options):
        if not arguments or arguments[0] == "user.denied":
            raise OSError(code, os.strerror(code))
        return allowed(file, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, call, denying)
        assert write(path, "Jazz") == 0
    assert stat.S_IMODE(path.stat().st_mode) == 0o666 and path.stat().st_mtime > 0
    assert set(names) & set(os.listxattr(path)) == (set() if call == "listxattr" else {"user.first", "user.last"})


@pytest.mark.parametrize(
    ("name", "codec", "options", "format_name"),
    [
        ("a.wma", "pcm_s16le", {}, "WMA"),
        ("a.wav", "pcm_s16le", {"rf64": "always"}, "RF64"),
        ("a.w64", "pcm_s16le", {}, "Wave64"),
        ("a.mka", "flac", {}, "Matroska"),
        ("a.wv", "wavpack", {}, "WavPack"),
        ("a.aac", "aac", {"write_id3v2": "1"}, "AAC"),
    ],
)
def test_a_format_that_cannot_be_written_is_not_called_damaged(name, codec, options, format_name, capsys):
    reason = is_named_beside_a_good_file(encoded(name, codec, options=options), capsys)
    assert f"{format_name}, cannot be written" in reason and "damaged" not in reason


@pytest.mark.parametrize(
    ("name", "field", "seen"),
    [
        ("utf16_big_endian.mp3", "GENRE", ["Rock", "Pop", "Jazz"]),
        ("unsynchronised.mp3", "GENRE", ["Folk; Jazz"]),
        ("short_id3v1.wav", "GENRE", ["Jazz"]),
        ("dated.wav", "DATE", ["2001-05-17"]),
    ],
)
def test_the_reference_files(shared, name, field, seen):
    path = Path(shutil.copyfile(shared / "reference/faults" / name, name))
    before = path.read_bytes()
    assert write(path, "Jazz", field="genre") == 0
    assert taglib_tags(path)[field] == seen and path.read_bytes().endswith(before[-128:]) == (name != "dated.wav")
    assert undo() == 0 and path.read_bytes() == before
