import base64
import fcntl
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import av
import mutagen
import numpy as np
import pytest
import soundfile
from mutagen import id3
from mutagen.flac import FLAC, Picture
from mutagen.mp4 import MP4, MP4Cover

from earmark._util.media import open_media
from earmark.audio.encode import write_audio
from earmark.corpus.cells import path_text, write_csv
from earmark.errors import UserError
from earmark.library import writing
from earmark.metadata.containers import pictures
from earmark.metadata.embedded import read_embedded

ID3_SUFFIXES = [".mp3", ".aiff", ".wav"]
SUFFIXES = [*ID3_SUFFIXES, ".flac", ".ogg", ".opus", ".m4a"]
NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, 9600)
ART = b"\xff\xd8 a picture"
V1 = b"TAG" + b"Old title".ljust(30, b"\0") + bytes(94) + bytes([17])


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bare(suffix, **metadata):
    path = Path(f"song{suffix}")
    if suffix == ".ogg":
        soundfile.write(path, NOISE, 48000)
    else:
        write_audio(path, NOISE, 48000, metadata=metadata)
    return path


def tagged(suffix, version=3):
    audio = mutagen.File(path := bare(suffix))
    if audio.tags is None:
        audio.add_tags()
    options = {}
    if suffix in ID3_SUFFIXES:
        date = [id3.TYER(text="1984"), id3.TDAT(text="0203")] if version == 3 else [id3.TDRC(text="1984-03-02")]
        others = [id3.TPE1(text=["A", "B/C"]), id3.POPM(email="me", rating=9), id3.PRIV(owner="me", data=b"\0\1")]
        for frame in [id3.TCON(text=["(17)", "R&B"]), id3.APIC(type=3, data=ART), *date, *others]:
            audio.tags.add(frame)
        options = {"v2_version": version, "v23_sep": None}
    elif isinstance(audio, MP4):
        audio.update({"©gen": ["Rock", "R&B"], "©ART": ["A", "B/C"], "trkn": [(1, 2)], "covr": [MP4Cover(ART)]})
    else:
        audio.update({"Genre": ["Rock", "R&B"], "artist": ["A", "B/C"], "rating": ["9"]})
        picture = Picture()
        picture.data = ART
        if isinstance(audio, FLAC):
            audio.add_picture(picture)
        else:
            audio["metadata_block_picture"] = base64.b64encode(picture.write()).decode()
    audio.save(**options)
    return path


