import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.feature_extraction.text import TfidfVectorizer

from earmark.errors import Missing
from earmark.features.lyrics.lyrics_topics import FitOptions, Fitted, extract

THEMES = ["sea ship sail wave harbour", "road truck wheel dust highway", "kiss heart darling rose dance"]


@pytest.fixture(scope="module")
def texts():
    rng = np.random.default_rng(0)
    anything = [*" ".join(THEMES).split(), "the", "and"]
    return [" ".join([*rng.choice(THEMES[song % 3].split(), 12), *rng.choice(anything, 4)]) for song in range(60)]


def fit(texts, **options):
    return Fitted(FitOptions(**options), 0).fit([extract(text) for text in texts])


def test_planted_themes_become_topics(texts):
    strongest = fit(texts, topics=3).transform([extract(theme) for theme in THEMES]).argmax(axis=1)
    assert sorted(strongest) == [0, 1, 2]


def test_relevance_is_the_least_squares_fit_to_scikit_learns_tf_idf(texts):
    fitted = fit(texts, topics=6)
    vectorizer = TfidfVectorizer(stop_words="english", min_df=2).fit(texts)
    assert set(fitted.words) == set(vectorizer.vocabulary_)
    rows = vectorizer.transform(texts).toarray()[:, [vectorizer.vocabulary_[word] for word in fitted.words]]
    expected = [nnls(fitted.topics, row)[0] for row in rows]
    np.testing.assert_allclose(fitted.transform([extract(text) for text in texts]), expected, atol=1e-5)


def test_a_song_is_described_alike_alone_in_a_batch_and_after_saving(texts):
    fitted = fit(texts)
    songs = [extract(text) for text in texts[:12]]
    restored = Fitted(FitOptions(), 1).restore(fitted.arrays())
    np.testing.assert_array_equal(fitted.transform(songs), [restored.transform([song])[0] for song in songs])


def test_a_tiny_vocabulary_keeps_its_columns():
    fitted = fit(["the rain", "don't rain", "don't"], topics=32)
    rows = fitted.transform([extract("rain"), extract("the sun, don't")])
    assert fitted.get_feature_names_out() == [f"topic{number:02}" for number in range(1, 33)]
    np.testing.assert_allclose(rows, [[1] + [0] * 31, [np.nan] * 32])


@pytest.mark.parametrize("texts", [[], ["rain"], ["the and", "the and"], ["[Instrumental]"]])
def test_nothing_to_learn_from(texts):
    with pytest.raises(Missing):
        fit(texts)


def test_a_large_corpus_is_fitted_on_a_seeded_sample(texts):
    loaded = []

    class Large:
        def __len__(self):
            return 100_000

        def __getitem__(self, row):
            loaded.append(row)
            return extract(texts[row % 60])

    first, second = (Fitted(FitOptions(topics=3, max_songs=50, max_words=9), 7).fit(Large()) for _ in range(2))
    assert (len(loaded), len(first.words)) == (100, 9)
    np.testing.assert_array_equal(first.topics, second.topics)
