import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.features._words import count_words

CLEAN = "Don't leave the café\nThe river is rising\n"


@pytest.mark.parametrize(
    "saved",
    [
        "[ar:Some]\n[ti:Rivers]\n[offset:+500]\n[00:01.00][00:31.00]Don't leave the café\n[00:04]The river is rising",
        "[00:01.00]<00:01.00>Don't <00:01.50>leave the café\r[00:04.000]The river is rising",
        "[Verse 1: Some One]\nDon't leave the café\n\n[Chorus]\nThe river is rising [x2]",
        "Verse 1:\r\nDon't leave the café (x3)\r\nCHORUS\r\nThe river is rising 2x\r\n(Repeat chorus)\r\n{Refrain}",
        "\ufeffDON’T leave the ‘CAFÉ’\nThe riv\u00ader is risin’",
        unicodedata.normalize("NFD", CLEAN),
    ],
    ids=["lrc", "enhanced lrc", "brackets", "headings", "typeset", "decomposed"],
)
def test_lyrics_as_people_save_them(saved):
    assert count_words(saved) == {"don't": 1, "leave": 1, "the": 2, "café": 1, "river": 1, "is": 1, "rising": 1}


def test_sung_words_that_look_like_marks_stay():
    assert count_words("Bridge of sighs (solo flight)") == dict.fromkeys(["bridge", "of", "sighs", "solo", "flight"], 1)


def test_clitics_and_dropped_letters():
    assert count_words("baby's I'm goin' 'rain'") == {"baby": 1, "i": 1, "going": 1, "rain": 1}


def test_other_scripts():
    assert list(count_words("Любовь, नमस्ते, 사랑 love我爱你")) == ["любовь", "नमस्ते", "사랑", "love", "我爱", "爱你"]


@given(st.text())
def test_any_text_gives_words_without_spaces(text):
    assert all(word.split() == [word] and count > 0 for word, count in count_words(text).items())
