import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from evaluation.experiments import experiment_of, fixed_system, noisy_system, random_labels
from scipy import stats
from sklearn import metrics as reference

from earmark.evaluation.assessment import assess
from earmark.evaluation.bootstrap import Bootstrap
from earmark.evaluation.metrics import auc_per_fold

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/false_alarms.py"))
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def split_of(labels, systems, **more):
    return experiment_of(labels, systems, folds=1, training=labels, **more)


def test_a_replicate_is_scikit_learns_weighted_metric_with_ties_and_unknown_labels():
    truth = random_labels(90, {"genre": 2}).truth
    truth[::7, 0] = -1
    scores = np.random.default_rng(1).integers(6, size=truth.shape).astype(np.float32) + truth
    groups, folds = np.arange(90) // 3, np.zeros(90, dtype=np.intp)
    bootstrap = Bootstrap(truth, groups, cross_validated=False)
    draws = *bootstrap.ranking(scores, folds, auc_per_fold(truth, scores, folds)), bootstrap.f_measure(scores > 3)[0]
    metrics = reference.roc_auc_score, reference.average_precision_score, reference.f1_score
    known = truth[:, 0] >= 0
    for own, metric, outputs in zip(draws, metrics, (scores, scores, scores > 3), strict=True):
        for replicate in range(3):
            weights = bootstrap._weights[groups[known], replicate]
            expected = metric(truth[known, 0], outputs[known, 0], sample_weight=weights)
            assert own.replicates[replicate, 0] == pytest.approx(expected, abs=1e-5)


def test_the_interval_on_a_split_is_delongs_and_copies_within_a_group_do_not_narrow_it():
    labels = random_labels(1000, {"genre": 1})
    scores, positive = noisy_system("", labels, 1).load().scores, labels.truth[:, 0] == 1
    wins = scores[positive] > scores[~positive].T
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    for copies in (1, 3):
        rows = np.repeat(np.arange(1000), copies)
        system = fixed_system("one", scores[rows], labels)
        aroc = assess(split_of(labels.rows(rows), [system], groups=rows)).performances[0].aroc()
        assert aroc.high - aroc.low == pytest.approx(2 * 1.96 * error, rel=0.08)


def test_pairing_finds_a_small_steady_gain_within_overlapping_intervals():
    labels = random_labels(1000, {"genre": 4})
    assessment = assess(split_of(labels, [noisy_system("better", labels, 1.1), noisy_system("worse", labels, 1)]))
    better, worse = (each.aroc() for each in assessment.performances)
    assert better.low < worse.high
    assert next(each for each in assessment.comparisons if each.against).significant


def test_seeds_that_disagree_widen_the_interval():
    labels = random_labels(1000, {"genre": 4})
    steady = replace(noisy_system("steady", labels, 1), reruns=[noisy_system("", labels, 1).load])
    erratic = replace(noisy_system("erratic", labels, 0.5), reruns=[noisy_system("", labels, 1.5).load])
    performances = assess(split_of(labels, [steady, erratic], reruns=[np.zeros(1000, dtype=int)])).performances
    narrow, wide = (each.aroc().high - each.aroc().low for each in performances)
    assert wide > 3 * narrow


@pytest.mark.parametrize("folds", [1, 2, 3, 5, 10])
@pytest.mark.parametrize(("songs", "beats"), [(40, True), (4, False)])
def test_a_perfect_score_beats_chance_unless_luck_would_often_give_it(folds, songs, beats):
    labels = random_labels(songs, {"genre": 2}, classes=["genre"])
    labels.truth[:] = np.eye(2)[np.arange(songs) % 2]
    experiment = experiment_of(labels, [fixed_system("one", labels.truth, labels)], folds=np.arange(songs) // 2 % folds)
    assessment = assess(replace(experiment, training=labels if folds == 1 else None))
    assert [assessment.beats_chance("one", metric) for metric in ("aroc", "map", "accuracy")] == [beats] * 3


def test_one_group_gives_no_interval_and_no_test():
    labels = random_labels(50, {"genre": 2})
    assessment = assess(split_of(labels, [noisy_system("one", labels, 3)], groups=np.zeros(50, dtype=int)))
    assert np.isnan([assessment.performances[0].aroc().low, *(each.p_holm for each in assessment.comparisons)]).all()


@pytest.mark.parametrize("runs", [60, pytest.param(600, marks=pytest.mark.slow)])
@pytest.mark.parametrize("folds", [1, 2, 3, 10], ids=["fixed split", "2 folds", "3 folds", "10 folds"])
def test_random_labels_give_at_most_six_percent_false_alarms(folds, runs):
    rates = SIMULATION["false_alarms"](runs, folds, songs=120, tags=3, classes=True)
    assert len(rates) == 8
    assert np.mean(list(rates.values())) <= 0.06
    assert max(rates.values()) <= stats.binom.ppf(0.99, runs, 0.06) / runs
