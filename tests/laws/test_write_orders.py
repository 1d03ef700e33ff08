"""What a write adds and removes, after particular answers and other writes."""

import shutil
from pathlib import Path

import pytest
from laws.user import ALBUM_OF, BRIGHT, DARK, SHINY, TABLE, UNLABELLED, genres

import earmark
from earmark.errors import UserError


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
