import ctypes
import fcntl
import io
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import av
import mutagen
import pytest
from mutagen import id3
from mutagen.flac import FLAC
from mutagen.mp4 import MP4
from tagfiles.tagged_files import (
    ART,
    ID3_SUFFIXES,
    SUFFIXES,
    V1,
    bare,
    earmark,
    plan_table,
    predict,
    samples,
    state,
    stored,
    tagged,
    taglib_tags,
    undo,
    write,
)

from earmark.errors import UserError
from earmark.tagfiles import replacing
from earmark.tagfiles.embedded import read_content, read_embedded
from earmark.tagfiles.marks import own_field
from earmark.workspace.prediction_table import read_predictions
from earmark.writes.plan import apply


def in_folder():
    return {file.name for file in Path().iterdir()} - {"earmark-data", "p.csv"}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_own_fields_are_shown_written_and_replaced_and_all_else_stays(suffix, capsys):
    path = tagged(suffix)
    path.chmod(0o640)
    Path("link").symlink_to(path)
    before, tags, sound = state(path), stored(path), samples(path)
    predict(("link", "genre", "Pop/Rock"), (path, "genre", "=日本"), (path, "mood", "Sad"))

    assert earmark("write", "p.csv") == 0
    assert "EARMARK_GENRE: (empty) -> Pop/Rock (0.50); =日本 (0.50)" in capsys.readouterr().out
    assert state(path) == before

    assert earmark("write", "p.csv", "--apply") == 0
    fields = read_embedded(path).guesses
    assert (fields["earmark_genre"], fields["earmark_mood"]) == (["Pop/Rock", "=日本"], ["Sad"])
    assert {key: value for key, value in stored(path).items() if "earmark" not in key.lower()} == tags
    assert read_content(path).pictures == [ART]
    assert samples(path) == sound
    assert path.stat().st_mode & 0o777 == 0o640 and Path("link").is_symlink()
    assert path.stat().st_mtime_ns > before[1]

    written = state(path)
    assert earmark("write", "p.csv", "--apply") == 0
    assert state(path) == written

    earmark("write", predict((path, "genre", "Jazz")), "--apply")
    assert read_embedded(path).fields["earmark_genre"] == ["Jazz"]
    assert in_folder() == {path.name, "link"}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_named_field_gains_values_and_loses_none(suffix):
    path = tagged(suffix)
    predict((path, "genre", "rock"), (path, "genre", "Pop/Rock"), (path, "mood", "Sad"))
    for field in ("genre", "mood", "comment=mood", "grouping=mood", "My Tags=mood"):
        assert earmark("write", "p.csv", "--field", field, "--apply") == 0
        written = state(path)
        assert earmark("write", "p.csv", "--field", field, "--apply") == 0 and state(path) == written
    seen = taglib_tags(path)
    assert "; ".join(seen["GENRE"]) == "Rock; R&B; Pop/Rock"
    assert [seen[name] for name in ("MOOD", "COMMENT", "GROUPING", "MY TAGS")] == [["Sad"]] * 4


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_ffmpeg_reads_what_was_written_into_an_untagged_file(suffix):
    path = bare(suffix)
    assert earmark("write", predict((path, "style", "Électro")), "--field", "genre=style", "--apply") == 0
    with av.open(str(path)) as container:
        metadata = container.metadata | container.streams.audio[0].metadata
    assert {key.lower(): value for key, value in metadata.items()}["genre"] == "Électro"


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("suffix", ID3_SUFFIXES)
def test_the_id3_version_stays(suffix, version):
    path = tagged(suffix, version)
    assert earmark("write", predict((path, "genre", "Jazz")), "--field", "genre", "--apply") == 0
    assert mutagen.File(path).tags.version == (2, version, 0)
    assert stored(path)["TCON"].text == (["Rock", "R&B", "Jazz"] if version == 4 else ["Rock; R&B; Jazz"])


