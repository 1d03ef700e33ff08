"""How often the tagger gives a genre to songs of one that it was never taught, and what declining them costs.

Usage: untaught.py FEATURES, the `results/features` folder of a run of `best` on the tags corpus.

Only songs with exactly one of the five genres take part. Each genre is left out in turn, and the others are learnt
under the corpus's ten folds, which no artist crosses. The songs to tag either lie unlabelled in the library that is
learnt from, as under `earmark learn`, or are new to a model that saw only labelled songs.
"""

from timing import SHARED  # isort: skip

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from earmark.corpus.tags import UNKNOWN, Labels, Tag
from earmark.learning import fusion

GENRES = ["Rap", "Jazz", "Country", "Electronic", "Pop/Rock"]
AUDIO = ["musicnn", "mfcc", "rhythm", "tonality", "contrast", "dynamics", "modulation"]


def leave_out(
    genre: str, songs: pd.DataFrame, blocks: dict[str, np.ndarray], decline: float, *, in_library: bool
) -> pd.Series:
    """Return the percentages of the untaught songs that get any tag, and of the taught songs that get their own."""
    taught = [name for name in GENRES if name != genre]
    tags, truth = [Tag("genre", name) for name in taught], songs[taught].to_numpy(np.int8)
    artists, untaught = pd.factorize(songs.artist)[0], songs[genre].to_numpy(bool)
    decisions = np.zeros(truth.shape, dtype=bool)
    for fold in songs.fold.unique():
        test = (songs.fold == fold).to_numpy()
        hidden = test | untaught
        labels, seen = Labels(tags, np.where(hidden[:, None], np.int8(UNKNOWN), truth)), in_library | ~hidden
        learner = fusion.Learner(fusion.Options(decline=decline), 0)
        learner.fit({name: block[seen] for name, block in blocks.items()}, labels.rows(seen), artists[seen])
        decisions[test] = learner.predict({name: block[test] for name, block in blocks.items()}).decisions
    right = (decisions & (truth == 1)).any(axis=1)
    return 100 * pd.Series({"untaught": decisions[untaught].any(axis=1).mean(), "taught": right[~untaught].mean()})


if __name__ == "__main__":
    [folder] = map(Path, sys.argv[1:])
    songs = pd.read_csv(SHARED / "data/tags/songs.csv", index_col="id")
    songs = songs.join(songs.genre.str.get_dummies("; ")[GENRES])
    songs = songs[songs[GENRES].sum(axis=1) == 1]
    tables = {name: pd.read_parquet(folder / f"{name}.parquet").set_index("id") for name in AUDIO}
    blocks = {name: table.loc[songs.index].to_numpy(np.float32) for name, table in tables.items()}
    usual = fusion.Options().decline
    for in_library, decline in ((True, 0), (True, usual), (True, 0.1), (False, usual), (False, 0.1)):
        table = pd.DataFrame({name: leave_out(name, songs, blocks, decline, in_library=in_library) for name in GENRES})
        print("in the library" if in_library else "new songs", f"with decline {decline}")
        print(table.assign(mean=table.mean(axis=1)).round(1), end="\n\n")
