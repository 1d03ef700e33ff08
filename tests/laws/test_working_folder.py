"""What the commands keep in a working folder, and show of it."""

import csv
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import mediafile
import pytest
from collection import command
from laws.user import ALBUM_OF, ANSWERS, DARK, SHINY, first_path

import earmark


def test_a_playlist_follows_its_renamed_songs(user):
    user.move(1, "Elsewhere/one")
    user.swap(3, 5)
    shutil.rmtree(".earmark-cache")
    assert "not among the songs" not in user.run("learn").out
    assert user.learned_labels()[SHINY] == {1, 3, 9}
    Path("shiny.m3u").write_text(Path("shiny.m3u").read_text())
    user.run("learn")
    assert user.learned_labels()[SHINY] == {1, 5, 9}


def test_no_answer_is_scored_even_from_a_file(user):
    def scored(**settings):
        corpus = earmark.read_corpus("music", min_songs=3, folds=2, **settings)
        scores = earmark.evaluate(corpus, systems="mfcc").scores
        return set(zip(scores.id, scores.tag, strict=True)), int((corpus.labels[DARK] == 1).sum())

    before, labelled = scored()
    for song, yes in ((10, True), (14, True), (15, False), (0, True), (2, False)):
        user.answer(DARK, song, yes)
    assert scored(answers="earmark-data") == (before, labelled + 1)
    user.write("--field", "genre")
    assert scored() == (before, labelled + 2)


def test_notes_a_link_and_a_mode_of_the_answers_stay(user, tmp_path):
    for song in (10, 12):
        user.answer(DARK, song, True)
    header, first, second = ANSWERS.read_text("utf-8-sig").splitlines()
    (real := tmp_path / "mine.csv").write_text(f"Note,{header},Empty\nlike it,{first},,,aside\nhm,{second}\n")
    real.chmod(0o600)
    ANSWERS.unlink()
    ANSWERS.symlink_to(real)
    user.answer(DARK, 10, False)
    user.call("forget", tag=DARK, songs=[user.shown()[12]["id"]])
    rows = list(csv.reader(real.read_text("utf-8-sig").splitlines()))
    assert [[row[0], row[3], *row[-3:]] for row in rows] == [
        ["Note", "answer", "Empty", "", ""],
        ["hm", "", "", "", ""],
        ["like it", "no", "", "", "aside"],
    ]
    assert ANSWERS.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert user.standings(12) == {"Dark": "guessed"}


def test_no_escape_sequence_reaches_the_terminal(user):
    song = mediafile.MediaFile(user.paths[10])
    song.update({"title": "Song 10 \x1b]0;title\x07", "artist": "\x9b2J"})
    song.save()
    for number in (0, 2, 4):
        user.retag(number, ["Dark", "\x1b[31mRed"])
    user.move(10, "E/\x1b[2J\x9b")
    (Path("music") / "bad\x1b[2J.mp3").write_text("not music")
    commands = ["learn"], ["find", "Dark"], ["find", "Dark", "--format", "m3u"], ["write"]
    tag = ["tag", "results/model.earmark", "music", "--all"]
    for arguments in (*commands, [*tag, "--format", "json"], tag):
        done = user.run(*arguments)
        assert not set(done.out + done.err) & set("\x1b\x07\x9b"), arguments
    Path("piped.csv").write_text(done.out)
    user.write("piped.csv", "--field", "genre", "--min-probability", "0.5")
    assert "Dark" in user.values(10)


def test_a_library_is_learned_without_the_second_network(user, tmp_path, weights):
    shutil.unpack_archive(weights[0], tmp_path / "weights")
    assert "musicnn_mtt is left out" in user.run("learn", "--config", f"musicnn_weights={tmp_path}/weights").out


@pytest.mark.slow
def test_a_killed_learn_leaves_nothing_after_the_next(user):
    code = "import os, earmark.cli; os.fsync = lambda _: os.kill(os.getpid(), 9); earmark.cli.main(['learn'])"
    for change in (lambda: None, lambda: user.retag(10, ["Polka"])):
        change()
        assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
        assert list(Path().rglob("*.earmark-partial"))
        user.run("learn")
        assert not list(Path().rglob("*.earmark-partial"))


@pytest.mark.slow
def test_a_run_on_other_songs_leaves_the_library_alone(user):
    user.call("rename_tag", tag=DARK, name="Gloomy")
    model = Path("results/model.earmark").read_bytes()
    rows = (f"{first_path(song)},{('Dark', 'Bright')[song % 2]}\n" for song in ALBUM_OF)
    Path("songs.csv").write_text("path,genre\n" + "".join(rows))
    run = "run", "--config", "songs=songs.csv", "min_songs=2", "folds=2", "systems=mfcc"
    assert "results=study" in command(Path(), *run, status=2).stderr
    command(Path(), *run, "results=study")
    assert ",Dark," in Path("study/per_tag.csv").read_text()
    assert Path("results/model.earmark").read_bytes() == model
    assert "Gloomy" in user.run("learn").out
