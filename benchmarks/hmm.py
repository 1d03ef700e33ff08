"""An EM step at 64 states against hmmlearn's `scaling` implementation, and the cost of a fold's two HMM features.

python benchmarks/hmm.py [FOLDER_OF_MUSIC] [--songs 450]
"""

import argparse
from pathlib import Path

from timing import SHARED, compare, cpu_seconds

# isort: split
import numpy as np

from earmark.audio.decode import decode
from earmark.features.audio import mfcc_hmm
from earmark.features.audio.mfcc_hmm import hmm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=SHARED / "data" / "tags" / "audio")
    parser.add_argument("--songs", type=int, default=450)
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.iterdir())[: arguments.songs]
    songs = [mfcc_hmm.extract(decode(path), mfcc_hmm.Options()) for path in paths]

    frames, lengths = np.vstack(songs, dtype=float), [len(song) for song in songs]
    frames = (frames - frames.mean(axis=0)) / frames.std(axis=0)
    sequences = np.split(frames, np.cumsum(lengths)[:-1])
    parameters, terms = hmm.fit(sequences, 64, steps=1, seed=0), hmm.terms_by_time(sequences)
    ours = cpu_seconds(lambda: hmm.em_step(parameters, terms))
    theirs = cpu_seconds(
        lambda: parameters.to_hmmlearn(n_iter=1, implementation="scaling").fit(frames, lengths), repeats=1
    )
    compare(f"EM step, 64 states, {len(songs)} songs, {len(frames)} frames", ours, "hmmlearn", theirs)

    for name, variant in mfcc_hmm.VARIANTS.items():
        step = mfcc_hmm.Fitted(mfcc_hmm.FitOptions(**variant), seed=0)
        seconds = cpu_seconds(lambda step=step: step.fit(songs).transform(songs), repeats=1, warm_up=False)
        print(f"{name}, fit and histograms: {seconds:.3g} s")


if __name__ == "__main__":
    main()