def test_id3v22_stays():
    id3.delete(path := bare(".mp3"))
    frames = b"TT2\0\0\6\0Title" + b"TCO\0\0\5\0(17)" + b"TYE\0\0\5\0" + b"1984"
    path.write_bytes(b"ID3\2\0\0\0\0\0" + bytes([len(frames)]) + frames + path.read_bytes())
    assert earmark("write", predict((path, "genre", "Jazz")), "--field", "genre", "--apply") == 0
    assert mutagen.File(path).tags.version == (2, 2, 0)
    assert read_embedded(path).fields == {"title": ["Title"], "genre": ["Rock"], "date": ["1984"]}
    assert taglib_tags(path)["GENRE"] == ["Rock; Jazz"]


@pytest.mark.parametrize("title", ["New title", None])
def test_id3v1_stays_and_its_genre_is_carried_over(title):
    path = bare(".mp3", title=title or "")
    if not title:
        id3.delete(path)
    path.write_bytes(path.read_bytes() + V1)
    assert earmark("write", predict((path, "genre", "Jazz")), "--field", "genre", "--apply") == 0
    assert path.read_bytes().endswith(V1) and path.read_bytes().count(b"TAGOld") == 1
    tags = id3.ID3(path, load_v1=False)
    assert (tags["TIT2"].text, "; ".join(tags["TCON"].genres)) == ([title or "Old title"], "Rock; Jazz")


