"""Telling labels from copies of guesses, once a tagger has been at an album."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from laws.user import BRIGHT, DARK, TABLE, first_path, genres
from mutagen.flac import FLAC


def test_a_label_that_an_album_had_first_stays_one_beside_the_copies(user):
    user.write("--field", "genre")
    user.retag(11, ["Bright", "Polka"])
    user.run("learn")
    assert [user.standings(song) for song in (7, 9)] == [{"Bright": "yours"}, {"Bright": "kept"}]
    assert user.learned_labels()[BRIGHT] == {1, 3, 5, 7}
    user.answer(BRIGHT, 9, True)
    user.run("learn")
    assert user.learned_labels()[BRIGHT] == {1, 3, 5, 7, 9}


def test_a_copy_stays_no_label_when_the_guess_that_it_came_from_is_gone(user):
    piped = Path("one.csv")
    piped.write_text(user.run("tag", "results/model.earmark", user.paths[10]).out)
    user.write(piped, "--field", "genre")
    for song in (12, 13):
        user.retag(song, ["Dark"])
    user.answer(DARK, 10, False)
    user.write(piped, "--field", "genre")
    user.move(13, "Elsewhere/other")
    user.run("learn")
    assert genres(user, 10, 12, 13) == [[], ["Dark"], ["Dark"]]
    assert user.learned_labels()[DARK] == {0, 2, 4, 6, 8}


def test_a_song_that_joins_an_album_makes_no_label_there_a_copy(user):
    user.write("--field", "genre")
    user.move(14, "A/bonus")
    user.retag(14, ["Album A"], "album")
    user.run("learn")
    assert user.learned_labels()[DARK] == {0, 2, 4, 6, 8}


def test_copies_outlast_the_song_that_they_came_from(user):
    user.write("--field", "genre")
    for song in (15, 17):
        user.retag(song, ["Dark"])
    assert "Dark -> Dark (kept)" in user.write("--field", "genre").out
    user.paths[14].unlink()
    user.run("learn")
    assert user.learned_labels()[DARK] == {0, 2, 4, 6, 8}


@pytest.mark.parametrize("is_renewed", [False, True])
def test_a_label_stays_one_beside_marks_of_version_1(user, is_renewed):
    user.retag(15, ["Dark"])
    for song in (14, 17):
        tags = FLAC(user.paths[song])
        tags.update({"genre": "Dark", "EARMARK-GUESSED": '{"genre":{"kept":[],"guessed":["Dark"]}}'})
        tags.save()
    if is_renewed:
        assert "changes only earmark's mark" in user.write("--field", "mood").out
        user.retag(14, ["Dark", "Polka"])
        user.retag(15, ["Dark", "Polka"])
    user.retag(17, [])
    user.run("learn")
    assert [user.standings(song)["Dark"] for song in (14, 15, 17)] == ["kept", "yours", "dismissed"]


@pytest.mark.slow
def test_a_round_with_beets(user, tmp_path):
    (tmp_path / "config.yaml").write_text(f"directory: {Path('music').absolute()}\nplugins: []\nimport: {{copy: no}}\n")

    def beet(*arguments):
        environment = os.environ | {"BEETSDIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-m", "beets", *arguments], env=environment, text=True)

    def follow():
        listed = (line.split("|") for line in beet("ls", "-f", "$title|$path").splitlines())
        user.paths = {int(title.split()[1]): Path(path).relative_to(Path.cwd()) for title, path in listed}

    beet("import", "--noautotag", "--nowrite", "music")
    before, labels = user.contents(), user.learned_labels()
    user.write("--field", "genre")
    beet("move")
    follow()
    assert user.paths[10] != first_path(10)
    user.run("undo", "--apply")
    assert user.contents() == before

    user.write(TABLE, "--field", "genre")
    beet("update")
    beet("write")
    follow()
    copied = genres(user, 10, 12, 13)
    assert copied[0] == copied[1] == copied[2] != []
    user.run("learn")
    assert user.learned_labels() == labels
    user.write("--field", "genre")
    assert genres(user, 10, 12, 13) == copied
