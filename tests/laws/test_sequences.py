"""Particular orders of commands, for what the state machine's steps and checks do not reach."""

import csv
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import mediafile
import pytest
from collection import command, make_song
from laws.user import ALBUM_OF, ALBUMS, TABLE, first_path
from mutagen.flac import FLAC

import earmark
from earmark.errors import UserError
from earmark.metadata.embedded import read_embedded

DARK, BRIGHT, SHINY = ("genre", "Dark"), ("genre", "Bright"), ("playlist", "shiny")
UNLABELLED = [song for _, genres in ALBUMS.values() for song, genre in genres.items() if not genre]
ANSWERS = Path("earmark-data/answers.csv")
STORED = Path(__file__).parents[1] / "stored"


def genres(user, *songs):
    return [user.values(song) for song in songs]


def test_a_plain_write_gives_each_song_its_genre_and_clearing_gives_the_bytes_back(user):
    before = user.contents()
    user.write("--field", "genre")
    assert {(song, genre) for song in UNLABELLED for genre in user.values(song)} == user.suggested()
    user.write()
    assert user.values(10, "earmark_genre") == ["Dark"]
    shutil.rmtree("earmark-data")
    assert "Would change 0" not in user.run("write", "--clear").out
    user.write("--clear", "--field", "genre")
    assert (user.values(10), user.values(10, "earmark_genre")) == ([], ["Dark"])
    user.write("--clear")
    assert user.contents() == before


def test_clearing_leaves_what_may_be_the_users(user):
    user.write("--field", "genre")
    user.answer(DARK, 14, True)
    user.retag(13, ["Dark"])
    assert "changed their field on their album: 3." in user.write("--clear").out
    assert genres(user, 10, 12, 13, 14, 15) == [["Dark"], ["Dark"], ["Dark"], ["Dark"], []]


def test_a_no_holds_in_every_command_and_any_table(user):
    copy = shutil.copy(TABLE, "copy.csv")
    user.answer(DARK, 10, False)
    assert 10 not in user.found("Dark") and 12 in user.found("Dark")
    assert ",Dark," not in user.run("tag", "results/model.earmark", user.paths[10], "--all").out
    tagger = earmark.load("results/model.earmark", answers="earmark-data")
    assert "Dark" not in tagger.tag(user.paths[10], all=True).tag.tolist()
    assert "rejected, dismissed or deleted their tag: 1." in user.write(copy, "--field", "genre", "--confirmed").out
    assert genres(user, 10, 12) == [[], ["Dark"]]
    user.run("learn")
    assert (10, "Dark") not in user.suggested() and 10 not in user.found("Dark")


def test_stock_tags_go_on_in_the_categories_that_are_not_taught(user):
    for song in (song for song in ALBUM_OF if song not in UNLABELLED):
        user.retag(song, [])
    user.run("learn", "--config", "playlists=")
    stock = {category: user.suggested(category) for category in ("genre", "voice")}
    assert all(stock.values())
    user.write("--field", "genre")
    assert "Stock tags" in user.run("learn", "--playlist", "shiny.m3u").out
    assert {category: user.suggested(category) for category in stock} == stock
    assert set(user.learned_labels()) == {SHINY}
    assert "Changed 0 files" in user.write(TABLE, "--field", "genre").out
    for song in (0, 2, 4):
        user.answer(("genre", "Jazz"), song, True)
    user.run("learn")
    assert {row for row in stock["genre"] if row[1] != "Jazz"} <= user.suggested()


def test_the_app_puts_no_other_category_into_genre(user):
    user.write_in_app(["genre", "playlist", "voice"], field="genre", guesses=True)
    assert genres(user, 11, 10) == [["Bright"], ["Dark"]]
    with pytest.raises(UserError, match="only the category genre"):
        user.call("preview_write", categories=["voice"], field="genre")


def test_a_yes_in_another_categorys_field_is_no_label_there_and_outlasts_its_writes(user):
    for song in (11, 13, 15):
        user.answer(SHINY, song, True)
    user.write("--field", "genre=playlist")
    user.run("learn")
    user.write("--field", "genre")
    assert user.values(11) == ["shiny", "Bright"]
    assert set(user.learned_labels()) == {DARK, BRIGHT, SHINY}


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


