"""Guesses never become labels, and the user's values never become guesses."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from mediafile import MediaFile
from mutagen.flac import FLAC
from mutagen.id3 import ID3
from tagfiles.tagged_files import (
    SUFFIXES,
    V1,
    bare,
    earmark,
    frame,
    id3_tag,
    mp3,
    predict,
    tagged,
    taglib_tags,
    undo,
    write,
)

import earmark as package
from earmark.corpus.tags import Tag
from earmark.labels.standings import Standing
from earmark.tagfiles.embedded import read_embedded


def genres(path):
    """As players show them, as earmark learns them, and those that it knows for its own."""
    embedded = read_embedded(path)
    found = taglib_tags(path).get("GENRE", []), embedded.fields.get("genre", []), embedded.guesses.get("genre", [])
    return tuple("; ".join(values) for values in found)


def set_genres(path, *values):
    song = MediaFile(path)
    song.genres = list(values)
    song.save()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_guess_is_no_label_and_the_next_write_replaces_or_removes_it(suffix):
    path = bare(suffix)
    before = read_embedded(path)
    write(path, "Rock", "Pop/Rock", field="genre")
    assert genres(path) == ("Rock; Pop/Rock", "", "Rock; Pop/Rock")
    assert read_embedded(path).fields == before.fields
    write(path, "Jazz", field="genre")
    assert genres(path) == ("Jazz", "", "Jazz")
    table = predict((path, "genre", "", None))
    assert earmark("write", table, "--field", "genre", "--apply") == 0
    assert genres(path) == ("", "", "") and read_embedded(path) == before
    assert b"EARMARK" not in path.read_bytes()


@pytest.mark.parametrize("field", [[], ["--field", "genre"]])
def test_a_guess_that_falls_under_the_least_probability_is_removed(field):
    table = predict((path := bare(".flac"), "genre", "Rock", 0.4), ("absent.wma", "genre", "Rock", 0.1))
    assert earmark("write", table, "--apply", "--min-probability", "0.3", *field) == 0
    assert read_embedded(path).guesses
    assert earmark("write", table, "--apply", "--min-probability", "0.5", *field) == 0
    assert taglib_tags(path) == taglib_tags(bare(".flac"))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_value_that_the_user_had_stays_theirs(suffix):
    path = tagged(suffix)
    write(path, "rock", "R & B", "Jazz", field="genre")
    assert genres(path) == ("Rock; R&B; Jazz", "Rock; R&B", "Jazz")
    write(path, "", field="genre")
    assert genres(path) == ("Rock; R&B", "Rock; R&B", "")


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".m4a"])
@pytest.mark.parametrize(
    ("edited", "own", "after"),
    [
        (["Soul"], "Soul", "Soul; Pop"),
        (["JAZZ", "Soul"], "Soul", "JAZZ; Soul; Pop"),
        (["Jazz/Funk"], "Funk", "Jazz/Funk; Pop"),
        ([], "", "Pop"),
    ],
)
def test_what_the_user_then_types_is_theirs(suffix, edited, own, after):
    write(path := bare(suffix), "Jazz", field="genre")
    set_genres(path, *edited)
    assert genres(path)[1] == own
    write(path, "Pop", field="genre")
    assert genres(path)[:2] == (after, own)


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".m4a"])
def test_a_confirmed_value_becomes_a_label(suffix):
    write(path := bare(suffix), "Jazz", "Soul", field="genre")
    Path("earmark-data/answers.csv").write_text(f"category,tag,answer,song\ngenre,Soul,yes,{path.absolute()}\n")
    assert write(path, "Jazz", field="genre") == 0
    assert genres(path) == ("Soul; Jazz", "Soul", "Jazz")
    assert earmark("write", predict((path, "genre", "Jazz")), "--field", "genre", "--confirmed", "--apply") == 0
    assert genres(path) == ("Soul; Jazz", "Soul; Jazz", "")
    assert undo() == undo() == 0
    assert genres(path) == ("Jazz; Soul", "", "Jazz; Soul")


def test_guesses_that_a_tagger_joins_are_still_known():
    write(path := mp3(id3_tag(frame(b"TCON", b"\0Folk", 4), 4)), "Jazz", "Pop/Rock", field="genre")
    ID3(path).save(v2_version=3)
    assert genres(path) == ("Folk/Jazz/Pop/Rock", "Folk", "Jazz; Pop/Rock")
    write(path, "Soul", field="genre")
    assert genres(path) == ("Folk; Soul", "Folk", "Soul")


def test_joined_guesses_in_a_field_of_earmarks_are_replaced():
    write(path := mp3(id3_tag(frame(b"TIT2", b"\0Song", 4), 4)), "Jazz", "Pop")
    ID3(path).save(v2_version=3)
    write(path, "Soul")
    assert taglib_tags(path)["EARMARK_GENRE"] == ["Soul"]


def test_a_guess_that_a_tagger_copies_into_id3v1_is_still_known():
    write(path := mp3(after=V1[:-1] + b"\xff"), "Jazz", field="genre")
    ID3(path).save()
    assert path.read_bytes()[-1] == 8
    for tag in ("Soul", "", "Pop"):
        assert write(path, tag, field="genre") == 0
        assert genres(path)[1] == ""
    assert genres(path) == ("Pop", "", "Pop")


def test_the_marks_have_the_documented_form():
    write(path := tagged(".flac"), "Jazz", field="genre")
    (marks,) = FLAC(path)["EARMARK-GUESSED"]
    (example,) = re.findall(
        r"```json\n(.*?)```", (Path(__file__).parents[2] / "docs/formats.md").read_text(), re.DOTALL
    )
    assert json.loads(marks)["genre"] | {"album": ""} == json.loads(example)["genre"] | {"album": ""}
    assert json.loads(marks)["genre"]["album"][8:] == json.loads(example)["genre"]["album"].split()[0][8:]


def test_a_second_description_and_another_id3v1_genre_outlast_a_write_and_its_undo():
    song = FLAC(flac := bare(".flac"))
    song["description"] = ["ripped 2009", "side A"]
    song.save()
    for path, field, tag in ((flac, "comment", "Jazz"), (mp3(id3_tag(frame(b"TCON", b"\0Folk")), V1), "genre", "Rock")):
        before, own = path.read_bytes(), read_embedded(path).fields[field]
        assert write(path, tag, field=field) == 0
        assert (read_embedded(path).fields[field], read_embedded(path).guesses[field]) == (own, [tag])
        assert undo() == 0 and path.read_bytes() == before


def test_a_guess_in_id3v1_stays_known_after_an_undo():
    write(path := mp3(after=V1[:-1] + b"\xff"), "Jazz", field="genre")
    ID3(path).save()
    assert undo() == 0 and genres(path)[1:] == ("", "")


def test_a_mark_of_version_1_keeps_copies_from_becoming_labels():
    paths = [Path(shutil.copy(bare(".flac", album="A"), f"{track}.flac")) for track in range(3)]
    for path, guess in zip(paths, ["Jazz", "Soul"], strict=False):
        song = FLAC(path)
        song.update({"genre": guess, "EARMARK-GUESSED": json.dumps({"genre": {"kept": [], "guessed": [guess]}})})
        song.save()
    for path in paths:
        set_genres(path, "Jazz", "Folk")
    Path("song.flac").unlink()
    standings = package.read_corpus(".", cores=1).corpus.standings
    found = {name: standings.of(Tag("genre", name), np.False_).tolist() for name in ("Jazz", "Soul", "Folk")}
    assert found == {"Jazz": [Standing.KEPT] * 3, "Soul": [0, Standing.DISMISSED, 0], "Folk": [Standing.YOURS] * 3}


@pytest.mark.parametrize("marks", ["", "{", "[1]", '{"genre":3}', '{"genre":{"guessed":["Rock"]}}'])
def test_damaged_marks_mark_nothing(marks):
    song = FLAC(path := tagged(".flac"))
    song["EARMARK-GUESSED"] = marks
    song.save()
    assert write(path, "Jazz", field="genre") == 0
    assert genres(path) == ("Rock; R&B; Jazz", "Rock; R&B", "Jazz")
