"""Renaming, merging and restoring tags, among answers and writes."""

import pytest
from laws.user import BRIGHT, DARK, TABLE, genres

from earmark.errors import UserError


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