def test_edits_of_the_table_become_answers_and_the_nightly_run_goes_on(user):
    rows = [row for row in user.table() if not (row["path"].endswith("10.mp3") and row["tag"] == "Dark")]
    corrected = next(row for row in rows if row["path"].endswith("12.mp3") and row["tag"] == "Dark")
    corrected["tag"] = "Polka"
    pasted = corrected | {"tag": "Bright", "probability": "0.012345"}
    user.save_table([*rows, pasted, {"path": user.paths[0], "category": "mood", "tag": "Mine"}])
    edited = TABLE.read_bytes()
    user.move(10, "E/renamed")
    assert "2 that you deleted will not be suggested again, and 2 that you typed" in user.run("learn").out
    assert Path("results/predictions.edited-1.csv").read_bytes() == edited
    user.run("learn")
    user.write(TABLE, "--field", "genre")
    assert genres(user, 10, 12, 14) == [[], ["Polka"], ["Dark"]]
    assert (user.standings(10), user.standings(0, "mood")["Mine"]) == ({"Dark": "dismissed"}, "yours")
    user.call("forget", tag=DARK, songs=[user.shown()[10]["id"]])
    assert user.standings(10) == {"Dark": "guessed"}


def test_another_table_in_its_place_dismisses_nothing(user):
    suggested = user.suggested()
    TABLE.write_text(user.run("tag", "results/model.earmark", Path("music/F").absolute()).out)
    user.run("learn")
    assert user.suggested() == suggested and not ANSWERS.exists()


def test_a_table_that_lay_open_over_a_learn_dismisses_only_what_was_deleted(user):
    rows = user.table()
    make_song(Path("music/G/40.flac"), 40)
    user.run("learn")
    user.save_table(rows[1:])
    assert "1 that you deleted will not be suggested again, and 0 that you typed" in user.run("learn").out


def test_garbled_letters_and_a_replacement_throughout_are_no_answers(user):
    user.call("rename_tag", tag=DARK, name="Électro")
    user.run("learn")
    text = TABLE.read_text("utf-8")
    assert text.count(",Bright,") >= 3 and ",Électro," in text
    TABLE.write_text(text.encode().decode("cp1252").replace(",Bright,", ",Light,"), "utf-8")
    user.run("learn")
    assert not ANSWERS.exists()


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


def test_a_yes_that_is_merged_into_a_label_is_written_like_any_other(user):
    user.answer(DARK, 7, True)
    user.call("rename_tag", tag=DARK, name="Bright")
    user.write()
    assert user.values(7, "earmark_genre") == user.values(7) == ["Bright"]


def test_a_yes_that_was_written_under_a_merge_gets_its_own_name_back(user):
    user.answer(DARK, 13, True)
    user.call("rename_tag", tag=DARK, name="Bright")
    user.write_in_app(field="genre")
    assert user.values(13) == ["Bright"]
    user.call("restore_tag", tag=DARK)
    user.run("learn")
    assert 13 in user.learned_labels()[DARK] - user.learned_labels()[BRIGHT]
    user.write_in_app(field="genre")
    assert user.values(13) == ["Dark"]


def test_a_confirmed_table_gets_no_guess_beside_it(user):
    Path("mine.csv").write_text(f"path,category,tag\n{user.paths[10]},genre,Bright\n")
    user.write("mine.csv", "--field", "genre", "--confirmed")
    user.write("--field", "genre")
    assert user.values(10) == ["Bright"]
    user.retag(10, [])
    user.run("learn")
    assert user.standings(10)["Bright"] == "dismissed"


def test_a_yes_that_is_taken_back_after_a_write_is_no_label(user):
    user.answer(BRIGHT, 10, True)
    user.write("--field", "genre")
    user.call("forget", tag=BRIGHT, songs=[user.shown()[10]["id"]])
    user.run("learn")
    assert user.standings(10)["Bright"] == "kept" and 10 not in user.learned_labels()[BRIGHT]


