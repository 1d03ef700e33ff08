"""The rule by which the report and the app doubt a label."""

from dataclasses import replace

import numpy as np
import pytest
from evaluation.experiments import noisy_system, random_labels

from earmark.evaluation.label_errors import label_errors


def planted(*, classes):
    """Return labels in which the first ten songs have another song's, and what a good system said of the true ones."""
    labels = random_labels(400, {"genre": 5}, classes=["genre"])
    predictions = noisy_system("", labels, 3.5).load()
    labels.truth[:10] = np.roll(labels.truth[:10], 1, axis=1)
    return replace(labels, classes=("genre",) if classes else ()), predictions


@pytest.mark.parametrize("classes", [False, True])
def test_planted_errors_come_first_and_an_answer_ends_one(classes):
    labels, predictions = planted(classes=classes)
    answered = np.zeros(labels.truth.shape, dtype=bool)
    first = label_errors(labels, predictions, answered)[:8]
    assert {each.row for each in first} <= set(range(10))
    assert all(labels.truth[each.row, each.unlikely] == 1 and each.unlikely == (each.likely + 1) % 5 for each in first)
    answered[first[0].row, first[0].unlikely] = True
    assert not [each for each in label_errors(labels, predictions, answered) if each[1:3] == first[0][1:3]]


def test_scores_that_rank_no_better_than_chance_doubt_nothing():
    labels = random_labels(400, {"genre": 5})
    assert not label_errors(
        labels, noisy_system("", random_labels(400, {"genre": 5}, seed=1), 3).load(), labels.truth > 1
    )
