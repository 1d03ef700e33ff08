from dataclasses import replace

import numpy as np
import pandas as pd

import earmark
from earmark.corpus.tags import Answered


def test_a_tag_that_only_answers_gave_is_not_scored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    songs = pd.DataFrame({"id": range(40), "genre": ["asked", "own"] * 20})
    songs.to_csv("songs.csv", index=False)
    pd.DataFrame({"id": songs.id, "x": songs.id % 2 + np.linspace(0, 0.1, 40)}).to_csv("x.csv", index=False)
    dataset = earmark.read_corpus("songs.csv", tables={"x": "x.csv"}, systems="x", folds=2)
    before = dataset.corpus.labels.truth.copy()
    before[:, 0] = -1
    evaluation = earmark.evaluate(replace(dataset, corpus=replace(dataset.corpus, answered=Answered({}, before))))
    assert set(evaluation.scores.tag) == {"own"}
    assert evaluation.per_tag.set_index("tag").aroc.fillna(0).to_dict() == {"asked": 0, "own": 100}
