"""What the user's edits of predictions.csv say."""

from pathlib import Path

from collection import make_song
from laws.user import ANSWERS, DARK, TABLE, genres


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


def test_rows_that_name_no_song_and_a_table_that_cannot_be_read_are_named(user):
    user.save_table([*user.table(), {"path": "~Music/a.flac", "category": "genre", "tag": "Dark"}])
    assert "1 answers are about files that are not among the songs" in user.run("learn").out
    TABLE.write_text(TABLE.read_text().replace("category", "kind"))
    assert "dismisses and confirms nothing" in user.run("learn").out
