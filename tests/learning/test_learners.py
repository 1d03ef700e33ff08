"""What every learner promises."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from earmark.corpus.tags import UNKNOWN, Labels, Tag
from earmark.learning import boosting, estimator, fusion, linear, svm
from earmark.learning.base import best_thresholds, priors

LEARNERS = {
    "booster": (boosting, {"stop_early": False, "rounds": 60}),
    "svm": (svm, {}),
    "fusion": (fusion, {}),
    "linear": (linear, {"C": 0.1}),
    "estimator": (estimator, {"estimator": "sklearn.linear_model.RidgeClassifier"}),
}
every_learner = pytest.mark.parametrize("name", LEARNERS)


def songs(count, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(count, 6)).astype(np.float32)
    moods = values[:, :3] + 0.5 * rng.normal(size=(count, 3)) > [0, 0.5, 1]
    truth = np.hstack([moods, values[:, 3:].argmax(axis=1)[:, None] == np.arange(3)]).astype(np.int8)
    tags = [Tag(category, name) for category in ("mood", "genre") for name in "abc"]
    return {"block": values}, Labels(tags, truth, ("genre",))


def fit(name, blocks, labels, groups=None, validation=None, **options):
    module, usual = LEARNERS[name]
    groups = np.arange(len(labels.truth)) if groups is None else groups
    return module.Learner(module.Options(**usual | options), 0).fit(blocks, labels, groups, validation=validation)


@every_learner
def test_unknown_cells_are_not_negatives(name):
    (blocks, labels), (new, expected) = songs(400), songs(1000, seed=1)
    labels.truth[np.random.default_rng(0).random((400, 6)) < [0.6, 0.3, 0, 0.3, 0.3, 0.3]] = UNKNOWN
    _, scores, decisions = fit(name, blocks, labels).predict(new)
    assert roc_auc_score(expected.truth, scores) > 0.9
    assert f1_score(expected.truth, decisions, average="macro") > 0.73
    np.testing.assert_allclose(scores[:, :3].mean(axis=0), expected.truth[:, :3].mean(axis=0), atol=0.07)


@pytest.mark.parametrize("name", sorted(set(LEARNERS) - {"fusion"}))
def test_unknown_cells_of_a_positive_only_category_are_negatives(name):
    blocks, labels = songs(100)
    truth = labels.truth.copy()
    truth[:, :3][truth[:, :3] == 0] = UNKNOWN
    playlists = replace(labels, truth=truth, positive_only=("mood",))
    np.testing.assert_array_equal(*(fit(name, blocks, each).predict(blocks)[1:] for each in (labels, playlists)))


@every_learner
def test_validation_songs_make_the_choices_and_are_not_fitted_on(name):
    """They hold an opposite lesson in a region of their own, which a fit on them would learn."""
    (blocks, labels), (new, expected) = songs(500), songs(500, seed=1)
    validation = np.arange(500) >= 200
    marked = {"block": np.column_stack([blocks["block"], validation * (10 * labels.truth[:, 0] - 5)]).astype("f4")}
    learner = fit(name, marked, labels, validation=validation)
    high, low = ({"block": np.column_stack([new["block"], np.full(500, mark)]).astype("f4")} for mark in (5, -5))
    np.testing.assert_array_equal(learner.predict(high).scores, learner.predict(low).scores)
    assert roc_auc_score(expected.truth, learner.predict(high).scores) > 0.9

    generous = labels.truth.copy()
    generous[validation, 2] = blocks["block"][validation, 2] > -0.5
    other = fit(name, marked, replace(labels, truth=generous), validation=validation)
    assert other.predict(high).decisions[:, 2].mean() > 1.3 * learner.predict(high).decisions[:, 2].mean()


@pytest.mark.parametrize(
    ("name", "options", "choice"),
    [
        ("booster", {"stop_early": True, "smoothing": 0.01}, "rounds"),
        ("linear", {"C": [1e-4, 1]}, "C"),
        ("svm", {"search_gamma": True}, "gamma"),
    ],
)
def test_options_are_chosen_on_the_validation_songs(name, options, choice):
    blocks, labels = songs(400)
    validation = np.arange(400) >= 200
    opposite = replace(labels, truth=np.where(validation[:, None], 1 - labels.truth, labels.truth))
    first, second = (fit(name, blocks, each, validation=validation, **options) for each in (labels, opposite))
    assert np.all(getattr(first, choice) != getattr(second, choice))


def test_fusions_neighbours_are_training_songs_and_its_held_out_songs_the_validation_set():
    blocks, labels = songs(300)
    learner = fit("fusion", blocks, labels, validation=np.arange(300) >= 200)
    assert learner.categories["mood"].neighbours.truth.sum() == labels.truth[:200, :3].sum()
    np.testing.assert_array_equal(learner.held_out.rows, np.arange(200, 300))
    np.testing.assert_allclose(learner.held_out.scores, learner.predict(blocks).scores[200:], atol=1e-4)


@every_learner
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), count=st.integers(2, 16), gaps=st.sampled_from([0, 0.5, 1]), split=st.booleans())
def test_tiny_and_ragged_corpora_give_valid_scores(name, seed, count, gaps, split):
    rng = np.random.default_rng(seed)
    blocks, labels = songs(count, seed)
    blocks["block"][rng.random(count) < gaps] = np.nan
    labels.truth[rng.random((count, 6)) < rng.random()] = UNKNOWN
    labels.truth[:, 0] = 0
    validation = np.arange(count) >= count // 2 if split else None
    learner = fit(name, blocks, labels, rng.integers(rng.integers(1, 9), size=count), validation)
    new = songs(8, seed=1)[0]
    new["block"][0], new["block"][1, 2] = np.nan, np.nan
    _, scores, decisions = learner.predict(new)
    assert scores.dtype == np.float32
    assert ((scores >= 0) & (scores <= 1)).all()
    np.testing.assert_allclose(scores[0, :3], priors(labels.rows(slice(count // 2 if split else None)))[:3], rtol=1e-4)
    assert not decisions[:, 0].any()
    assert (decisions[:, 3:].sum(axis=1) == 1).all()


@every_learner
def test_a_validation_set_of_all_songs_is_refused(name):
    with pytest.raises(ValueError, match="some to train on"):
        fit(name, *songs(10), validation=np.ones(10, dtype=bool))


def test_a_tag_with_no_held_out_positive_goes_to_its_usual_share():
    scores = np.linspace(0, 1, 100, dtype=np.float32)[:, None]
    training = (np.arange(50) < 5).astype(np.int8)[:, None]
    assert (scores >= best_thresholds(scores, np.zeros((100, 1), np.int8), training)).sum() == 10
