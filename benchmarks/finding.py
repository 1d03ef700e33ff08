"""How well `earmark find` ranks the tags corpus when its labels are hidden.

Usage: finding.py FOLDER, a working folder that keeps the cache between runs.

Each of the 50 tags is searched for by its name, and by five of its songs. The examples are drawn 40 times, and their
artists' songs are not scored. The figures are means of the tags' AROC.
"""

from timing import SHARED  # isort: skip

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from earmark.pipeline.learn import learn
from earmark.search.index import Index
from earmark.search.ranking import Examples, score_songs
from earmark.workspace import Workspace

DRAWS, EXAMPLES = 40, 5


def measure(index: Index, name: str, has_tag: np.ndarray, artists: np.ndarray) -> dict[str, float]:
    """Return one tag's AROC by its name, by examples, and by both."""
    random, by_examples = np.random.default_rng(0), []
    for _ in range(DRAWS):
        rows = random.choice(np.flatnonzero(has_tag), EXAMPLES, replace=False)
        others = ~np.isin(artists, artists[rows])
        if has_tag[others].any():
            scores = (score_songs(index, words, Examples(rows.tolist())) for words in ("", name))
            by_examples.append([roc_auc_score(has_tag[others], each[others]) for each in scores])
    like, both = np.mean(by_examples, axis=0)
    return {"name": roc_auc_score(has_tag, score_songs(index, name)), "five songs": like, "both": both}


if __name__ == "__main__":
    [folder] = map(Path, sys.argv[1:])
    corpus = (SHARED / "data/tags").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    index = learn(Workspace.to_learn(corpus / "audio")).index
    assert not index.labels.tags
    songs = pd.read_csv(corpus / "songs.csv", index_col="path").loc[[f"audio/{song.id}" for song in index.songs]]
    figures = {
        (category, name): measure(index, name, column.to_numpy(bool), pd.factorize(songs.artist)[0])
        for category in ("genre", "mood")
        for name, column in songs[category].str.get_dummies("; ").items()
        if column.sum() >= 10
    }
    table = 100 * pd.DataFrame(figures).T
    print(pd.concat([table.groupby(level=0).mean(), table.mean().to_frame(f"all {len(table)}").T]).round(1))
