import numpy as np
from sklearn.metrics import precision_score, recall_score

from earmark.corpus.tags import UNKNOWN, Labels, Tag
from earmark.labels.predictions import Predictions
from earmark.search.quality import lookalikes, tag_qualities

RANDOM = np.random.default_rng(0)


def test_counts_give_precision_and_recall_on_the_known_songs():
    truth = RANDOM.integers(UNKNOWN, 2, (200, 1)).astype(np.int8)
    scores = RANDOM.random((200, 1), dtype=np.float32)
    scores[:20] = np.nan
    [quality] = tag_qualities(
        Labels(tags := [Tag("genre", "a")], truth), Predictions(tags, scores, scores > 0.4), np.array([True])
    )
    known = (truth != UNKNOWN) & ~np.isnan(scores)
    assert quality.right / quality.given == precision_score(truth[known], scores[known] > 0.4)
    assert quality.right / quality.tested == recall_score(truth[known], scores[known] > 0.4)


def test_tags_look_alike_if_they_share_songs_or_a_sound_but_not_if_merely_unlearned():
    names = ["Rap", "Hip-Hop", "Jazz", "Bebop", "Odd", "Strange"]
    kinds = np.repeat([0, 1, 2, 4, 5], 60)
    truth = (kinds[:, None] == [0, 1, 2, 2, 4, 5]).astype(np.int8)
    sounds = np.column_stack([kinds < 2, kinds < 2, kinds == 2, kinds == 2, kinds < 0, kinds < 0])
    scores = (0.4 * sounds + RANDOM.uniform(0.01, 0.3, truth.shape)).astype(np.float32)
    pairs = lookalikes(Labels([Tag("genre", name) for name in names], truth), scores)
    assert [(first.name, second.name) for first, second in pairs] == [("Rap", "Hip-Hop"), ("Jazz", "Bebop")]
