"""The linear probe beside scikit-learn's one-against-the-rest logistic regression, with the same search.

Usage: linear.py [SONGS DIMENSIONS TAGS]
"""

from timing import compare, cpu_seconds  # isort: skip

import sys

import numpy as np
from corpora import generated
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import StandardScaler

from earmark.corpus.tags import Labels, Tag
from earmark.learning import linear
from earmark.learning.base import held_out_sets

TEST_SONGS = 5000


def scikit_learn(train: np.ndarray, truth: np.ndarray, groups: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The same folds, values of C and criterion. Each fit starts from the one before, as in LogisticRegressionCV."""
    scaler = StandardScaler().fit(train)
    train, test, costs = scaler.transform(train), scaler.transform(test), linear.Options().C
    losses = np.zeros(len(costs))
    for held in held_out_sets(groups, np.ones(len(groups), dtype=bool), linear.INNER_FOLDS, 0):
        inside, outside = train[~held], train[held]
        for tag in truth.T:
            model = LogisticRegression(warm_start=True)
            for index, cost in enumerate(costs):
                scores = model.set_params(C=cost).fit(inside, tag[~held]).predict_proba(outside)
                losses[index] += log_loss(tag[held], scores, normalize=False, labels=[0, 1])
    best = LogisticRegression(C=costs[losses.argmin()])
    return np.column_stack([best.fit(train, tag).predict_proba(test)[:, 1] for tag in truth.T])


def race(songs: int = 20_000, dimensions: int = 768, tags: int = 50) -> None:
    latent, truth = generated(songs + TEST_SONGS, tags, 64)
    # As in a network's embedding, the columns are correlated, with a spectrum that falls off slowly.
    random = np.random.default_rng(1)
    mixing = random.standard_normal((64, dimensions)) / np.sqrt(np.arange(1, 65))[:, None]
    values = (np.maximum(latent @ mixing, 0) + 0.5 * random.standard_normal((len(latent), dimensions))).astype("f4")
    train, test, groups = values[:songs], values[songs:], np.arange(songs) // 5
    labels = Labels([Tag("genre", str(tag)) for tag in range(tags)], truth[:songs].astype(np.int8))
    scores = {}

    def ours() -> None:
        learner = linear.Learner(linear.Options(), 0).fit({"block": train}, labels, groups)
        scores["earmark"] = learner.predict({"block": test}).scores

    def theirs() -> None:
        scores["scikit-learn"] = scikit_learn(train, labels.truth, groups, test)

    our_seconds, their_seconds = (cpu_seconds(work, repeats=1, warm_up=False) for work in (ours, theirs))
    compare(f"linear, {songs} x {dimensions} x {tags} tags", our_seconds, "scikit-learn", their_seconds)
    print("AROC:", ", ".join(f"{name} {100 * roc_auc_score(truth[songs:], own):.2f}" for name, own in scores.items()))


if __name__ == "__main__":
    race(*map(int, sys.argv[1:]))
