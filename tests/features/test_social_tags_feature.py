import numpy as np
import pytest

from earmark.errors import Missing
from earmark.features.social.social_tags import FitOptions, Fitted, extract


def test_spellings_of_a_tag_are_one():
    assert extract({"Hip-Hop": 0.3, "hip  hop ": 0.8, "R&B": 1, " ": 1}) == {"hip hop": 0.8, "r&b": 1}


def test_no_tags_is_missing():
    with pytest.raises(Missing):
        extract({})
    with pytest.raises(Missing):
        Fitted(FitOptions(), 0).fit([])


def test_the_tags_of_most_training_songs_are_kept_whatever_their_relevance():
    training = [{f"t{tag:02}": (tag + 1) / 30 for tag in range(song + 1)} for song in range(30)]
    fitted = Fitted(FitOptions(), 0).fit(training)
    assert fitted.get_feature_names_out() == [f"tag_t{tag:02}" for tag in range(20)]

    rows = Fitted(FitOptions(), 0).restore(fitted.arrays()).transform([{"t01": 0.5, "new": 1}, {"t29": 1}, {}])
    np.testing.assert_array_equal(rows, [[0, 0.5] + [0] * 18, [0] * 20, [np.nan] * 20])


def test_a_relevance_of_zero_does_not_make_a_tag_frequent():
    fitted = Fitted(FitOptions(tags=1), 0).fit([{"a": 0, "b": 1}, {"a": 0}])
    assert fitted.get_feature_names_out() == ["tag_b"]
