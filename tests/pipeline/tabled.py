"""Small corpora without audio, whose features are tables."""

import numpy as np
import pandas as pd

import earmark

TAGS = ["calm", "loud", "warm"]
PARTS = ["train"] * 3 + ["validation", "test"]


def write_corpus(folder, songs=150, *, split=False, seed=0):
    """Write `songs.csv` and two tables, of which `good` tells the moods. An artist has three songs."""
    random, ids = np.random.default_rng(seed), [f"s{song}" for song in range(songs)]
    truth = random.random((songs, len(TAGS))) < 0.35
    table = pd.DataFrame({"id": ids, "artist": [f"a{song // 3}" for song in range(songs)]})
    table["mood"] = ["; ".join(np.compress(row, TAGS)) for row in truth]
    if split:
        table["split"] = [PARTS[song // 3 % len(PARTS)] for song in range(songs)]
    table.to_csv(folder / "songs.csv", index=False)
    for name, signal in (("good", 1.5), ("noise", 0)):
        values = signal * truth + random.standard_normal(truth.shape)
        pd.DataFrame(values, pd.Index(ids, name="id")).add_prefix(name).to_csv(folder / f"{name}.csv")
    return table


def settings_of(folder):
    tables = {name: folder / f"{name}.csv" for name in ("good", "noise")}
    return {"tags": ["mood"], "empty_means": "negative", "tables": tables, "cache": folder / "cache", "folds": 3}


def read(folder, songs="songs.csv", **settings):
    songs = folder / songs if isinstance(songs, str) else songs
    return earmark.read_corpus(songs, cores=1, **settings_of(folder) | settings)
