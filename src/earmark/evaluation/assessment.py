"""Every metric and test of an experiment, from one pass over its systems."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.evaluation import metrics
from earmark.evaluation.bootstrap import Bootstrap, Columns
from earmark.evaluation.experiment import Experiment
from earmark.evaluation.metrics import Ranking, defined_mean
from earmark.evaluation.performance import ALL_TAGS, DECISION_METRICS, METRICS, Performance, measure
from earmark.evaluation.significance import (
    ALPHA,
    ROUNDING,
    PairedTest,
    fold_values,
    holm,
    paired_test,
    perfect_ranking_p,
)
from earmark.labels.predictions import Predictions

__all__ = ["ALL_TAGS", "METRICS", "Assessment", "Columns", "Comparison", "Performance", "Subject", "assess"]

MODEL_SYSTEM = "best"  # the recipe of the saved model


class Comparison(NamedTuple):
    """One system against another or against chance, by one metric."""

    metric: str
    system: str
    against: str | None  # None is chance
    test: PairedTest
    p_holm: float

    @property
    def significant(self) -> bool:
        """Below chance is no finding: tied scores alone put a system's MAP under that of a random ranking."""
        return bool(self.p_holm < ALPHA and (self.against is not None or self.test.difference > 0))


class Subject(NamedTuple):
    """The system that the report looks into, and its predictions in the first repeat.

    It is the saved model's if that was evaluated, and else the one with the highest AROC.
    """

    performance: Performance
    predictions: Predictions


@dataclass(frozen=True)
class Assessment:
    """With repeats, "folds" are those of the first repeat, then of the next."""

    experiment: Experiment
    performances: list[Performance]
    chance: Ranking  # (folds, tags); NaN where a fold lacks a class, as in every system's ranking
    comparisons: list[Comparison]
    subject: Subject | None  # None if nothing is scorable

    @property
    def scorable(self) -> NDArray[np.bool_]:
        """(folds, tags): whether the fold holds both classes of the tag."""
        return ~np.isnan(self.chance.aroc)

    def chance_map(self, columns: Columns = ALL_TAGS) -> float:
        """Return the MAP of a random ranking over some tags."""
        return float(defined_mean(defined_mean(self.chance.average_precision[:, columns], axis=0)))

    def chance_accuracy(self, category: str | None = None) -> float:
        """Return the accuracy of always naming the commonest class, as `Performance.accuracy` averages it."""
        labels = self.experiment.labels
        names = [name for name in labels.categories if name in labels.classes and category in (name, None)]
        sizes = [(labels.truth[:, labels.categories[name]] == 1).sum(axis=0) for name in names]
        return float(defined_mean(np.array([metrics.ratio(size.max(), size.sum()) for size in sizes])))

    def beats_chance(self, system: str, metric: str) -> bool:
        """Return whether a system is significantly above chance, after Holm's adjustment."""
        return any(each.significant for each in self.comparisons if each[:3] == (metric, system, None))


def assess(experiment: Experiment) -> Assessment:
    """Load each system once, and keep only the scores that the report draws on."""
    performances: list[Performance] = []
    subject, highest = None, -1.0
    groups = np.arange(len(experiment.songs)) if experiment.groups is None else experiment.groups
    bootstrap = Bootstrap(experiment.labels.truth, groups, cross_validated=not experiment.is_fixed_split)
    for system in experiment.systems:
        predictions = system.load()
        performance = measure(experiment, bootstrap, system, predictions)
        performances.append(performance)
        # No AROC is over 1, and an undefined one is never the highest.
        if (claim := performance.aroc().mean + (2 if system.name == MODEL_SYSTEM else 0)) > highest:
            subject, highest = Subject(performance, predictions), claim
    truth = experiment.labels.truth
    chance = Ranking(*np.hstack([metrics.chance_per_fold(truth, folds) for folds in experiment.repeats]))
    comparisons = _compare(performances, _Tester(experiment, groups, chance))
    return Assessment(experiment, performances, chance, comparisons, subject)


class _Tester(NamedTuple):
    experiment: Experiment
    groups: NDArray[np.intp]
    chance: Ranking

    def test(self, metric: str, one: Performance, other: Performance | None) -> PairedTest:
        """Test one system against another, or against chance."""
        if metric in DECISION_METRICS:
            draws = one.draws[metric].minus(other.draws[metric] if other else one.chance_draws[metric]).mean()
            difference = float(defined_mean(draws.by_repeat))
            corrected = one.bootstrap.uncertainty(draws).test(difference)
            return PairedTest(difference, len(self.chance.aroc), np.nan, np.nan, *corrected, "bootstrap")
        baseline = other.by_fold(metric) if other else fold_values(getattr(self.chance, METRICS[metric]))
        test = paired_test(one.by_fold(metric) - baseline, len(self.experiment.repeats))
        if metric in one.draws:
            draws = one.draws[metric].minus(other.draws[metric]) if other else one.draws[metric]
            t, p = one.bootstrap.uncertainty(draws.mean()).test(test.difference)
            return test._replace(t_corrected=t, p_corrected=p, method="bootstrap")
        # A perfect score has no variance for a t-test, and the sign test cannot reach 0.05 in five folds.
        if not other and np.isnan(test.t_corrected) and defined_mean(one.by_fold(metric)) > 1 - ROUNDING:
            p = perfect_ranking_p(self.experiment.labels.truth, self.groups, self.experiment.folds)
            return test._replace(p_corrected=p, method="permutation")
        return test


def _compare(performances: list[Performance], tester: _Tester) -> list[Comparison]:
    """For each metric, the tests against chance are one family for Holm's adjustment, and the pairs another."""
    comparisons = []
    for metric in (*METRICS, *DECISION_METRICS):
        tested = [each for each in performances if metric in METRICS or metric in each.draws]
        families: list[list[tuple[Performance, Performance | None]]] = [
            [(each, None) for each in tested],
            list(combinations(tested, 2)),
        ]
        for family in families:
            tests = [tester.test(metric, one, other) for one, other in family]
            adjusted = holm(np.array([test.p_corrected for test in tests])).tolist()
            for (one, other), test, p_holm in zip(family, tests, adjusted, strict=True):
                comparisons.append(Comparison(metric, one.name, other.name if other else None, test, p_holm))
    return comparisons