def predict(*rows):
    with Path("p.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ["path", "category", "tag", "probability"], [(path_text(p), *rest, 0.5) for p, *rest in rows])
    return "p.csv"


def stored(path):
    """Every tag as mutagen finds it, with ID3 frames untranslated."""
    audio = mutagen.File(path)
    if isinstance(audio.tags, id3.ID3):
        audio = type(audio)(path, translate=False)
    return {key: audio.tags[key] for key in audio.tags.keys()}  # noqa: SIM118 (Vorbis comments iterate as pairs)


def samples(path):
    with open_media(path) as container:
        return b"".join(frame.to_ndarray().tobytes() for frame in container.decode(audio=0))


def state(path):
    return path.read_bytes(), path.stat().st_mtime_ns


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_own_fields_are_shown_written_and_replaced_and_all_else_stays(suffix, capsys):
    path = tagged(suffix)
    path.chmod(0o640)
    Path("link").symlink_to(path)
    before, tags, sound = state(path), stored(path), samples(path)
    predict(("link", "genre", "Pop/Rock"), (path, "genre", "=日本"), (path, "mood", "Sad"))

    assert writing.run("p.csv") == 0
    assert "EARMARK_GENRE: (empty) -> Pop/Rock; =日本" in capsys.readouterr().out
    assert state(path) == before

    assert writing.run("p.csv", apply=True) == 0
    fields = read_embedded(path).fields
    assert (fields["earmark_genre"], fields["earmark_mood"]) == (["Pop/Rock", "=日本"], ["Sad"])
    assert {key: value for key, value in stored(path).items() if "earmark" not in key.lower()} == tags
    assert pictures(mutagen.File(path)) == [ART]
    assert samples(path) == sound
    assert path.stat().st_mode & 0o777 == 0o640 and Path("link").is_symlink()
    assert path.stat().st_mtime_ns > before[1]

    written = state(path)
    assert writing.run("p.csv", apply=True) == 0
    assert state(path) == written

    writing.run(predict((path, "genre", "Jazz")), apply=True)
    assert read_embedded(path).fields["earmark_genre"] == ["Jazz"]
    assert {file.name for file in Path().iterdir()} == {path.name, "link", "p.csv"}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_named_field_gains_values_and_loses_none(suffix):
    path = tagged(suffix)
    predict((path, "genre", "rock"), (path, "genre", "Pop/Rock"), (path, "mood", "Sad"))
    for field in ("genre", "mood", "comment=mood", "grouping=mood", "My Tags=mood"):
        assert writing.run("p.csv", field=field, apply=True) == 0
        assert writing.plan_changes("p.csv", field=field).changes == []
    fields = read_embedded(path).fields
    assert fields["genre"] == ["Rock", "R&B", "Pop/Rock"]
    assert [fields[name] for name in ("mood", "comment", "grouping", "my tags")] == [["Sad"]] * 4


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_ffmpeg_reads_what_was_written_into_an_untagged_file(suffix):
    path = bare(suffix)
    assert writing.run(predict((path, "style", "Électro")), field="genre", apply=True) == 0
    with av.open(str(path)) as container:
        metadata = container.metadata | container.streams.audio[0].metadata
    assert {key.lower(): value for key, value in metadata.items()}["genre"] == "Électro"


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("suffix", ID3_SUFFIXES)
def test_the_id3_version_stays(suffix, version):
    path = tagged(suffix, version)
    assert writing.run(predict((path, "genre", "Jazz")), field="genre", apply=True) == 0
    assert mutagen.File(path).tags.version == (2, version, 0)
    assert stored(path)["TCON"].text == ["(17)", "R&B", "Jazz"]


def test_id3v22_becomes_v23():
    id3.delete(path := bare(".mp3"))
    frames = b"TT2\0\0\6\0Title" + b"TCO\0\0\5\0(17)" + b"TYE\0\0\5\0" + b"1984"
    path.write_bytes(b"ID3\2\0\0\0\0\0" + bytes([len(frames)]) + frames + path.read_bytes())
    assert writing.run(predict((path, "genre", "Jazz")), field="genre", apply=True) == 0
    assert mutagen.File(path).tags.version == (2, 3, 0)
    assert read_embedded(path).fields == {"title": ["Title"], "genre": ["Rock", "Jazz"], "date": ["1984"]}


@pytest.mark.parametrize("title", ["New title", None])
def test_id3v1_stays_and_its_genre_is_carried_over(title):
    path = bare(".mp3", title=title or "")
    if not title:
        id3.delete(path)
    path.write_bytes(path.read_bytes() + V1)
    assert writing.run(predict((path, "genre", "Jazz")), field="genre", apply=True) == 0
    assert path.read_bytes().endswith(V1) and path.read_bytes().count(b"TAGOld") == 1
    tags = id3.ID3(path, load_v1=False)
    assert (tags["TIT2"].text, tags["TCON"].genres) == ([title or "Old title"], ["Rock", "Jazz"])


@pytest.mark.parametrize("overstated", [0, 100])
def test_riff_info_stays_and_its_genre_is_carried_over(overstated):
    path = bare(".wav", title="Title", genre="Acid")
    content = path.read_bytes()
    path.write_bytes(b"RIFF" + (len(content) - 8 + overstated).to_bytes(4, "little") + content[8:])
    assert writing.run(predict((path, "genre", "Jazz")), field="genre", apply=True) == 0
    assert path.read_bytes()[8 : len(content)] == content[8:]
    assert read_embedded(path).fields == {"title": ["Title"], "genre": ["Acid", "Jazz"]}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_read_only_file_is_named_and_the_others_are_written(suffix, capsys):
    path = tagged(suffix)
    other = Path(shutil.copy(path, f"other{suffix}"))
    path.chmod(0o444)
    before = state(path)
    assert writing.run(predict((path, "mood", "Sad"), (other, "mood", "Sad")), apply=True) == 1
    assert f"{path}: the file is read-only" in capsys.readouterr().err
    assert state(path) == before
    assert read_embedded(other).fields["earmark_mood"] == ["Sad"]


@pytest.mark.parametrize("room", [0.5, 1.0], ids=["while copying", "while tagging"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_leaves_the_old_file(suffix, room):
    path = tagged(suffix)
    before = state(path)
    plan = writing.plan_changes(predict(*[(path, "mood", f"mood number {n}") for n in range(1000)]))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room * path.stat().st_size), limits[1]))
    try:
        faults = writing.apply(plan)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(faults) == 1 and "too large" in faults[0].reason
    assert state(path) == before
    assert {file.name for file in Path().iterdir()} == {path.name, "p.csv"}


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["mutagen._util.move_bytes", "os.fsync"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_kill_leaves_the_old_file_and_a_rerun_clears_up(suffix, moment):
    path = tagged(suffix)
    before = state(path)
    predict(*[(path, "mood", f"mood number {n}") for n in range(1000)])
    code = (
        f"import os, mutagen._util; from earmark.library.writing import run;"
        f"{moment} = lambda *_: os.kill(os.getpid(), 9);"
        "run('p.csv', apply=True)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert state(path) == before
    assert writing.run("p.csv", apply=True) == 0
    assert len(read_embedded(path).fields["earmark_mood"]) == 1000
    assert {file.name for file in Path().iterdir()} == {path.name, "p.csv"}


def test_other_writers_are_not_overwritten():
    path = tagged(".flac")
    plan = writing.plan_changes(predict((path, "genre", "Jazz")), field="genre")
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "another program is writing" in writing.apply(plan)[0].reason
    audio = FLAC(path)
    audio["genre"] = "Soul"
    audio.save()
    assert "has changed its tags" in writing.apply(plan)[0].reason
    assert FLAC(path)["genre"] == ["Soul"]


def test_files_that_cannot_be_written_are_named_and_left(capsys):
    Path("text.mp3").write_text("not audio")
    Path("cut.wav").write_bytes(bare(".wav").read_bytes()[:5000])
    paths = [Path("text.mp3"), Path("cut.wav"), bare(".mp3")]
    before = list(map(state, paths))
    predict(("gone.mp3", "genre", "a"), *[(path, "genre", "80") for path in paths])
    assert writing.run("p.csv", field="genre", apply=True) == 1
    errors = capsys.readouterr().err
    for message in ("gone.mp3: no such file", "text.mp3: damaged", "cut.wav: the file is cut off", "as 'Folk'"):
        assert message in errors
    assert list(map(state, paths)) == before


def test_a_misnamed_file_is_written_in_its_own_format():
    path = bare(".m4a").rename("song.mp3")
    assert writing.run(predict((path, "genre", "Jazz")), field="genre", apply=True) == 0
    assert MP4(path)["©gen"] == ["Jazz"]


def test_odd_names_find_their_own_file():
    names = ["a.flac", " a.flac", "-a.flac", "{a},\"'.flac", "é.flac", "e\u0301.flac", os.fsdecode(b"\xe9.flac")]
    for name in names:
        shutil.copy(bare(".flac"), Path(name).absolute())
    assert writing.run(predict(*[(name, "Настроение", f"tag {n}") for n, name in enumerate(names)]), apply=True) == 0
    field = writing.own_field("Настроение")
    assert [FLAC(name)[field] for name in names] == [[f"tag {n}"] for n in range(len(names))]


def test_predictions_saved_again_by_a_spreadsheet():
    path = bare(".flac")
    text = f"Path;Category;Tag;Probability;\r\n.\\{path};Genre;Électro ;0,5;\r\n;;;;\r\n;genre;No file;1\r\n"
    Path("p.csv").write_bytes(text.encode("cp1252"))
    assert writing.run("p.csv", apply=True) == 0
    assert FLAC(path)["earmark_genre"] == ["Électro"]


@pytest.mark.parametrize(
    ("field", "message"),
    [("comment", "--field comment=genre"), ("comment=mod", "Did you mean 'mood'"), ("title", "cannot hold tags")],
)
def test_an_unclear_field_is_refused(field, message):
    with pytest.raises(UserError, match=message):
        writing.run(predict(("a.mp3", "genre", "a"), ("a.mp3", "mood", "b")), field=field)


@pytest.mark.slow
def test_every_reference_file_takes_a_genre(shared):
    sources = [path for path in (shared / "reference/tagfiles").glob("[mt]*/*") if path.suffix != ".wma"]
    assert len(sources) == 35
    for source in sources:
        path = Path(shutil.copyfile(source, source.name))
        before = read_embedded(path)
        assert writing.run(predict((path, "genre", "New")), field="genre", apply=True) == 0
        assert read_embedded(path).fields == before.fields | {"genre": [*before.fields.get("genre", []), "New"]}
        assert samples(path) == samples(source)
