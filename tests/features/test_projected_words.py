import numpy as np
import pytest

from earmark.errors import Missing
from earmark.features._projection import project
from earmark.features.lyrics import lyrics_words
from earmark.features.social import social_words

LYRICS = ["the river and the rain", "the rain on the river", "the engine and the road", "the road to the engine"]


def test_projection_keeps_angles():
    first, second = ({f"word{index}": 1.0 for index in range(start, start + 100)} for start in (0, 40))
    assert project(first, 1024) @ project(second, 1024) == pytest.approx(0.6, abs=0.08)


def test_social_tags_that_share_a_word_are_near():
    death, black, jazz = (social_words.extract({tag: 100}) for tag in ("Death-Metal", "black metal", "cool jazz"))
    np.testing.assert_allclose(death, social_words.extract({"death metal": 1}), atol=1e-6)
    assert death @ black > 0.2 > abs(death @ jazz)
    with pytest.raises(Missing):
        social_words.extract({"rock": 0})


def test_lyrics_are_near_by_their_rarer_words_and_the_state_holds_no_text():
    state = lyrics_words.Fitted(None, 0).fit([lyrics_words.extract(text) for text in LYRICS]).arrays()
    assert all(array.dtype.kind == "f" for array in state.values())
    step = lyrics_words.Fitted(None, 0).restore(state)
    wet, wetter, dry, foreign = step.transform(
        [lyrics_words.extract(text) for text in (*LYRICS[:2], LYRICS[3], "hola")]
    )
    assert wet @ wetter > 0.7 > 0.3 > wet @ dry
    assert np.isnan(foreign).all()


def test_lyrics_with_nothing_to_learn_are_missing():
    with pytest.raises(Missing):
        lyrics_words.extract("[Chorus]")
    with pytest.raises(Missing):
        lyrics_words.Fitted(None, 0).fit([{"one": 1}, {"two": 1}])
