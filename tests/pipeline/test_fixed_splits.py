import numpy as np
import pandas as pd
import pytest
from pipeline.tabled import TAGS, read, write_corpus
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import earmark
from earmark.errors import UserError

EVERY_LEARNER = [
    {"name": f"by {learner}", "features": ["good", "noise"], "learner": learner}
    for learner in ("booster", "svm", "fusion", "linear", "sklearn.naive_bayes.GaussianNB")
]
COUNTER = """
import numpy as np

SOURCE = "social_tags"


def extract(tags, options):
    return [1.0]


class Fitted:
    def __init__(self, options, seed):
        self.seed = seed

    def fit(self, values):
        with open({log!r}, "a") as log:
            print(len(values), self.seed, file=log)
        return self

    def transform(self, values):
        return np.ones((len(values), 1), dtype=np.float32)

    def get_feature_names_out(self):
        return ["one"]
"""


@pytest.mark.parametrize("validation", ["validation", "train"])
def test_scrambling_the_test_labels_changes_no_score_and_not_the_model(tmp_path, validation):
    table = write_corpus(tmp_path, split=True).replace({"split": {"validation": validation}})
    outcomes = []
    for name in ("right", "scrambled"):
        table.to_csv(tmp_path / "songs.csv", index=False)
        corpus = read(tmp_path, cache=tmp_path / name)
        earmark.train(corpus, systems=["best"]).save(tmp_path / f"{name}.earmark")
        outcomes.append(earmark.evaluate(corpus, EVERY_LEARNER))
        is_test = table.split == "test"
        table.loc[is_test, "mood"] = np.random.default_rng(0).permutation(table.mood[is_test])
    right, scrambled = outcomes
    pd.testing.assert_frame_equal(right.scores, scrambled.scores)
    assert set(right.scores.id) == set(table.id[is_test])
    assert set(right.scores.fold) == {"test"}
    assert right.summary.aroc.min() > 70 > scrambled.summary.aroc.max()
    assert (tmp_path / "right.earmark").read_bytes() == (tmp_path / "scrambled.earmark").read_bytes()


def test_a_split_gives_what_scikit_learn_gives_when_fitted_on_the_training_part(tmp_path):
    table = write_corpus(tmp_path, split=True)
    system = {"name": "good", "learner": "sklearn.linear_model.LogisticRegression", "options": {"C": "0.5"}}
    evaluation = earmark.evaluate(read(tmp_path), [system])
    values = pd.read_csv(tmp_path / "good.csv", index_col="id").to_numpy()
    truth = np.column_stack([table.mood.str.contains(tag) for tag in TAGS])
    train, test = table.split == "train", table.split == "test"
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.5))
    scores = np.column_stack([probe.fit(values[train], y[train]).predict_proba(values[test])[:, 1] for y in truth.T])
    for prefix, average in (("", "macro"), ("micro_", "micro")):
        for column, metric in (("aroc", roc_auc_score), ("map", average_precision_score)):
            expected = 100 * metric(truth[test], scores, average=average)
            for figures in (evaluation.summary, evaluation.per_fold):
                assert figures[prefix + column].item() == pytest.approx(expected, abs=0.01)


def test_a_fitted_feature_sees_the_training_part_alone_with_each_repeats_seed(tmp_path):
    table = write_corpus(tmp_path, split=True)
    table[["id"]].assign(tag="rock", relevance=1).to_csv(tmp_path / "social.csv", index=False)
    (tmp_path / "counter.py").write_text(COUNTER.format(log=str(tmp_path / "seen")))
    corpus = read(tmp_path, social_tags=tmp_path / "social.csv", feature_files=[tmp_path / "counter.py"])
    earmark.evaluate(corpus, ["counter"], repeats=2, seed=7)
    assert (tmp_path / "seen").read_text() == "90 7\n90 8\n"


def test_artists_that_cross_the_parts_are_reported(tmp_path):
    table = write_corpus(tmp_path, split=True)
    table.loc[0, "split"] = "test"
    table.to_csv(tmp_path / "songs.csv", index=False)
    notes = earmark.evaluate(read(tmp_path), ["good"]).notes
    assert any("1 values of `artist` cross its parts" in note and "a0" in note for note in notes)


def test_two_corpora_are_compared_on_the_tags_that_they_share(tmp_path):
    table = write_corpus(tmp_path)
    table[:90].to_csv(tmp_path / "ours.csv", index=False)
    table[90:].replace({"mood": {"warm": "cold"}}, regex=True).to_csv(tmp_path / "theirs.csv", index=False)
    corpus = read(tmp_path, {"train": tmp_path / "ours.csv", "test": tmp_path / "theirs.csv"})
    evaluation = earmark.evaluate(corpus, ["good"])
    assert sorted(evaluation.per_tag.tag) == ["calm", "loud"]
    assert evaluation.summary.loc[0, ["songs", "beats_chance"]].tolist() == [60, True]


def test_a_test_part_without_data_is_refused(tmp_path):
    table = write_corpus(tmp_path, split=True)
    pd.read_csv(tmp_path / "good.csv")[table.split != "test"].to_csv(tmp_path / "some.csv", index=False)
    with pytest.raises(UserError, match="no labelled test song"):
        earmark.evaluate(read(tmp_path, tables={"some": tmp_path / "some.csv"}), ["some"])
