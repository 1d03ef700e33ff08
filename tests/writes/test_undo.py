import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from mediafile import MediaFile
from mutagen.flac import FLAC
from tagfiles.tagged_files import bare, earmark, plan_table, predict, state, tagged, taglib_tags, undo, write

from earmark.errors import UserError
from earmark.tagfiles.embedded import read_embedded
from earmark.tagfiles.marks import Standing, Written
from earmark.workspace import Workspace
from earmark.writes import journal
from earmark.writes.plan import apply
from earmark.writes.undo import apply_undo, plan_undo

STORED = Path(__file__).parents[1] / "stored/journal_v1"


def library(songs=3):
    paths = [Path(shutil.copy(tagged(".flac"), f"{number}.flac")) for number in range(songs)]
    predict(*[(path, "genre", "Jazz") for path in paths])
    return paths


def contents(paths):
    return [path.read_bytes() for path in paths]


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".m4a"])
def test_writes_are_undone_last_first(suffix, capsys):
    path, versions = tagged(suffix), []
    for tag, field in [("Jazz", "genre"), ("Sad", "mood"), ("Soul", "genre"), ("Pop", None), ("", "genre")]:
        versions.append(path.read_bytes())
        assert write(path, tag, field=field) == 0
    write(path, "Pop")  # Changes nothing, so it is no write.
    written = state(path)
    assert earmark("undo") == 0
    assert "genre: Rock; R&B -> Rock; R&B; Soul\nWould restore 1 file" in capsys.readouterr().out
    assert state(path) == written
    for version in reversed(versions):
        assert undo() == 0
        assert path.read_bytes() == version
    assert undo() == 0
    assert "Nothing to undo" in capsys.readouterr().out


def test_a_preview_leaves_no_trace():
    earmark("write", predict((bare(".flac"), "genre", "Jazz")))
    earmark("undo")
    assert not Path("earmark-data").exists()


def test_a_field_that_the_user_has_changed_is_left_alone(capsys):
    path = tagged(".flac")
    earmark("write", predict((path, "genre", "Jazz"), (path, "mood", "Sad")), "--apply")
    song = FLAC(path)
    song.update({"earmark_genre": ["Bebop"], "title": ["New"]})
    song.save()
    assert undo() == 0
    assert "EARMARK_GENRE has changed since, and is left alone" in capsys.readouterr().err
    assert (FLAC(path)["earmark_genre"], FLAC(path)["title"]) == (["Bebop"], ["New"])
    assert "earmark_mood" not in FLAC(path)


def test_the_same_value_in_another_file_of_that_name_is_the_users():
    write(path := bare(".flac"), "Jazz", field="genre")
    before = state(bare(".flac", genre="Jazz"))
    assert undo() == 0 and state(path) == before


def test_a_tag_that_another_program_has_converted_and_added_to():
    write(path := bare(".wav", title="Song", genre="Folk"), "Jazz", field="genre")
    song = MediaFile(path)
    song.album = "New"
    song.save()
    assert undo() == 0
    assert taglib_tags(path) | {"TITLE": ["Song"], "GENRE": ["Folk"], "ALBUM": ["New"]} == taglib_tags(path)
    assert read_embedded(path).guesses == {}


def test_a_file_that_is_away_waits_and_does_not_bar_earlier_writes(capsys):
    first, second, away = paths = library()
    before = contents(paths)
    write(first, "Soul")
    earmark("write", predict((second, "genre", "Jazz"), (away, "genre", "Jazz")), "--apply")
    away.rename("elsewhere")
    assert undo() == 1 and "2.flac: no such file" in capsys.readouterr().err
    assert second.read_bytes() == before[1] and first.read_bytes() != before[0]
    for _ in range(2):
        assert undo() == 1 and "2.flac: no such file" in capsys.readouterr().err
        assert first.read_bytes() == before[0]
    Path("elsewhere").rename(away)
    assert undo() == 0 and contents(paths) == before
    assert plan_undo(Workspace.open()) is None


