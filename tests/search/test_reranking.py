"""What answers do to a ranking, on vectors in which the truth is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from earmark.search import reranking


@pytest.fixture
def index():
    vectors = np.random.default_rng(0).standard_normal((2000, 32), dtype=np.float32)
    return SimpleNamespace(vectors=vectors - vectors.mean(axis=0))


@pytest.mark.parametrize("start", ["examples", "model"])
def test_answering_the_top_suggestion_improves_the_ranking_of_other_songs(index, start):
    truth = index.vectors[:, 0] > 1.3
    examples, answers, arocs = np.flatnonzero(truth)[:3].tolist(), {}, []
    model = expit(index.vectors[:, :3].sum(axis=1) - 3)
    for _ in range(21):
        if start == "model":
            scores = reranking.from_model(index, model, answers).copy()
        else:
            scores = reranking.from_examples(index, None, examples, answers)
        arocs.append(roc_auc_score(truth[1000:], scores[1000:]))
        scores[[*examples, *answers]] = -1
        row = int(scores[:1000].argmax())
        answers[row] = bool(truth[row])
    assert arocs[-1] > arocs[0] + 0.03


def test_the_correction_is_the_optimum_even_against_a_confident_model(index):
    model = expit(6 * index.vectors[:, 0].astype(float)).clip(1e-6, 1 - 1e-6)
    rows = np.argsort(-model)[:60]
    design = np.column_stack(
        [index.vectors * np.sqrt(reranking.VARIANCE / (index.vectors**2).sum(1).mean()), model * 0 + 1]
    )
    best = minimize(lambda w: np.logaddexp(0, logit(model[rows]) + design[rows] @ w).sum() + w @ w / 2, np.zeros(33)).x
    moved = reranking.from_model(index, model, dict.fromkeys(rows.tolist(), False))
    np.testing.assert_allclose(moved, expit(logit(model) + design @ best), atol=0.01)


def test_a_song_that_was_not_heard_is_neither_ranked_nor_a_guide(index):
    index.vectors[0] = np.nan
    assert np.isnan(reranking.from_examples(index, None, [0], {})).all()
    assert np.flatnonzero(np.isnan(reranking.from_examples(index, None, [0, 1], {0: False, 2: True}))).tolist() == [0]