@pytest.mark.parametrize("overstated", [0, 100])
def test_riff_info_stays_and_its_genre_is_carried_over(overstated):
    path = bare(".wav", title="Title", genre="Acid")
    content = path.read_bytes()
    path.write_bytes(b"RIFF" + (len(content) - 8 + overstated).to_bytes(4, "little") + content[8:])
    assert earmark("write", predict((path, "genre", "Jazz")), "--field", "genre", "--apply") == 0
    assert path.read_bytes()[8 : len(content)] == content[8:]
    assert (taglib_tags(path)["TITLE"], taglib_tags(path)["GENRE"]) == (["Title"], ["Acid; Jazz"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_read_only_file_is_named_and_the_others_are_written(suffix, capsys):
    path = tagged(suffix)
    other = Path(shutil.copy(path, f"other{suffix}"))
    path.chmod(0o444)
    before = state(path)
    assert earmark("write", predict((path, "mood", "Sad"), (other, "mood", "Sad")), "--apply") == 1
    assert f"{path}: the file is read-only" in capsys.readouterr().err
    assert state(path) == before
    assert read_embedded(other).fields["earmark_mood"] == ["Sad"]


@pytest.mark.parametrize("room", [0.5, 1.0], ids=["while copying", "while tagging"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_leaves_the_old_file(suffix, room):
    path = tagged(suffix)
    before = state(path)
    plan = plan_table(predict(*[(path, "mood", f"mood number {n}") for n in range(1000)]))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room * path.stat().st_size), limits[1]))
    try:
        faults = apply(plan)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(faults) == 1 and "too large" in faults[0].reason
    assert state(path) == before
    assert in_folder() == {path.name}


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["earmark.tagfiles.formats.source.Source.spliced", "os.fsync"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_kill_leaves_the_old_file_and_a_rerun_clears_up(suffix, moment):
    path = tagged(suffix)
    before = state(path)
    predict(*[(path, "mood", f"mood number {n}") for n in range(1000)])
    code = (
        "import os, earmark.cli, earmark.tagfiles.formats.source;"
        f"{moment} = lambda *_: os.kill(os.getpid(), 9);"
        "earmark.cli.main(['write', 'p.csv', '--apply'])"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert state(path) == before
    assert earmark("write", "p.csv", "--apply") == 0
    assert len(read_embedded(path).guesses["earmark_mood"]) == 1000
    assert in_folder() == {path.name}


def test_other_writers_are_not_overwritten():
    path = tagged(".flac")
    plan = plan_table(predict((path, "genre", "Jazz")), field="genre")
    with replacing.side_file(path, replacing.LOCK_SUFFIX).open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "another program is writing" in apply(plan)[0].reason
    audio = FLAC(path)
    audio["genre"] = "Soul"
    audio.save()
    assert "has changed its tags" in apply(plan)[0].reason
    assert FLAC(path)["genre"] == ["Soul"]


def test_files_that_cannot_be_written_are_named_and_left(capsys):
    Path("text.mp3").write_text("not audio")
    Path("cut.wav").write_bytes(bare(".wav").read_bytes()[:5000])
    paths = [Path("text.mp3"), Path("cut.wav"), bare(".mp3")]
    before = list(map(state, paths))
    predict(
        ("gone.mp3", "genre", "a"), *[(path, "genre", tag) for path, tag in zip(paths, ["a", "a", "80"], strict=True)]
    )
    assert earmark("write", "p.csv", "--field", "genre", "--apply") == 1
    errors = capsys.readouterr().err
    for message in ("gone.mp3: no such file", "text.mp3: damaged", "cut.wav: the file is cut off", "as 'Folk'"):
        assert message in errors
    assert list(map(state, paths)) == before


def test_a_misnamed_file_is_written_in_its_own_format():
    path = bare(".m4a").rename("song.mp3")
    assert earmark("write", predict((path, "genre", "Jazz")), "--field", "genre", "--apply") == 0
    assert MP4(path)["©gen"] == ["Jazz"]


def test_odd_names_find_their_own_file():
    names = ["a.flac", " a.flac", "-a.flac", "{a},\"'.flac", "é.flac", "e\u0301.flac", os.fsdecode(b"\xe9.flac")]
    for name in names:
        shutil.copy(bare(".flac"), Path(name).absolute())
    assert (
        earmark("write", predict(*[(name, "Настроение", f"tag {n}") for n, name in enumerate(names)]), "--apply") == 0
    )
    field = own_field("Настроение")
    assert [FLAC(name)[field] for name in names] == [[f"tag {n}"] for n in range(len(names))]


def test_predictions_saved_again_by_a_spreadsheet():
    path = bare(".flac")
    text = f"Path;Category;Tag;Probability;\r\n.\\{path};Genre;Électro ;0,5;\r\n;;;;\r\n;genre;No file;1\r\n"
    Path("p.csv").write_bytes(text.encode("cp1252"))
    assert earmark("write", "p.csv", "--apply") == 0
    assert FLAC(path)["earmark_genre"] == ["Électro"]


@pytest.mark.parametrize(
    ("field", "message"),
    [("comment", "--field comment=genre"), ("comment=mod", "Did you mean 'mood'"), ("title", "cannot hold tags")],
)
def test_an_unclear_field_is_refused(field, message, capsys):
    assert earmark("write", predict(("a.mp3", "genre", "a"), ("a.mp3", "mood", "b")), "--field", field) == 2
    assert message in capsys.readouterr().err


def test_an_only_category_goes_into_no_other_field_unless_it_is_told_to(capsys):
    table = predict((path := bare(".flac"), "playlist", "workout"))
    assert earmark("write", table, "--field", "genre", "--apply") == 2
    assert "--field genre=playlist" in capsys.readouterr().err and "genre" not in FLAC(path)


@pytest.mark.slow
def test_every_reference_file_takes_a_genre(shared):
    sources = [path for path in (shared / "reference/tagfiles").glob("[mt]*/*") if path.suffix != ".wma"]
    assert len(sources) == 35
    for source in sources:
        path = Path(shutil.copyfile(source, source.name))
        before = read_embedded(path)
        (change,) = plan_table(predict((path, "genre", "New")), "genre").changes
        assert earmark("write", predict((path, "genre", "New")), "--field", "genre", "--apply") == 0
        after = read_embedded(path)
        for name, texts in before.fields.items():
            assert "; ".join(after.fields[name]) == "; ".join(texts), (source, name)
        assert after.guesses == {"genre": ["New"]}
        assert taglib_tags(path)["GENRE"][-1].endswith("New")
        assert samples(path) == samples(source)
        assert undo() == 0
        is_mended = any(note.startswith(("corrects", "drops")) for note in change.notes)
        assert (path.read_bytes() == source.read_bytes()) != is_mended, source


def test_the_song_itself_is_never_locked(monkeypatch):
    """On an SMB share, that would make every other opening of it fail."""
    path, locked, flock = tagged(".flac"), [], fcntl.flock
    song = path.stat().st_ino

    def watch(file, operation):
        locked.append(os.fstat(file if isinstance(file, int) else file.fileno()).st_ino)
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", watch)
    assert write(path, "Jazz") == 0
    assert locked and song not in locked


def test_extended_attributes_stay():
    path = tagged(".flac")
    try:
        os.setxattr(path, "user.colour", b"red")
    except (AttributeError, OSError):
        pytest.skip("needs Linux's extended attributes")
    assert write(path, "Jazz") == 0
    assert os.getxattr(path, "user.colour") == b"red"


@pytest.mark.parametrize("status", [0, -1])
def test_macos_is_asked_to_copy_extended_attributes(monkeypatch, status):
    path, calls = tagged(".flac"), []
    before = state(path)
    system = SimpleNamespace(copyfile=lambda *arguments: calls.append(arguments) or status)
    monkeypatch.setattr(replacing, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(ctypes, "CDLL", lambda *_, **__: system)
    assert write(path, "Jazz") == -status
    assert (calls[0][0], calls[0][3]) == (os.fsencode(path.resolve()), 5)
    assert (state(path) == before) == bool(status)


def test_the_preview_names_a_file_that_is_split_from_its_hard_links(capsys):
    os.link(path := tagged(".flac"), "seeding.flac")
    earmark("write", predict((path, "genre", "Jazz"), (bare(".mp3"), "genre", "Jazz")))
    assert capsys.readouterr().out.count("splits it from its other hard link") == 1


def test_the_preview_refuses_what_the_write_would(capsys):
    Path("cut.wav").write_bytes(bare(".wav").read_bytes()[:5000])
    assert earmark("write", predict(("cut.wav", "genre", "a"), (bare(".mp3"), "genre", "80")), "--field", "genre") == 1
    assert "Would change 0 files; 2 cannot be written." in capsys.readouterr().out


def test_a_copy_that_has_lost_an_item_does_not_replace_the_file(monkeypatch, capsys):
    from earmark.tagfiles.formats.vorbis import VorbisComments

    path, render = tagged(".flac"), VorbisComments.render
    before = state(path)
    monkeypatch.setattr(VorbisComments, "render", lambda tag, raws: render(tag, raws[1:]))
    assert write(path, "Jazz") == 1
    assert "would change its other tags" in capsys.readouterr().err and state(path) == before


def test_a_piped_table_with_a_least_probability(monkeypatch, capsys):
    path = bare(".flac")
    rows = ["path;category;tag;probability", *(f"{path};genre;{row}" for row in ("A;0,9", "B;4.5E-03", "C;50%", "D;"))]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(rows).encode())))
    assert earmark("write", "-", "--min-probability", "0.5", "--apply") == 0
    assert "-> A (0.90); C (0.50); D\n" in capsys.readouterr().out
    assert FLAC(path)["earmark_genre"] == ["A", "C", "D"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"", "standard input: found no header"),
        (b"path,category,tag\na,b,c", "no column 'probability'"),
        (b"path,category,tag,probability\na,b,c,90", "standard input, row 2: the probability '90' is not"),
    ],
)
def test_a_least_probability_needs_probabilities(table, message):
    with pytest.raises(UserError, match=message):
        read_predictions(io.BytesIO(table), needs_probabilities=True)
