from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as reference

from earmark.evaluation import metrics


@st.composite
def cases(draw):
    """Small, with unknown cells and many ties."""
    shape = draw(st.tuples(st.integers(1, 25), st.integers(1, 3)))
    truth = draw(arrays(np.int8, shape, elements=st.sampled_from([0, 1, -1]), fill=st.nothing()))
    levels = st.sampled_from([0, 0.25, 0.5, 1]) | st.floats(0, 1, width=32)
    return truth, draw(arrays(np.float32, shape, elements=levels, fill=st.nothing()))


def reference_ranking(truth, scores):
    known = truth >= 0
    if len(set(truth[known])) < 2:
        return np.nan, np.nan
    pair = truth[known], scores[known]
    return reference.roc_auc_score(*pair), reference.average_precision_score(*pair)


@given(cases())
def test_ranking_of_songs_agrees_with_scikit_learn(case):
    truth, scores = case
    expected = [reference_ranking(*pair) for pair in zip(truth.T, scores.T, strict=True)]
    np.testing.assert_allclose(np.transpose(metrics.auc_per_tag(truth, scores)), expected, atol=1e-12)


def test_ranking_of_tags_agrees_with_scikit_learn_across_blocks(monkeypatch):
    monkeypatch.setattr(metrics, "CELLS_PER_BLOCK", 50)
    random = np.random.default_rng(0)
    truth = (random.random((23, 7)) < 0.4).astype(np.int8)
    truth[:, :2] = [1, 0]
    scores = random.random(truth.shape).round(1).astype(np.float32)
    ranking = metrics.auc_per_song(truth, scores)
    assert ranking.aroc.mean() == pytest.approx(reference.roc_auc_score(truth, scores, average="samples"))
    assert ranking.average_precision.mean() == pytest.approx(
        reference.label_ranking_average_precision_score(truth, scores)
    )


@given(cases(), st.randoms())
def test_ranking_ignores_song_order_and_unknown_cells(case, random):
    truth, scores = case
    order = random.sample(range(len(truth)), len(truth))
    changed = metrics.auc_per_tag(truth[order], np.where(truth < 0, np.nan, scores)[order])
    np.testing.assert_allclose(changed, metrics.auc_per_tag(truth, scores), atol=1e-12)


@given(cases())
def test_reversed_scores_mirror_the_aroc(case):
    truth, scores = case
    mirrored = 1 - metrics.auc_per_tag(truth, -scores).aroc
    np.testing.assert_allclose(metrics.auc_per_tag(truth, scores).aroc, mirrored, atol=1e-12)


def test_a_prior_that_differs_by_fold_scores_exactly_chance():
    truth = np.array([[1, 1, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0]], dtype=np.int8).T
    folds = np.repeat([0, 1, 2], 4)
    scores = np.array([[truth[folds != fold].mean()] for fold in folds], dtype=np.float32)
    assert reference.roc_auc_score(truth, scores) < 0.2
    ranking = metrics.auc_per_fold(truth, scores, folds)
    np.testing.assert_array_equal(ranking.aroc[:, 0], [0.5, 0.5, np.nan])
    np.testing.assert_array_equal(ranking.average_precision[:, 0], [0.75, 0.25, np.nan])


@pytest.mark.parametrize("labels", [[1, 0], [1, 0, 0, 0, 0], [1, 1, 0, 0, -1, 0], [1, 1, 1, 1, 0, 0], [1, 1], [-1]])
def test_chance_is_the_mean_over_all_rankings(labels):
    truth = np.array(labels, dtype=np.int8)[:, None]
    scores = np.array(list(permutations(range(len(labels)))), dtype=np.float32).T
    every = metrics.auc_per_tag(np.repeat(truth, scores.shape[1], axis=1), scores)
    chance = metrics.chance_per_fold(truth, np.zeros(len(labels), dtype=int))
    np.testing.assert_allclose(np.ravel(chance), np.mean(every, axis=1))


@given(cases())
def test_decisions_agree_with_scikit_learn(case):
    truth, decisions = case[0][:, 0], case[1][:, 0] > 0.3
    found = np.ravel(metrics.precision_recall(truth[:, None], decisions[:, None]))
    known = truth >= 0
    if not known.any():
        assert np.isnan(found).all()
        return
    precision, recall, f_measure, support = reference.precision_recall_fscore_support(
        truth[known], decisions[known], labels=[0, 1], zero_division=np.nan
    )
    np.testing.assert_allclose(found, [f_measure[1] if support[1] else np.nan, precision[1], recall[1], recall[0]])


def test_confusion_agrees_with_scikit_learn():
    true, predicted = np.random.default_rng(0).integers(4, size=(2, 60))
    truth = np.eye(5, dtype=np.int8)[true]
    truth[:10] = -1
    expected = reference.confusion_matrix(true[10:], predicted[10:], labels=range(5))
    np.testing.assert_array_equal(metrics.confusion(truth, np.eye(5, dtype=bool)[predicted]), expected)


def test_calibration_error_counts_only_known_probabilities_above_a_fifth():
    scores = np.array([[0.1, 0.2, 0.25, 0.25, 0.95, 1, 0.9]], dtype=np.float32).T
    truth = np.array([[1, 1, 1, 0, 1, 0, -1]], dtype=np.int8).T
    assert metrics.calibration_error(truth, scores) == (pytest.approx((2 * 0.25 + 2 * 0.475) / 4), 4)
    error, count = metrics.calibration_error(truth[:2], scores[:2])
    assert np.isnan(error) and count == 0


@given(cases())
def test_the_areas_under_the_curves_are_the_metrics(case):
    truth, scores = case
    folds, grid = np.arange(len(truth)) % 2, (np.arange(2000) + 0.5) / 2000
    curves = metrics.mean_curves(truth[:, 0], scores[:, 0], metrics.fold_rows(folds), grid)
    expected = [metrics.defined_mean(cells[:, 0]) for cells in metrics.auc_per_fold(truth, scores, folds)]
    np.testing.assert_allclose(np.mean(curves, axis=1) if curves else [np.nan, np.nan], expected, atol=2e-3)
