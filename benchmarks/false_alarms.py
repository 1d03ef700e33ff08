"""How often a difference is marked significant where there is none, before Holm's adjustment.

Two linear classifiers are really trained, each on features of its own, so that folds depend on each other as in a run.
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np

from earmark.corpus.songs import Song
from earmark.corpus.tags import Labels, Tag
from earmark.evaluation.assessment import assess
from earmark.evaluation.experiment import Experiment, SystemResult
from earmark.labels.predictions import Predictions
from earmark.learning.base import decide

DESIGNS = {
    "30% positive": {},
    "4% positive": {"prevalence": 0.04},
    "artists of 4": {"group": 4},
    "4 classes": {"classes": True, "tags": 4},
    "2 classes": {"classes": True, "tags": 2},
    "3 repeats": {"repeats": 3},
    "equal skill": {"skill": 0.3},
}


def simulate(random, folds, *, songs=200, tags=10, prevalence=0.3, group=1, classes=False, repeats=1, skill=0.0):
    """Return an experiment on random labels. One fold means a fixed split, with half of the songs for testing.

    The songs of a `group` share their labels and half of their features' variance. With `skill`, both systems' features
    tell equally much about the labels.
    """
    groups = np.arange(songs) // group
    drawn = random.random((groups[-1] + 1, tags))[groups]
    truth = (drawn == drawn.max(axis=1, keepdims=True) if classes else drawn < prevalence).astype(np.int8)
    labels = Labels([Tag("genre", str(tag)) for tag in range(tags)], truth, ("genre",) if classes else ())
    deals = [(random.permutation(groups[-1] + 1) % max(folds, 2))[groups] for _ in range(repeats if folds > 1 else 1)]
    deals *= repeats // len(deals)
    scored = deals[0] < folds

    def outputs(features, deal):
        scores, cuts = np.zeros((2, songs, tags), dtype=np.float32)
        for held in deal == np.arange(folds)[:, None]:
            weights = features[~held].T @ (truth[~held] - truth[~held].mean(axis=0))
            scores[held] = features[held] @ weights
            cuts[held] = np.quantile(features[~held] @ weights, 1 - prevalence, axis=0)
        return Predictions(labels.tags, scores[scored], decide(scores, cuts, labels)[scored])

    systems = []
    for name in ("first", "second"):
        own, shared = random.standard_normal((2, songs, tags + 10))
        features = own + shared[groups] + 2 * skill * np.pad(truth, [(0, 0), (0, 10)])
        load, *reruns = (partial(outputs, features, deal) for deal in deals)
        systems.append(SystemResult(name, 1, load, reruns=reruns))
    return Experiment(
        songs=[Song(str(row)) for row in np.flatnonzero(scored)],
        labels=labels.rows(scored),
        folds=deals[0][scored],
        reruns=[deal[scored] for deal in deals[1:]],
        excerpt_starts=np.zeros(scored.sum(), dtype=np.float32),
        systems=systems,
        groups=groups[scored],
        training=labels.rows(~scored) if folds == 1 else None,
    )


def false_alarms(runs, folds, **design):
    """Return the share of tests that would be marked if they stood alone, by metric and `chance` or `pair`."""
    random, marked, tested = np.random.default_rng(0), Counter(), Counter()
    for _ in range(runs):
        for each in assess(simulate(random, folds, **design)).comparisons:
            if each.against or not design.get("skill"):
                key = each.metric, "pair" if each.against else "chance"
                tested[key] += 1
                marked[key] += each._replace(p_holm=each.test.p_corrected).significant
    return {key: marked[key] / count for key, count in tested.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--folds", type=int, nargs="+", default=[1, 2, 3, 10], help="1 is a fixed split")
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    arguments = parser.parse_args()
    for name in arguments.designs:
        for folds in arguments.folds:
            rates = false_alarms(arguments.runs, folds, **DESIGNS[name])
            shown = ", ".join(f"{metric} {kind} {rate:.1%}" for (metric, kind), rate in rates.items())
            print(f"{name}, {f'{folds} folds' if folds > 1 else 'fixed split'}: {shown}", flush=True)


if __name__ == "__main__":
    main()
