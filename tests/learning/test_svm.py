import csv
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.calibration import _sigmoid_calibration
from sklearn.kernel_approximation import Nystroem as TheirNystroem
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from earmark.audio.decode import decode
from earmark.audio.excerpt import RATE, Excerpt
from earmark.corpus.tags import UNKNOWN, Labels, Tag
from earmark.errors import UserError
from earmark.evaluation.metrics import auc_per_fold
from earmark.features.audio import labrosa_spectral, labrosa_temporal
from earmark.learning import svm
from earmark.learning.base import priors
from earmark.learning.svm import dag, margins
from earmark.learning.svm.nystroem import Nystroem
from earmark.learning.svm.platt import fit_sigmoid

WEIGHTS = {"labrosa_spectral": 2, "labrosa_temporal": 1}


def tag_labels(truth, classes=False):
    tags = [Tag("kind", str(index)) for index in range(truth.shape[1])]
    return Labels(tags, truth.astype(np.int8), ("kind",) if classes else ())


def songs(count, seed=0):
    """Two features on very different scales, and three noisy tags of different frequency."""
    random = np.random.default_rng(seed)
    spectral, temporal = random.normal(size=(count, 6)), random.normal(size=(count, 4))
    truth = spectral[:, :3] + temporal[:, :3] / 2 + random.normal(0, 0.6, (count, 3)) > [0, 0.8, 1.6]
    blocks = {"labrosa_spectral": spectral * 10.0 ** np.arange(6) + 5, "labrosa_temporal": temporal}
    return {name: block.astype(np.float32) for name, block in blocks.items()}, tag_labels(truth)


def rows(blocks, chosen):
    return {name: block[chosen] for name, block in blocks.items()}


def fit(blocks, labels, groups=None, **options):
    groups = np.arange(len(labels.truth)) if groups is None else groups
    return svm.Learner(svm.Options(**options), 0, weights=WEIGHTS).fit(blocks, labels, groups)


def paper_kernel(blocks, training, gamma=1):
    def normalise(songs):
        parts = [(songs[name] - training[name].mean(axis=0)) / training[name].std(axis=0) for name in WEIGHTS]
        units = [part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts]
        return np.hstack([unit * weight for unit, weight in zip(units, WEIGHTS.values(), strict=True)])

    return np.exp(-gamma * cdist(normalise(blocks), normalise(training)))


@pytest.mark.parametrize(("gamma", "cost", "balanced"), [(1, 1, True), (1, 1, False), (0.25, 10, True), (2, 2, True)])
def test_outputs_are_those_of_libsvm_under_the_papers_kernel(gamma, cost, balanced):
    (blocks, labels), (new, _) = songs(200), songs(50, seed=1)
    labels.truth[:30] = UNKNOWN
    learner = fit(blocks, labels, gamma=gamma, C=cost, balanced=balanced)
    scores = learner.predict(new).scores
    outputs = (np.log(scores / (1 - scores)) - learner.intercepts) / learner.slopes
    for ours, truth in zip(outputs.T, labels.truth.T, strict=True):
        oracle = SVC(C=cost, kernel="precomputed", class_weight="balanced" if balanced else None, tol=1e-5)
        oracle.fit(paper_kernel(blocks, blocks, gamma)[30:, 30:], truth[30:])
        np.testing.assert_allclose(ours, oracle.decision_function(paper_kernel(new, blocks, gamma)[:, 30:]), atol=0.02)


@pytest.mark.parametrize(("share", "gap", "scale"), [(0.5, 1, 1), (0.02, 2, 0.1), (0.3, 30, 0.1), (0.9, 1, 5)])
def test_sigmoid_is_scikit_learns(share, gap, scale):
    random = np.random.default_rng(0)
    positive = random.random(400) < share
    outputs = (random.normal(size=400) + gap * positive) * scale - 1
    (slope, intercept), (a, b) = fit_sigmoid(outputs, positive), _sigmoid_calibration(outputs, positive)
    np.testing.assert_allclose(expit(slope * outputs + intercept), expit(-a * outputs - b), atol=0.01)


@pytest.mark.parametrize("direction", [-1, 0])
def test_sigmoid_rises_even_if_held_out_songs_say_otherwise(direction):
    positive = np.arange(200) < 50
    outputs = direction * (positive + np.random.default_rng(0).normal(size=200)) - 0.5
    slope, intercept = fit_sigmoid(outputs, positive)
    assert slope > 0
    assert expit(slope * outputs + intercept).mean() == pytest.approx(0.25, abs=0.01)


def test_scores_are_calibrated_and_decisions_useful_on_new_songs():
    (blocks, labels), (new, expected) = songs(400), songs(2000, seed=1)
    _, scores, decisions = fit(blocks, labels).predict(new)
    assert roc_auc_score(expected.truth, scores) > 0.88
    for low in 0, 0.25, 0.5, 0.75:
        chosen = (scores >= low) & (scores < low + 0.25)
        assert expected.truth[chosen].mean() == pytest.approx(scores[chosen].mean(), abs=0.08)
    assert 2 * (decisions * expected.truth).sum() / (decisions.sum() + expected.truth.sum()) > 0.7