def test_nothing_is_written_without_a_journal(monkeypatch, capsys):
    def full(*_):
        raise OSError(28, os.strerror(28))

    before = contents(paths := library())
    monkeypatch.setattr(journal, "write_atomically", full)
    assert earmark("write", "p.csv", "--apply") == 1
    assert "cannot write the undo journal" in capsys.readouterr().err and contents(paths) == before


def test_half_a_last_line_is_no_harm():
    before = contents(paths := library())
    earmark("write", "p.csv", "--apply")
    with Path("earmark-data/undo/000001.jsonl").open("a") as file:
        file.write('{"path": "/mus')
    assert undo() == 0 and contents(paths) == before


@pytest.mark.parametrize(
    ("text", "message"), [("", "damaged"), ("?\n{}\n", "damaged"), ('{"version": 3}\n', "Upgrade")]
)
def test_a_journal_that_cannot_be_read_is_named(text, message):
    journal.FOLDER.mkdir(parents=True)
    (journal.FOLDER / "000001.jsonl").write_text(text)
    with pytest.raises(UserError, match=message):
        plan_undo(Workspace.open())


@pytest.mark.slow
@pytest.mark.parametrize("after", [False, True], ids=["before the rename", "after the rename"])
@pytest.mark.parametrize("command", [["write", "p.csv"], ["undo"]], ids=["write", "undo"])
def test_a_kill_at_the_second_file(command, after):
    before = contents(paths := library())
    if command == ["undo"]:
        earmark("write", "p.csv", "--apply")
    code = f"""
import os, pathlib, earmark.cli
def replace(old, new):
    if {after} or new.name != "1.flac":
        os.replace(old, new)
    if new.name == "1.flac":
        os.kill(os.getpid(), 9)
pathlib.Path.replace = replace
earmark.cli.main({[*command, "--apply"]})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert sum(now != old for now, old in zip(contents(paths), before, strict=True)) in (1, 2)
    assert undo() == 0 and contents(paths) == before


def test_threads_write_one_after_another():
    before = contents(paths := library(6))
    plans = [plan_table(predict((path, "genre", "Jazz"))) for path in paths]
    with ThreadPoolExecutor(6) as threads:
        assert not any(threads.map(apply, plans))
    for _ in paths:
        plan = plan_undo(Workspace.open())
        assert apply_undo(plan) == []
    assert contents(paths) == before
    with pytest.raises(UserError, match="meanwhile"):
        apply_undo(plan)


def test_a_stored_journal_of_version_1_is_undone(tmp_path):
    shutil.copytree(STORED / "written", "music")
    journal.FOLDER.mkdir(parents=True)
    for file in STORED.glob("*.jsonl"):
        text = file.read_text().replace('"/music/', json.dumps(f"{tmp_path}/music/")[:-1])
        (journal.FOLDER / file.name).write_text(text)
    assert read_embedded("music/song.mp3").guesses["genre"] == ["Jazz"]
    assert undo() == undo() == 0
    originals = sorted((STORED / "original").iterdir())
    assert len(originals) == 4
    assert contents(Path("music", file.name) for file in originals) == contents(originals)


def test_a_stored_journal_and_marks_of_version_2_are_read_and_undone():
    stored = STORED.with_name("journal_v2")
    shutil.copytree(stored / "written", "music")
    shutil.copytree(stored, journal.FOLDER, ignore=shutil.ignore_patterns("written"))
    for file in Path("music").iterdir():
        marks = read_embedded(file).marks
        assert marks["genre"].written == {"Jazz": Written("genre", Standing.GUESS)}
        assert marks["earmarkmood"].written == {"Calm": Written("mood", Standing.YOURS)}
    Path("config.yaml").write_text("songs: music")
    assert earmark("write", "--clear", "--apply") == 0
    assert not any(read_embedded(file).guesses for file in Path("music").iterdir())
    assert undo() == undo() == undo() == 0
    originals = sorted((STORED / "original").iterdir())
    assert contents(Path("music", file.name) for file in originals) == contents(originals)
