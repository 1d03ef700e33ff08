"""Undo, after files have been moved, replaced, locked or written again."""

import shutil
from pathlib import Path

import mediafile
import pytest
from laws.user import DARK, TABLE

from earmark.tagfiles.embedded import read_embedded

STORED = Path(__file__).parents[1] / "stored"


def test_a_second_copy_of_a_song_takes_neither_its_answer_nor_its_undo(user):
    shutil.copy(user.paths[14], "music/C/twin.flac")
    user.run("learn")
    user.answer(DARK, 14, False)  # the later of the two in the app's list
    user.move(14, "Z/renamed")
    user.write("--field", "genre")
    assert user.values(14) == []
    shutil.copy(first := user.paths[10], "unwritten.mp3")
    user.write()
    first.rename("away.mp3")
    Path("unwritten.mp3").rename("music/unwritten.mp3")
    assert "10.mp3: no such file" in user.run("undo", "--apply", status=[1]).err


def test_a_song_is_restored_under_the_name_of_one_that_is_gone(user):
    before = user.contents()
    user.write("--field", "genre")
    user.paths[11].replace(user.paths[9])
    done = user.run("undo", "--apply", status=[1])
    assert user.paths[9].read_bytes() == before[11] and "1 cannot be restored" in done.out


def test_a_moved_song_that_a_later_write_has_put_back_is_not_called_gone(user):
    for arguments in (["--field", "genre"], ["--clear"], ["--field", "genre"]):
        user.write(*arguments)
    user.move(10, "E/moved")
    user.retag(13, user.values(10))
    assert "moved.mp3: genre may since have been typed" in user.run("undo", "--apply").err
    assert "moved.mp3: genre still holds a later write" in user.run("undo").err


def test_what_an_undo_left_is_named_by_the_undo_of_a_later_write(user):
    user.write("--field", "genre")
    user.paths[13].chmod(0o444)
    user.run("undo", "--apply", status=[1])
    user.write("--field", "mood")
    assert "13.mp3: the file is read-only" in user.run("undo", "--apply", status=[1]).err


def test_undo_touches_no_other_song_that_has_taken_a_files_name(user):
    user.write("--field", "genre")
    user.paths[10].rename("away.mp3")
    shutil.copy(user.paths[12], user.paths[10])
    other = user.paths[10].read_bytes()
    assert "another has its name" in user.run("undo", "--apply", status=[1]).err
    assert user.paths[10].read_bytes() == other


def test_a_copied_folder_changes_only_its_own_files(user):
    original, untouched = Path.cwd(), user.contents()
    user.write("--field", "genre")
    written = user.contents()
    user.move_folder("copy", copy=True)
    user.write(TABLE)
    user.write_in_app(["genre"], field="grouping", guesses=True)
    for _ in range(3):
        user.run("undo", "--apply")
    assert user.contents() == untouched
    assert {song: (original / path).read_bytes() for song, path in user.paths.items()} == written


@pytest.mark.parametrize("second", [["--clear"], []], ids=["reversing the first", "to another field"])
def test_a_file_that_is_read_only_during_two_undos_loses_neither(user, second):
    before = user.contents()
    user.write("--field", "genre")
    user.write(*second)
    user.paths[10].chmod(0o444)
    for _ in range(3):
        assert "10.mp3: the file is read-only" in user.run("undo", "--apply", status=[1]).err
    user.paths[10].chmod(0o644)
    for _ in range(2):
        user.run("undo", "--apply")
    assert user.contents() == before and "Nothing to undo" in user.run("undo").out


def test_what_the_first_release_wrote_is_replaced_and_undone_in_a_copy_of_its_folder(user, tmp_path):
    elsewhere = shutil.copytree(STORED / "journal_v1/written", tmp_path / "old/music/G")
    shutil.copytree(elsewhere, "music/G")
    shutil.copytree(STORED / "journal_v1", "earmark-data/undo", ignore=shutil.ignore_patterns("[a-zR]*"))
    for file in Path("earmark-data/undo").iterdir():
        file.write_text(file.read_text().replace('"/music/', f'"{elsewhere}/'))
    user.write("--clear")
    assert [mediafile.MediaFile(f"music/G/song.{kind}").genres for kind in ("opus", "m4a")] == [["Rock", "R&B"]] * 2
    assert not any(read_embedded(file).marks for file in Path("music/G").iterdir())
    for _ in range(3):
        user.run("undo", "--apply")
    for file in (STORED / "journal_v1/original").iterdir():
        assert Path("music/G", file.name).read_bytes() == file.read_bytes()
        assert (elsewhere / file.name).read_bytes() == (STORED / "journal_v1/written" / file.name).read_bytes()
