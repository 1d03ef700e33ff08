"""One system's metrics, pooled over the repeats of an experiment."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Doubles, Indices
from earmark.evaluation import metrics
from earmark.evaluation.bootstrap import Bootstrap, Columns, Draws, pool
from earmark.evaluation.experiment import Experiment, SystemResult
from earmark.evaluation.metrics import Decisions, Ranking, defined_mean
from earmark.evaluation.significance import Estimate, estimate, fold_values, interval
from earmark.labels.predictions import Predictions

ALL_TAGS = slice(None)
METRICS = {"aroc": "aroc", "map": "average_precision"}  # of rankings, with their fields in `Ranking`
DECISION_METRICS = ("f_measure", "accuracy")


@dataclass(frozen=True)
class Performance:
    """One system's metrics, as fractions. With repeats, "folds" are those of the first repeat, then of the next."""

    system: SystemResult
    ranking: Ranking  # (folds, tags)
    micro: Ranking  # (folds,): over all of a fold's known labels at once
    decisions: Decisions  # (tags,)
    fold_f_measure: Doubles  # (folds,)
    fold_accuracy: Doubles  # (folds,)
    song_aroc: float
    song_map: float
    calibration_error: float
    confident_scores: int  # how many probabilities the calibration error rests on
    confusions: dict[str, NDArray[np.intp]]  # by class category, summed over repeats
    bootstrap: Bootstrap
    draws: dict[str, Draws]  # by metric, for those that the bootstrap tests
    chance_draws: dict[str, Draws]  # likewise, where chance depends on the replicate

    @property
    def name(self) -> str:
        return self.system.name

    def aroc(self, columns: Columns = ALL_TAGS) -> Estimate:
        """Return the mean AROC of some tags, with its interval."""
        return self._estimate("aroc", columns)

    def map(self, columns: Columns = ALL_TAGS) -> Estimate:
        """Return the mean average precision of some tags, with its interval."""
        return self._estimate("map", columns)

    def by_fold(self, metric: str, columns: Columns = ALL_TAGS) -> Doubles:
        """Return one of `METRICS` as `fold_values`."""
        return fold_values(getattr(self.ranking, METRICS[metric])[:, columns])

    def _estimate(self, metric: str, columns: Columns) -> Estimate:
        values = self.by_fold(metric, columns)
        if metric not in self.draws:
            return estimate(values, len(self.system.loads))
        return interval(float(defined_mean(values)), self.bootstrap.uncertainty(self.draws[metric].mean(columns)))

    def accuracy(self, category: str | None = None) -> float:
        """Return the n-way accuracy in one class category or the mean of all; NaN where there is none."""
        return _accuracy([counts for name, counts in self.confusions.items() if category in (name, None)])


class _Repeat(NamedTuple):
    ranking: Ranking
    micro: Ranking
    decisions: Decisions
    by_fold: Doubles  # (2, folds): F-measure and accuracy
    overall: tuple[float, float, float, float]  # AROC and MAP per song, calibration error, confident scores
    confusions: dict[str, Indices]
    draws: dict[str, Draws]
    chance_draws: dict[str, Draws]


def measure(experiment: Experiment, bootstrap: Bootstrap, system: SystemResult, first: Predictions) -> Performance:
    """Measure each repeat and pool them. `first` is what `system.load` returned."""
    repeats = [
        _measure_repeat(experiment, bootstrap, system, folds, load() if number else first)
        for number, (folds, load) in enumerate(zip(experiment.repeats, system.loads, strict=True))
    ]
    ranking, micro, decisions, by_fold, overall, confusions, draws, chance_draws = zip(*repeats, strict=True)
    song_aroc, song_map, calibration_error, confident_scores = defined_mean(np.array(overall), axis=0).tolist()
    fold_f_measure, fold_accuracy = np.hstack(by_fold)
    return Performance(
        system=system,
        ranking=Ranking(*np.hstack(ranking)),
        micro=Ranking(*np.hstack(micro)),
        decisions=Decisions(*defined_mean(np.array(decisions), axis=0)),
        fold_f_measure=fold_f_measure,
        fold_accuracy=fold_accuracy,
        song_aroc=song_aroc,
        song_map=song_map,
        calibration_error=calibration_error,
        confident_scores=round(confident_scores),
        confusions={name: np.sum([each[name] for each in confusions], axis=0) for name in confusions[0]},
        bootstrap=bootstrap,
        draws={metric: pool([each[metric] for each in draws]) for metric in draws[0]},
        chance_draws={metric: pool([each[metric] for each in chance_draws]) for metric in chance_draws[0]},
    )


def _measure_repeat(
    experiment: Experiment, bootstrap: Bootstrap, system: SystemResult, folds: Indices, predictions: Predictions
) -> _Repeat:
    _, scores, decisions = predictions
    labels, truth = experiment.labels, experiment.labels.truth
    classes = {name: columns for name, columns in labels.categories.items() if name in labels.classes}
    decided = system.decided(labels)

    def judge(rows: Indices | slice) -> tuple[Decisions, dict[str, Indices]]:
        own, chosen = truth[rows], decisions[rows]
        return (
            Decisions(*np.where(decided, metrics.precision_recall(own, chosen), np.nan)),
            {name: metrics.confusion(own[:, columns], chosen[:, columns]) for name, columns in classes.items()},
        )

    ranking, by_song = metrics.auc_per_fold(truth, scores, folds), metrics.auc_per_song(truth, scores)
    draws, chance = {}, {}
    if experiment.is_bootstrapped:
        draws["aroc"], draws["map"] = bootstrap.ranking(scores, folds, ranking)
    if decided.all():
        draws["f_measure"], chance["f_measure"] = (each.mean() for each in bootstrap.f_measure(decisions))
    if classes:
        draws["accuracy"], chance["accuracy"] = bootstrap.accuracy(decisions, list(classes.values()))
    are_probabilities = not ((truth >= 0) & ((scores < 0) | (scores > 1))).any()
    calibration = metrics.calibration_error(truth, scores) if are_probabilities else (np.nan, 0)
    by_fold = [
        (defined_mean(binary.f_measure), _accuracy(list(matrices.values())))
        for binary, matrices in map(judge, metrics.fold_rows(folds))
    ]
    binary, confusions = judge(slice(None))
    overall = float(defined_mean(by_song.aroc)), float(defined_mean(by_song.average_precision)), *calibration
    micro = metrics.micro_auc_per_fold(truth, scores, folds)
    return _Repeat(ranking, micro, binary, np.array(by_fold).T, overall, confusions, draws, chance)


def _accuracy(confusions: list[Indices]) -> float:
    return float(defined_mean(np.array([metrics.ratio(counts.trace(), counts.sum()) for counts in confusions])))
