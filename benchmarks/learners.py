"""Each learner's fit and prediction, at the papers' size and at ten times that, beside scikit-learn's RBF SVM."""

from timing import compare, cpu_seconds  # isort: skip

import numpy as np
from corpora import generated
from sklearn.svm import SVC

from earmark.corpus.tags import Labels, Tag
from earmark.pipeline.systems import System

TAGS, DIMENSIONS = 50, 100
SYSTEMS = (
    System("booster", ("block",)),
    System("svm", ("block",), "svm", {"weights": {"block": 1}}),
    System("fusion", ("block",), "fusion"),
)


def race(songs: int) -> None:
    values, truth = generated(songs + songs // 9, TAGS, DIMENSIONS)
    train, test = values[:songs], values[songs:]
    labels = Labels([Tag("genre", str(tag)) for tag in range(TAGS)], truth[:songs].astype(np.int8))
    theirs = cpu_seconds(
        lambda: [SVC().fit(train, tag).decision_function(test) for tag in labels.truth.T], repeats=1, warm_up=False
    )
    for system in SYSTEMS:

        def work(system: System = system) -> None:
            system.new_learner({}, 0).fit({"block": train}, labels, np.arange(songs)).predict({"block": test})

        compare(f"{system.name}, {songs} songs", cpu_seconds(work, repeats=1), "an uncalibrated SVC a tag", theirs)


if __name__ == "__main__":
    race(450)
    race(4500)
