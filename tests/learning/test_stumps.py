import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from earmark.corpus.tags import Labels, Tag
from earmark.learning import boosting
from earmark.learning.stumps import AbstainingBoost


def problem(seed, songs=80, dimensions=5, tags=3, missing=0.0, levels=None):
    random = np.random.default_rng(seed)
    values = random.normal(size=(songs, dimensions))
    truth = (values @ random.normal(size=(dimensions, tags)) + random.normal(size=(songs, tags)) > 0.5).astype(np.int8)
    if levels:
        values = np.round(values * levels)
    values[random.random(values.shape) < missing] = np.nan
    return values.astype(np.float32), truth


def says(column, threshold):
    return np.where(np.isnan(column), 0, np.where(column > threshold, 1, -1))


def shares(weights, agreement):
    return (weights[agreement == value].sum() for value in (0, 1, -1))


def loss(weights, agreement):
    silent, right, wrong = shares(weights, agreement)
    return silent + 2 * np.sqrt(right * wrong)


@given(
    seed=st.integers(0, 10_000),
    songs=st.integers(2, 40),
    missing=st.sampled_from([0, 0.3, 0.9]),
    levels=st.sampled_from([None, 1]),
    smoothing=st.sampled_from([0.01, 1.0]),
)
def test_each_round_is_that_of_the_plain_algorithm(seed, songs, missing, levels, smoothing):
    """The plain version tries every stump. Ties are many, so the chosen stump is held to the least loss, not named."""
    values, truth = problem(seed, songs, missing=missing, levels=levels)
    truth[np.random.default_rng(seed).random(truth.shape) < 0.1] = -1
    booster = AbstainingBoost(6, smoothing).fit_tags(values, truth)
    for tag, labels in enumerate(truth.T):
        signs = np.where(labels == 1, 1, -1)
        sums = np.full(songs, 0.5 * np.log(((labels == 1).sum() + 0.5) / ((labels == 0).sum() + 0.5)))
        for step in range(6 if {0, 1} <= set(labels) else 0):
            weights = np.exp(-signs * sums) * (labels >= 0)
            weights /= weights.sum()
            least = min(loss(weights, signs * says(c, cut)) for c in values.T for cut in [-np.inf, *c[~np.isnan(c)]])
            chosen = says(values[:, booster.dimensions_[step, tag]], booster.thresholds_[step, tag])
            assert loss(weights, signs * chosen) == pytest.approx(least, abs=1e-3)
            _, right, wrong = shares(weights, signs * chosen)
            sums += chosen * 0.5 * np.log((right + smoothing) / (wrong + smoothing))
        np.testing.assert_allclose(booster.decision_function(values)[:, tag], sums, atol=1e-4)


class LeastErrorStump(DecisionTreeClassifier):
    """Scikit-learn's trees split by impurity. This one may split only where the weighted error is least."""

    def fit(self, X, y, sample_weight):
        cuts = ((d, cut) for d, column in enumerate(X.T) for cut in [-np.inf, *np.unique(column)])
        self.cut_ = max(cuts, key=lambda cut: abs(sample_weight @ ((2 * y - 1) * says(X[:, cut[0]], cut[1]))))
        return super().fit(self.side(X), y, sample_weight)

    def side(self, X):
        return X[:, [self.cut_[0]]] > self.cut_[1]

    def predict(self, X):
        return super().predict(self.side(X))


def test_agrees_with_scikit_learn_where_nothing_is_missing():
    """Few distinct values among many songs, so that no two stumps tie; equal classes, so that the constant is zero."""
    values, truth = problem(1, songs=6000, tags=1, levels=1)
    rows = np.concatenate([np.flatnonzero(truth == label)[:2000] for label in (0, 1)])
    values, truth = values[rows], truth[rows, 0]
    weights = AdaBoostClassifier(LeastErrorStump(max_depth=1), n_estimators=20).fit(values, truth)
    ours = AbstainingBoost(20, smoothing=1e-12).fit(values, truth)
    np.testing.assert_allclose(2 * np.abs(ours.votes_[:, 0]), weights.estimator_weights_, rtol=1e-4)
    np.testing.assert_array_equal(ours.predict(values), weights.predict(values))


def test_a_song_with_no_data_scores_the_prior():
    values, truth = problem(2, songs=300, missing=0.2)
    scores = AbstainingBoost().fit(values, truth).predict_proba(np.full((1, 5), np.nan))
    np.testing.assert_allclose(scores[0], truth.mean(axis=0), atol=0.005)


def test_tags_do_not_affect_each_other():
    values, truth = problem(3, tags=70, missing=0.2)
    together = AbstainingBoost(30).fit(values, truth).decision_function(values)
    for tag in (0, 63, 69):
        np.testing.assert_array_equal(
            AbstainingBoost(30).fit(values, truth[:, tag]).decision_function(values), together[:, tag]
        )


def test_thresholds_part_neighbouring_floats():
    values = np.array([[1], [np.nextafter(np.float32(1), np.float32(2))]] * 5, dtype=np.float32)
    assert AbstainingBoost(5).fit(values, [0, 1] * 5).predict(values).tolist() == [0, 1] * 5


def test_works_in_scikit_learns_tools():
    values, truth = problem(4, songs=200)
    assert cross_val_score(clone(AbstainingBoost(50)), values, truth[:, 0], scoring="roc_auc").mean() > 0.75
    with pytest.raises(ValueError, match="1, 0, or -1"):
        AbstainingBoost().fit(values, truth + np.arange(3))


@parametrize_with_checks([AbstainingBoost(50)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("columns", [0, slice(None)])
def test_minus_one_is_negative_without_zeros_and_unknown_beside_them(columns):
    values, truth = problem(5)
    truth = truth[:, columns]
    plain, signed = (AbstainingBoost(20).fit(values, labels) for labels in (truth, 2 * truth - 1))
    np.testing.assert_array_equal(signed.predict_proba(values), plain.predict_proba(values))
    np.testing.assert_array_equal(signed.predict(values), 2 * plain.predict(values) - 1)
    truth[:20] = -1
    hidden = AbstainingBoost(20).fit(values, truth)
    np.testing.assert_allclose(hidden.constant_, AbstainingBoost(20).fit(values[20:], truth[20:]).constant_)


def test_thresholds_of_a_large_corpus_come_from_held_out_scores(monkeypatch):
    """Here the training scores part the classes, and a cut between them is far too high for new songs."""
    monkeypatch.setattr(boosting, "STOP_EARLY_UP_TO_SONGS", 100)
    random = np.random.default_rng(0)
    values, truth = random.normal(size=(1300, 100)).astype(np.float32), random.random((1300, 8)) < 0.2
    labels = Labels([Tag("genre", str(tag)) for tag in range(8)], truth[:300].astype(np.int8))
    learner = boosting.Learner(boosting.Options(smoothing=0.01), 0).fit({"a": values[:300]}, labels, np.arange(300))
    assert learner.rounds == 200
    assert f1_score(truth[300:], learner.predict({"a": values[300:]}).decisions, average="macro") > 0.28


def test_validation_stops_early_on_a_tag_that_one_stump_explains():
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 30)).astype(np.float32)
    truth = ((values[:, :1] > 0) ^ (random.random((300, 8)) < 0.2)).astype(np.int8)
    labels = Labels([Tag("genre", str(tag)) for tag in range(8)], truth)
    learner = boosting.Learner(boosting.Options(smoothing=0.01), 0).fit({"block": values}, labels, np.arange(300))
    assert learner.rounds < 100
    assert (learner.feature_importances().argmax(axis=1) == 0).all()
