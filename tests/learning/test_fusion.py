import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as TheirRidge
from sklearn.metrics import f1_score, roc_auc_score

from earmark.corpus.tags import UNKNOWN, Labels, Tag
from earmark.learning import fusion
from earmark.learning.base import priors
from earmark.learning.fusion import experts
from earmark.learning.fusion.ridge import Ridge
from earmark.learning.fusion.tasks import make_tasks

TRAIN, TEST = slice(300), slice(300, None)
MOODS, GENRES = slice(8), slice(8, None)


def corpus(songs, seed=0):
    """Eight tags and three classes that follow four hidden traits, seen through blocks of varied quality."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(songs, 4))
    moods = traits @ rng.normal(size=(4, 8)) + rng.normal(size=(songs, 8)) > np.linspace(0, 3, 8)
    genres = np.eye(3)[(traits[:, :3] + 0.5 * rng.normal(size=(songs, 3))).argmax(axis=1)]
    tags = [Tag("mood", str(index)) for index in range(8)] + [Tag("genre", name) for name in "abc"]
    blocks = {
        "good": traits @ rng.normal(size=(4, 12)) + 0.5 * rng.normal(size=(songs, 12)),
        "fair": traits @ rng.normal(size=(4, 12)) + 3 * rng.normal(size=(songs, 12)),
        "junk/ü": 1e6 * rng.normal(size=(songs, 200)),
    }
    labels = Labels(tags, np.hstack([moods, genres]).astype(np.int8), ("genre",))
    return {name: block.astype(np.float32) for name, block in blocks.items()}, labels


def part(blocks, rows, names=None):
    return {name: blocks[name][rows] for name in names or blocks}


def fit(blocks, labels, groups=None, **options):
    groups = np.arange(len(labels.truth)) if groups is None else groups
    return fusion.Learner(fusion.Options(**options), 0).fit(blocks, labels, groups)


def calibration_error(scores, truth):
    likely = scores > 0.2
    return abs(np.bincount((scores[likely] * 10).astype(int), scores[likely] - truth[likely])).sum() / likely.sum()


@pytest.fixture(scope="module")
def trained():
    blocks, labels = corpus(2300)
    return fit(part(blocks, TRAIN), labels.rows(TRAIN)), blocks, labels


def test_held_out_predictions_equal_refits_without_the_group():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(40, 5)), rng.normal(size=(40, 3))
    groups = rng.permutation(np.repeat(np.arange(12), [1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 8, 12]))
    rows = np.flatnonzero(groups != 5)
    ours = Ridge(points, targets, np.eye(5)).held_out(rows, groups, np.array([0.1, 10]))
    for penalty, predictions in zip((0.1, 10), ours, strict=True):
        for row, prediction in zip(rows, predictions, strict=True):
            others = groups != groups[row]
            theirs = TheirRidge(penalty).fit(points[others], targets[others]).predict(points[[row]])[0]
            np.testing.assert_allclose(prediction, theirs - targets[others].mean(axis=0), atol=1e-5)


def test_an_expert_is_exact_kernel_ridge_regression(monkeypatch):
    monkeypatch.setattr(experts, "PENALTIES", np.array([1.0]))
    rng = np.random.default_rng(0)
    block, targets = rng.normal(size=(70, 5)).astype(np.float32), rng.normal(size=(50, 2)).astype(np.float32)
    labels = Labels([Tag("mood", name) for name in "ab"], (targets > 0).astype(np.int8))
    tasks = make_tasks(labels, np.arange(50), np.zeros(50, bool), sample_songs=50, seed=0)
    expert, _ = experts.fit_expert(block[:50], targets, np.ones((50, 2), bool), tasks, np.ones(50), 50, 0)
    points = experts.scaled(block, expert.centre, expert.gain)
    kernel = np.exp(-np.linalg.norm(points[:, None] - points[:50], axis=2).astype(float)) + 1e5  # a free intercept
    theirs = KernelRidge(1, kernel="precomputed").fit(kernel[:50], targets).predict(kernel[50:])
    np.testing.assert_allclose(expert.predict(block[50:])[0], theirs - targets.mean(axis=0), atol=1e-3)


def test_blocks_are_weighted_by_their_held_out_correlation(trained):
    learner, blocks, labels = trained
    assert learner.used == ("fair", "good")
    prediction = learner.predict(part(blocks, TEST))
    # The peer is told which block is good, and has the form that the labels were made with.
    peers = [LogisticRegression(C=0.1).fit(blocks["good"][TRAIN], truth) for truth in labels.truth[TRAIN].T]
    theirs = np.column_stack([peer.predict_proba(blocks["good"][TEST])[:, 1] for peer in peers])
    truth = labels.truth[TEST]
    assert roc_auc_score(truth, prediction.scores) > roc_auc_score(truth, theirs) - 0.02
    assert f1_score(truth, prediction.decisions, average="macro") > f1_score(truth, theirs > 0.5, average="macro")
    np.testing.assert_allclose(prediction.scores[:, GENRES].sum(axis=1), 1, atol=1e-6)
    assert (prediction.decisions[:, GENRES].sum(axis=1) == 1).all()


@pytest.mark.parametrize("names", [("good", "fair"), ("good",), ("fair",)])
def test_a_song_with_less_is_as_well_served_as_by_a_model_made_for_it(trained, names):
    learner, blocks, labels = trained
    scores = learner.predict(part(blocks, TEST, names)).scores
    special = fit(part(blocks, TRAIN, names), labels.rows(TRAIN)).predict(part(blocks, TEST, names)).scores
    assert roc_auc_score(labels.truth[TEST], scores) > roc_auc_score(labels.truth[TEST], special) - 0.01
    assert calibration_error(scores, labels.truth[TEST]) < 0.05


def test_a_song_with_nothing_scores_the_prior(trained):
    learner, _, labels = trained
    prediction = learner.predict({"good": np.full((1, 12), np.nan, np.float32)})
    np.testing.assert_allclose(prediction.scores[0], priors(labels.rows(TRAIN)), rtol=0.01)
    assert not prediction.decisions[0, MOODS][prediction.scores[0, MOODS] < 0.5].any()


def test_sources_that_no_training_song_had_together_are_combined():
    blocks, labels = corpus(900)
    training = {name: blocks[name][TRAIN].copy() for name in ("good", "fair")}
    training["good"][::2], training["fair"][1::2] = np.nan, np.nan
    training["good"][1::4, 3] = np.nan
    scores = fit(training, labels.rows(TRAIN)).predict(part(blocks, TEST)).scores
    assert roc_auc_score(labels.truth[TEST], scores) > 0.85


def test_a_block_that_only_knows_the_artist_gets_no_weight():
    blocks, labels = corpus(100)
    songs = np.repeat(np.arange(100), 3)
    assert "junk/ü" in fit(part(blocks, songs), labels.rows(songs)).used
    assert "junk/ü" not in fit(part(blocks, songs), labels.rows(songs), songs).used


def test_held_out_results_foretell_those_of_new_songs():
    blocks, labels = corpus(2500)
    twice = np.repeat(np.arange(500), 2)  # a copy in the same group must not flatter them
    truth = labels.truth[twice]
    truth[:100, MOODS] = UNKNOWN
    truth[:40] = UNKNOWN
    learner = fit(part(blocks, twice), Labels(labels.tags, truth, labels.classes), twice)
    rows, scores, decisions, by_group = learner.held_out
    np.testing.assert_array_equal(rows, np.arange(40, 1000))
    np.testing.assert_array_equal(np.isnan(scores), truth[rows] == UNKNOWN)
    assert by_group.all()
    assert not decisions[np.isnan(scores)].any()
    new, expected = learner.predict(part(blocks, slice(500, None))), labels.truth[500:]
    assert truth[rows][decisions].mean() == pytest.approx(expected[new.decisions].mean(), abs=0.03)
    assert truth[rows][scores > 0.8].mean() == pytest.approx(expected[new.scores > 0.8].mean(), abs=0.03)


def test_held_out_results_say_when_they_are_not_by_group():
    blocks, labels = corpus(60)
    assert not fit(blocks, labels, np.arange(60) % 2).held_out.by_group.any()


def test_scattered_answers_add_no_eigendecomposition(monkeypatch):
    """Each of the tags is a category of its own, and known for other songs."""
    blocks, labels = corpus(900)
    truth = labels.truth[TRAIN].copy()
    truth[np.random.default_rng(0).random(truth.shape) < np.linspace(0.02, 0.5, 11)] = UNKNOWN
    made = []
    monkeypatch.setattr(experts, "Ridge", lambda *arguments: made.append(1) or Ridge(*arguments))
    learner = fit(part(blocks, TRAIN, ["good"]), Labels([Tag(str(tag), "yes") for tag in range(11)], truth))
    assert len(made) <= 3
    assert roc_auc_score(labels.truth[TEST], learner.predict(part(blocks, TEST)).scores) > 0.87


def test_songs_with_unknown_labels_are_not_negatives():
    blocks, labels = corpus(900)
    truth = labels.truth[TRAIN].copy()
    truth[:200, MOODS], truth[200:, GENRES] = UNKNOWN, UNKNOWN
    scores = fit(part(blocks, TRAIN), Labels(labels.tags, truth, labels.classes)).predict(part(blocks, TEST)).scores
    assert scores[:, MOODS].mean() == pytest.approx(labels.truth[TEST, MOODS].mean(), abs=0.04)
    assert roc_auc_score(labels.truth[TEST], scores) > 0.85


def test_twelve_songs_in_clear_classes_are_learnt():
    classes = np.arange(24) % 3
    block = (np.eye(3)[classes] + 0.1 * np.random.default_rng(0).normal(size=(24, 3))).astype(np.float32)
    labels = Labels([Tag("genre", name) for name in "abc"], np.eye(3, dtype=np.int8)[classes])
    prediction = fit({"a": block[:12]}, labels.rows(slice(12))).predict({"a": block[12:]})
    np.testing.assert_array_equal(prediction.decisions, labels.truth[12:])


@given(st.integers(0, 10**6), st.integers(1, 14), st.sampled_from([1, 2, 6, 100]), st.sampled_from([0, 0.5, 1]))
def test_tiny_and_ragged_corpora_give_probabilities(seed, songs, artists, gaps):
    rng = np.random.default_rng(seed)
    blocks, labels = corpus(songs, seed)
    blocks["good"][rng.random(songs) < gaps] = np.nan
    blocks["fair"][rng.random((songs, 12)) < gaps] = rng.choice([np.nan, np.inf, 3e38])
    blocks["junk/ü"][:] = 7
    labels.truth[:, 0], labels.truth[:, 1] = 0, 1
    labels.truth[rng.random(songs) < gaps, GENRES] = UNKNOWN
    labels.truth[rng.random(labels.truth.shape) < gaps / 2] = UNKNOWN
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        learner = fit(blocks, labels, rng.integers(artists, size=songs))
        _, scores, decisions = fusion.Learner(fusion.Options(), 0).restore(learner.arrays()).predict(blocks)
    assert ((scores >= 0) & (scores <= 1)).all()
    np.testing.assert_allclose(scores[:, :2], np.tile(priors(labels)[:2], (songs, 1)), rtol=1e-5)
    np.testing.assert_allclose(scores[:, GENRES].sum(axis=1), 1, atol=1e-6)
    assert not decisions[:, 0].any()


def test_a_restored_learner_gives_each_song_the_same_numbers_alone(trained, tmp_path):
    learner, blocks, _ = trained
    songs = {name: block[300:320].copy() for name, block in blocks.items()}
    songs["good"][::3] = np.nan
    np.savez(tmp_path / "state.npz", **learner.arrays())
    restored = fusion.Learner(fusion.Options(), 1).restore(np.load(tmp_path / "state.npz", allow_pickle=False))
    together = learner.predict(songs)
    alone = [restored.predict(part(songs, [row], restored.used)) for row in range(20)]
    np.testing.assert_allclose(np.vstack([each.scores for each in alone]), together.scores, atol=1e-6)
    np.testing.assert_array_equal(np.vstack([each.decisions for each in alone]), together.decisions)


@pytest.mark.slow
def test_prediction_imports_no_other_learner():
    code = "import sys, earmark.learning.fusion; sys.exit(bool({'sklearn', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_model_stops_growing_at_the_landmarks():
    blocks, labels = corpus(1500)
    sizes = []
    for songs in (400, 1000):
        learner = fit(
            part(blocks, slice(songs), ["good"]),
            labels.rows(slice(songs)),
            landmarks=50,
            validation_songs=200,
            voters=100,
        )
        sizes.append(sum(array.nbytes for array in learner.arrays().values()))
        assert roc_auc_score(labels.truth[1000:], learner.predict(part(blocks, slice(1000, None))).scores) > 0.86
    assert sizes[0] == sizes[1]


@pytest.mark.slow
def test_landmarks_cost_at_most_half_a_point_of_aroc():
    blocks, labels = corpus(6000)
    rng = np.random.default_rng(1)
    wide = np.tanh(blocks["good"] @ rng.normal(size=(12, 250)) / 4) + 2 * rng.normal(size=(6000, 250))
    blocks = {"wide": wide.astype(np.float32), "fair": blocks["fair"]}
    train, test = slice(3000), slice(3000, None)
    exact, low_rank = (
        roc_auc_score(
            labels.truth[test], fit(part(blocks, train), labels.rows(train), **size).predict(part(blocks, test)).scores
        )
        for size in ({"landmarks": 3000}, {})
    )
    print(f"AROC: exact {100 * exact:.2f}, on landmarks {100 * low_rank:.2f}")
    assert low_rank > exact - 0.005