def test_copies_in_one_group_do_not_validate_each_other():
    blocks, _ = songs(100)
    twice = np.tile(np.arange(100), 2)
    labels = tag_labels(np.random.default_rng(0).random((100, 4))[twice] < 0.5)
    assert fit(rows(blocks, twice), labels, twice).slopes.max() < 1.5 < fit(rows(blocks, twice), labels).slopes.min()


@pytest.mark.parametrize("count", [2, 7])
def test_dag_eliminates_classes_as_libsvms_pairs_would(monkeypatch, count):
    monkeypatch.setattr(dag, "TILE_CLASSES", 3)
    monkeypatch.setattr(dag, "BATCH_SONGS", 64)
    (blocks, _), (new, _) = songs(150), songs(300, seed=1)
    classes = np.random.default_rng(0).integers(count, size=150)
    _, scores, decisions = fit(blocks, tag_labels(classes[:, None] == np.arange(count), classes=True)).predict(new)
    gram, similarities, outputs = paper_kernel(blocks, blocks), paper_kernel(new, blocks), {}
    for pair in combinations(range(count), 2):
        own = np.isin(classes, pair)
        oracle = SVC(C=10, kernel="precomputed", class_weight="balanced").fit(gram[own][:, own], classes[own])
        outputs[pair] = oracle.decision_function(similarities[:, own])
    checked = 0
    for song in range(300):
        left, closest = list(range(count)), np.inf
        while len(left) > 1:
            output = outputs[left[0], left[-1]][song]
            left.pop(0 if output > 0 else -1)
            closest = min(closest, abs(output))
        if closest > 0.005:
            checked += 1
            assert (
                np.flatnonzero(decisions[song]).tolist() == np.flatnonzero(scores[song] == scores[song].max()) == left
            )
    assert checked > 240
    np.testing.assert_allclose(scores.sum(axis=1), 1, rtol=1e-5)


def test_class_without_training_songs_never_wins():
    blocks, labels = songs(60)
    truth = np.column_stack([np.zeros(60), labels.truth[:, 0], 1 - labels.truth[:, 0]])
    decisions = fit(blocks, tag_labels(truth, classes=True)).predict(songs(40, seed=1)[0]).decisions
    assert decisions.any(axis=0).tolist() == [False, True, True]


def test_too_many_classes_are_refused():
    with pytest.raises(UserError, match="301 classes"):
        fit(songs(301)[0], tag_labels(np.eye(301), classes=True))


def test_songs_without_audio_and_tags_without_both_sides_score_the_prior():
    blocks, labels = songs(80)
    labels = tag_labels(np.column_stack([labels.truth, np.zeros(80), np.ones(80), np.full(80, UNKNOWN)]))
    blocks["labrosa_spectral"][:5] = blocks["labrosa_temporal"][:10] = np.nan
    scores = fit(blocks, labels).predict(blocks).scores
    np.testing.assert_allclose(scores[:5], np.tile(priors(labels), (5, 1)))
    np.testing.assert_allclose(scores[:, 3:], np.tile(priors(labels)[3:], (80, 1)), rtol=1e-5)
    assert scores[5:10, 0].std() > 0.1


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("trouble", ["no audio", "no labels", "one song", "one group", "constant", "a feature absent"])
def test_degenerate_training_sets_give_valid_scores(trouble, classes):
    blocks, labels = songs(1 if trouble == "one song" else 30)
    labels = tag_labels(np.column_stack([labels.truth[:, 0], 1 - labels.truth[:, 0]]), classes)
    if trouble in ("no audio", "constant"):
        blocks = {name: np.full_like(block, np.nan if trouble == "no audio" else 0.1) for name, block in blocks.items()}
    if trouble == "a feature absent":
        blocks["labrosa_temporal"][:] = np.nan
    if trouble == "no labels":
        labels.truth[:] = UNKNOWN
    learner = fit(blocks, labels, np.zeros(30, dtype=int) if trouble == "one group" else None, search_gamma=True)
    new = songs(20, seed=1)[0]
    _, scores, decisions = learner.predict(new)
    assert ((scores > 0) & (scores < 1)).all()
    assert not classes or (decisions.sum(axis=1) == 1).all()
    assert learner.predict(rows(new, slice(0))).scores.shape == (0, 2)


def test_a_songs_score_does_not_depend_on_the_others():
    learner, (new, _) = fit(*songs(80)), songs(20, seed=1)
    np.testing.assert_allclose(learner.predict(rows(new, [3])).scores[0], learner.predict(new).scores[3], atol=1e-6)