def test_a_song_gets_one_class(user):
    user.run("learn", "--config", "classes=genre", "tags=")
    user.write("--field", "genre")
    user.answer(BRIGHT, 10, True)
    user.accept(BRIGHT, 12)
    user.write_in_app(field="genre")
    assert genres(user, 10, 12) == [["Bright"]] * 2
    assert "Changed 0 files" in user.write(TABLE, "--field", "genre").out


def test_rows_that_name_no_song_and_a_table_that_cannot_be_read_are_named(user):
    user.save_table([*user.table(), {"path": "~Music/a.flac", "category": "genre", "tag": "Dark"}])
    assert "1 answers are about files that are not among the songs" in user.run("learn").out
    TABLE.write_text(TABLE.read_text().replace("category", "kind"))
    assert "dismisses and confirms nothing" in user.run("learn").out


def test_what_an_undo_left_is_named_by_the_undo_of_a_later_write(user):
    user.write("--field", "genre")
    user.paths[13].chmod(0o444)
    user.run("undo", "--apply", status=[1])
    user.write("--field", "mood")
    assert "13.mp3: the file is read-only" in user.run("undo", "--apply", status=[1]).err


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


def test_undo_touches_no_other_song_that_has_taken_a_files_name(user):
    user.write("--field", "genre")
    user.paths[10].rename("away.mp3")
    shutil.copy(user.paths[12], user.paths[10])
    other = user.paths[10].read_bytes()
    assert "another has its name" in user.run("undo", "--apply", status=[1]).err
    assert user.paths[10].read_bytes() == other


def test_a_write_needs_neither_a_playlist_nor_the_library_for_files_outside_it(user):
    Path("shiny.m3u").unlink()
    user.write("--field", "genre")
    assert user.values(10) == ["Dark"]
    user.paths[15] = user.paths[15].rename("new.flac")
    Path("music").rename("unplugged")
    Path("mine.csv").write_text("path,category,tag\nnew.flac,genre,Polka\n")
    user.write("mine.csv", "--field", "genre")
    assert user.values(15) == ["Polka"]
    user.run("undo", "--apply")
    assert user.values(15) == []


def test_a_merge_keeps_each_yes_and_label_until_a_later_no(user):
    for tag, yes in ((DARK, True), (BRIGHT, False)):
        user.answer(tag, 10, yes)
    user.answer(BRIGHT, 0, False)
    user.call("rename_tag", tag=DARK, name="Bright")
    assert [user.standings(song) for song in (0, 10)] == [{"Bright": "yours"}] * 2
    user.answer(BRIGHT, 2, False)
    user.call("rename_tag", tag=BRIGHT, name="Dark")
    assert user.standings(2) == {"Dark": "rejected"}
    for tag in (BRIGHT, DARK):
        user.call("restore_tag", tag=tag)
    assert [user.standings(song) for song in (0, 2, 10)] == [{"Dark": "yours", "Bright": "rejected"}] * 3


def test_a_restored_name_takes_its_later_answers_marks_and_model_along(user):
    user.call("rename_tag", tag=DARK, name="Gloomy")
    user.run("learn")
    user.answer(("genre", "Gloomy"), 14, False)
    user.write("--field", "genre")
    user.call("restore_tag", tag=DARK)
    assert [user.standings(song) for song in (10, 14)] == [{"Dark": "guessed"}, {"Dark": "rejected"}]
    user.write(TABLE, "--field", "genre")
    assert genres(user, 10, 14) == [["Dark"], []]
    with pytest.raises(UserError, match="still knows 'Dark' as 'Gloomy'"):
        user.call("rename_tag", tag=BRIGHT, name="Gloomy")
    user.run("learn")
    user.call("start_tag", tag=("genre", "Gloomy"), songs=[user.shown()[12]["id"]])
    assert (user.standings(12)["Gloomy"], user.standings(14)) == ("yours", {"Dark": "rejected"})
    assert user.standings(10) == {"Dark": "guessed"}


def test_an_alias_takes_the_answers_along(user):
    user.answer(DARK, 10, False)
    user.run("learn", "--config", "aliases={Dark: Night}")
    assert user.standings(10)["Night"] == "rejected" and (10, "Night") not in user.suggested()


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
