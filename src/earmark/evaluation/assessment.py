"""Every metric and test of an experiment, from one pass over its systems."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.evaluation import metrics
from earmark.evaluation.experiment import Experiment, SystemResult
from earmark.evaluation.metrics import Decisions, Ranking, defined_mean
from earmark.evaluation.significance import ALPHA, Estimate, PairedTest, estimate, fold_values, holm, paired_test

Columns = NDArray[np.intp] | list[int] | slice
ALL_TAGS = slice(None)
METRICS = {"aroc": "aroc", "map": "average_precision"}


@dataclass(frozen=True)
class Performance:
    """One system's metrics, as fractions."""

    system: SystemResult
    ranking: Ranking  # (folds, tags)
    decisions: Decisions  # (tags,)
    song_aroc: float
    song_map: float
    calibration_error: float
    confident_scores: int  # how many probabilities the calibration error rests on
    confusions: dict[str, NDArray[np.intp]]  # by class category

    @property
    def name(self) -> str:
        return self.system.name

    def aroc(self, columns: Columns = ALL_TAGS) -> Estimate:
        return estimate(fold_values(self.ranking.aroc[:, columns]))

    def map(self, columns: Columns = ALL_TAGS) -> Estimate:
        return estimate(fold_values(self.ranking.average_precision[:, columns]))

    def accuracy(self, category: str | None = None) -> float:
        """Return the n-way accuracy in one class category or the mean of all; NaN where there is none."""
        matrices = [counts for name, counts in self.confusions.items() if category in (name, None)]
        return float(defined_mean(np.array([metrics.ratio(counts.trace(), counts.sum()) for counts in matrices])))


class Comparison(NamedTuple):
    metric: str
    system: str
    against: str | None  # None is chance
    test: PairedTest
    p_holm: float

    @property
    def significant(self) -> bool:
        """Below chance is no finding: tied scores alone put a system's MAP under that of a random ranking."""
        return bool(self.p_holm < ALPHA and (self.against is not None or self.test.difference > 0))


class Leader(NamedTuple):
    """The system with the highest AROC, and its (songs, tags) output."""

    performance: Performance
    scores: Floats
    decisions: NDArray[np.bool_]


@dataclass(frozen=True)
class Assessment:
    experiment: Experiment
    performances: list[Performance]
    chance: Ranking  # (folds, tags); NaN where a fold lacks a class, as in every system's ranking
    comparisons: list[Comparison]
    leader: Leader | None  # None if nothing is scorable
    winners: NDArray[np.intp]  # per tag, the index of the system with the highest AROC, or -1
    winning_scores: Floats  # (songs, tags), each column from its winner

    @property
    def scorable(self) -> NDArray[np.bool_]:
        """(folds, tags): whether the fold holds both classes of the tag."""
        return ~np.isnan(self.chance.aroc)

    def chance_map(self, columns: Columns = ALL_TAGS) -> float:
        return float(defined_mean(defined_mean(self.chance.average_precision[:, columns], axis=0)))

    def chance_accuracy(self, category: str | None = None) -> float:
        """Return the accuracy of always naming the commonest class, as `Performance.accuracy` averages it."""
        labels = self.experiment.labels
        names = [name for name in labels.categories if name in labels.classes and category in (name, None)]
        sizes = [(labels.truth[:, labels.categories[name]] == 1).sum(axis=0) for name in names]
        return float(defined_mean(np.array([metrics.ratio(size.max(), size.sum()) for size in sizes])))

    def beats_chance(self, system: str, metric: str) -> bool:
        return any(each.significant for each in self.comparisons if each[:3] == (metric, system, None))


def assess(experiment: Experiment) -> Assessment:
    """Load each system once, and keep only the scores that the report draws on."""
    shape = experiment.labels.truth.shape
    performances: list[Performance] = []
    leader, leading_aroc = None, -1.0
    winners, winning_aroc = np.full(shape[1], -1), np.full(shape[1], -1.0)
    winning_scores = np.zeros(shape, dtype=np.float32)
    for index, system in enumerate(experiment.systems):
        scores, decisions = system.load()
        performance = _measure(experiment, system, scores, decisions)
        performances.append(performance)
        by_tag = defined_mean(performance.ranking.aroc, axis=0)
        wins = by_tag > winning_aroc
        winners[wins], winning_aroc[wins] = index, by_tag[wins]
        np.copyto(winning_scores, scores, where=wins)
        if (aroc := performance.aroc().mean) > leading_aroc:
            leader, leading_aroc = Leader(performance, scores, decisions), aroc
    chance = metrics.chance_per_fold(experiment.labels.truth, experiment.folds)
    return Assessment(experiment, performances, chance, _compare(performances, chance), leader, winners, winning_scores)


def _measure(experiment: Experiment, system: SystemResult, scores: Floats, decisions: NDArray[np.bool_]) -> Performance:
    labels = experiment.labels
    by_song = metrics.auc_per_song(labels.truth, scores)
    calibration_error, confident_scores = metrics.calibration_error(labels.truth, scores)
    return Performance(
        system=system,
        ranking=metrics.auc_per_fold(labels.truth, scores, experiment.folds),
        decisions=metrics.precision_recall(labels.truth, decisions),
        song_aroc=float(defined_mean(by_song.aroc)),
        song_map=float(defined_mean(by_song.average_precision)),
        calibration_error=calibration_error,
        confident_scores=confident_scores,
        confusions={
            category: metrics.confusion(labels.truth[:, columns], decisions[:, columns])
            for category, columns in labels.categories.items()
            if category in labels.classes
        },
    )


def _compare(performances: list[Performance], chance: Ranking) -> list[Comparison]:
    """For each metric, the tests against chance are one family for Holm's adjustment, and the pairs another."""
    comparisons = []
    names = [performance.name for performance in performances]
    rankings = {None: chance} | {performance.name: performance.ranking for performance in performances}
    families: list[list[tuple[str, str | None]]] = [[(name, None) for name in names], list(combinations(names, 2))]
    for metric, attribute in METRICS.items():
        values = {name: fold_values(getattr(ranking, attribute)) for name, ranking in rankings.items()}
        for family in families:
            tests = [paired_test(values[system] - values[against]) for system, against in family]
            adjusted = holm(np.array([test.p_corrected for test in tests])).tolist()
            for (system, against), test, p_holm in zip(family, tests, adjusted, strict=True):
                comparisons.append(Comparison(metric, system, against, test, p_holm))
    return comparisons