def test_gamma_search_widens_a_kernel_that_is_too_narrow():
    (blocks, labels), (new, expected) = songs(150), songs(500, seed=1)
    searched, fixed = (fit(blocks, labels, gamma=6, search_gamma=search) for search in (True, False))
    assert (searched.gamma, fixed.gamma) == (1.5, 6)
    better, worse = (roc_auc_score(expected.truth, learner.predict(new).scores) for learner in (searched, fixed))
    assert better > worse + 0.01


def test_low_rank_coordinates_are_scikit_learns():
    points = songs(60)[0]["labrosa_temporal"]
    oracle = TheirNystroem(gamma=0.5, n_components=20, random_state=0).fit(points)
    space = Nystroem(lambda a, b: np.exp(-0.5 * cdist(a, b, "sqeuclidean")), oracle.components_)
    ours, theirs = space.coordinates(points), oracle.transform(points)
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-3)


@pytest.mark.parametrize("gamma", [0.25, 1, 4])
def test_low_rank_form_is_exact_at_landmarks_and_never_exceeds_the_kernel(gamma):
    blocks, labels = songs(120)
    blocks = rows(blocks, np.arange(120) % 100)
    blocks["labrosa_temporal"][:10] = np.nan
    learner = fit(blocks, labels, gamma=gamma, landmarks=60)
    points = learner._normalise(blocks, np.ones(120, dtype=bool))
    coordinates, at_landmarks = map(learner.space.coordinates, (points, learner.space.landmarks))
    expected = np.exp(-gamma * cdist(points, learner.space.landmarks))
    np.testing.assert_allclose(coordinates @ at_landmarks.T, expected, atol=1e-4)
    assert np.linalg.eigvalsh(np.exp(-gamma * cdist(points, points)) - coordinates @ coordinates.T).min() > -1e-4


def test_low_rank_svm_is_libsvms_with_the_diagonal_restored():
    blocks, labels = songs(150)
    coordinates = blocks["labrosa_temporal"] / 5
    gram = coordinates @ coordinates.T
    oracle = SVC(kernel="precomputed", tol=1e-5).fit(gram + np.diag(1 - gram.diagonal()), labels.truth[:, 0])
    weights, biases = margins.train(coordinates, 2 * labels.truth[:, :1] - 1, cost=1, balanced=False, seed=0)
    np.testing.assert_allclose((coordinates @ weights + biases)[:, 0], oracle.decision_function(gram), atol=0.02)


def test_past_the_stated_size_only_landmarks_are_kept():
    (blocks, labels), (new, expected) = songs(300), songs(300, seed=1)
    learners = [fit(blocks, labels, landmarks=count) for count in (2000, 150)]
    assert [len(learner.space.landmarks) for learner in learners] == [300, 150]
    exact, low_rank = (roc_auc_score(expected.truth, learner.predict(new).scores) for learner in learners)
    assert low_rank > exact - 0.02 > 0.8


def describe(excerpts):
    spectral = [labrosa_spectral.extract(excerpt, labrosa_spectral.Options()) for excerpt in excerpts]
    return {"labrosa_spectral": spectral, "labrosa_temporal": [labrosa_temporal.extract(one) for one in excerpts]}


@pytest.mark.slow
def test_low_rank_form_costs_at_most_half_a_point_of_aroc(shared):
    """On five overlapping clips of each of 500 songs, with the share of landmarks that 5,000 songs have."""
    folder = shared / "data" / "tags"
    table = list(csv.DictReader((folder / "songs.csv").read_text(encoding="utf-8").splitlines()))
    described = []
    for song in table:
        sixths = np.array_split(decode(folder / song["path"]).channels(RATE), 6, axis=1)
        described.append(describe([Excerpt(np.hstack(sixths[first : first + 2]), RATE) for first in range(5)]))
    blocks = {name: np.vstack([song[name] for song in described]) for name in WEIGHTS}
    given = [
        {(column, tag) for column in ("genre", "mood") for tag in song[column].split("; ") if tag} for song in table
    ]
    tags = sorted(set.union(*given))
    labels = tag_labels(np.repeat([[tag in own for tag in tags] for own in given], 5, axis=0))
    folds = np.repeat([int(song["fold"]) for song in table], 5)
    groups = np.repeat(np.unique([song["artist"] for song in table], return_inverse=True)[1], 5)

    def aroc(landmarks):
        scores = np.empty(labels.truth.shape, dtype=np.float32)
        for fold in range(10):
            train = folds != fold
            learner = fit(rows(blocks, train), labels.rows(train), groups[train], landmarks=landmarks)
            assert len(learner.space.landmarks) == min(landmarks, train.sum())
            scores[~train] = learner.predict(rows(blocks, ~train)).scores
        return 100 * np.nanmean(auc_per_fold(labels.truth, scores, folds).aroc, axis=0).mean()

    exact, low_rank = aroc(len(folds)), aroc(1000)
    print(f"AROC: exact {exact:.2f}, low rank {low_rank:.2f}")
    assert exact > 70
    assert low_rank > exact - 0.5
