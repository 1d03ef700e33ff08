import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.naive_bayes import MultinomialNB

from earmark.corpus.tags import Labels, Tag
from earmark.errors import UserError
from earmark.learning import estimator


def songs(count, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(count, 4)).astype(np.float32)
    truth = (values[:, :2] + 0.4 * rng.normal(size=(count, 2)) > [0, 1]).astype(np.int8)
    values[rng.random(values.shape) < 0.05] = np.nan
    return {"a": values + 10}, Labels([Tag("mood", name) for name in "ab"], truth)


def fit(path, blocks, labels, seed=0, standardise=True, **parameters):
    options = estimator.Options(estimator=f"sklearn.{path}", parameters=parameters, standardise=standardise)
    return estimator.Learner(options, seed).fit(blocks, labels, np.arange(len(labels.truth)))


@pytest.mark.parametrize(
    "path", ["svm.SVC", "svm.LinearSVC", "neighbors.KNeighborsClassifier", "naive_bayes.GaussianNB"]
)
def test_classifiers_with_and_without_probabilities_learn_despite_missing_values(path):
    new, expected = songs(1000, seed=1)
    _, scores, decisions = fit(path, *songs(300)).predict(new)
    assert roc_auc_score(expected.truth, scores) > 0.87
    assert f1_score(expected.truth, decisions, average="macro") > 0.7
    np.testing.assert_allclose(scores.mean(axis=0), expected.truth.mean(axis=0), atol=0.05)


def test_a_forest_is_seeded_takes_its_parameters_as_text_and_sees_the_missing_values():
    (blocks, labels), (new, _) = songs(100), songs(50, seed=1)
    given = {"n_estimators": "5", "bootstrap": "False", "max_depth": "null", "criterion": "entropy"}
    ours = fit("ensemble.RandomForestClassifier", blocks, labels, seed=3, standardise=False, **given).predict(new)
    theirs = RandomForestClassifier(5, bootstrap=False, criterion="entropy", random_state=3)
    theirs.fit(blocks["a"], labels.truth[:, 1])
    np.testing.assert_allclose(ours.scores[:, 1], theirs.predict_proba(new["a"])[:, 1], atol=1e-6)


def test_without_standardising_a_missing_value_takes_the_mean():
    blocks, labels = songs(100)
    ours = fit("naive_bayes.MultinomialNB", blocks, labels, standardise=False).predict(blocks).scores[:, 0]
    filled = np.where(np.isnan(blocks["a"]), np.nanmean(blocks["a"], axis=0), blocks["a"])
    np.testing.assert_allclose(ours, MultinomialNB().fit(filled, labels.truth[:, 0]).predict_proba(filled)[:, 1], 1e-4)


def test_thresholds_come_from_held_out_scores():
    """These trees give every positive training song a score of 1, which hardly any new song reaches."""
    new, expected = songs(1000, seed=1)
    decisions = fit("ensemble.ExtraTreesClassifier", *songs(200), n_estimators=20).predict(new).decisions
    assert f1_score(expected.truth, decisions, average="macro") > 0.7


@pytest.mark.parametrize(
    ("path", "parameters", "message"),
    [
        ("svm.Nothing", {}, "cannot import"),
        ("metrics.f1_score", {}, "not a scikit-learn estimator"),
        ("linear_model.Ridge", {}, "not a classifier"),
        ("svm.SVC", {"kernal": "rbf"}, "kernel"),
        ("svm.SVC", {"C": -1}, "could not learn 'a'.*'C'"),
        ("neighbors.KNeighborsClassifier", {"n_neighbors": 500}, "could not score.*n_neighbors"),
    ],
)
def test_a_wrong_classifier_gets_a_clear_error(path, parameters, message):
    with pytest.raises(UserError, match=message):
        fit(path, *songs(30), **parameters)
