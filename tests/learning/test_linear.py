import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from earmark.corpus.tags import UNKNOWN, Labels, Tag
from earmark.learning import linear


def problem(songs, dimensions):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(songs, 4))
    values = (latent @ rng.normal(size=(4, dimensions)) + 2 * rng.normal(size=(songs, dimensions))) * 50 + 7
    truth = latent[:, :3] + 0.5 * rng.normal(size=(songs, 3)) > [0, 0.6, 1.2]
    return values.astype(np.float32), Labels([Tag("mood", name) for name in "abc"], truth.astype(np.int8))


def fit(values, labels, groups=None, validation=None, **options):
    groups = np.arange(len(values)) if groups is None else groups
    return linear.Learner(linear.Options(**options), 0).fit({"a": values}, labels, groups, validation=validation)


@pytest.mark.parametrize(("dimensions", "cost"), [(10, 0.001), (10, 1), (300, 0.01), (300, 1)])
def test_probabilities_are_scikit_learns(dimensions, cost):
    values, labels = problem(250, dimensions)
    values[::7, 2], labels.truth[:40, 1] = np.nan, UNKNOWN
    ours = fit(values[:200], labels.rows(slice(200)), C=cost).predict({"a": values[200:]}).scores
    points = np.nan_to_num(StandardScaler().fit(values[:200]).transform(values))
    for scores, truth in zip(ours.T, labels.truth[:200].T, strict=True):
        theirs = LogisticRegression(C=cost, tol=1e-8, max_iter=1000).fit(points[:200][truth >= 0], truth[truth >= 0])
        np.testing.assert_allclose(scores, theirs.predict_proba(points[200:])[:, 1], atol=0.025)


def test_the_penalty_is_that_of_scikit_learns_least_validation_loss():
    values, labels = problem(600, 100)
    points, costs = StandardScaler().fit(values[:300]).transform(values), linear.Options().C
    losses = [
        sum(
            log_loss(tag[300:], LogisticRegression(C=cost).fit(points[:300], tag[:300]).predict_proba(points[300:]))
            for tag in labels.truth.T
        )
        for cost in costs
    ]
    assert set(fit(values, labels, validation=np.arange(600) >= 300).C) == {costs[np.argmin(losses)]}


def test_copies_in_one_group_do_not_weaken_the_penalty():
    rng, copies = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    values, labels = rng.normal(size=(60, 100)).astype(np.float32)[copies], problem(60, 1)[1].rows(copies)
    assert fit(values, labels, copies).C[0] < 0.01 < fit(values, labels).C[0]
