"""Time the metrics against scikit-learn, and the whole report, on generated scores."""

import argparse
import resource
from pathlib import Path

from timing import compare, cpu_seconds

from earmark.labels.predictions import Predictions
from earmark.report.predicted import Tagging

# isort: split
import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from earmark.corpus.songs import Song
from earmark.corpus.tags import Labels, Tag
from earmark.evaluation.assessment import assess
from earmark.evaluation.experiment import Experiment, SystemResult
from earmark.evaluation.metrics import auc_per_fold, fold_rows
from earmark.report import figures, page, tables, typeset


def generate(songs: int, tags: int, systems: int) -> Experiment:
    random = np.random.default_rng(0)
    truth = (random.random((songs, tags), dtype=np.float32) < 0.15).astype(np.int8)
    scores = 0.6 * random.random((songs, tags), dtype=np.float32) + np.float32(0.2) * truth
    labels = Labels([Tag(f"category {2 * column // tags}", f"tag {column}") for column in range(tags)], truth)
    return Experiment(
        songs=[Song(str(row), f"/music/{row}.flac", f"Title {row}", "Artist") for row in range(songs)],
        labels=labels,
        folds=np.arange(songs) % 10,
        excerpt_starts=np.full(songs, 30, dtype=np.float32),
        systems=[
            SystemResult(f"system {n}", 1, lambda: Predictions(labels.tags, scores.copy(), scores > 0.5))
            for n in range(systems)
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("songs", 500), ("tags", 50), ("systems", 18)):
        parser.add_argument(f"--{name}", type=int, default=default)
    experiment = generate(**vars(parser.parse_args()))

    def all_results() -> str:
        assessment = assess(experiment)
        for compose in (*tables.TABLES.values(), *typeset.FORMATS.values()):
            compose(assessment)
        tagging = Tagging(experiment.songs, Predictions.none([], 0), (), 0)
        return page.render(assessment, figures.aroc_by_category(assessment), Path(), tagging)

    seconds, page_bytes = cpu_seconds(all_results, repeats=1, warm_up=False), len(all_results().encode())
    peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"all results: {seconds:.1f} s, peak {peak_kilobytes / 1e6:.2f} GB, page {page_bytes / 1e6:.2f} MB")

    truth, (_, scores, _) = experiment.labels.truth, experiment.systems[0].load()

    def with_scikit_learn() -> None:
        for rows in fold_rows(experiment.folds):
            for metric in (roc_auc_score, average_precision_score):
                metric(truth[rows], scores[rows], average=None)

    ours = cpu_seconds(lambda: auc_per_fold(truth, scores, experiment.folds))
    compare("AROC and AP of one system", ours, "scikit-learn", cpu_seconds(with_scikit_learn, repeats=1, warm_up=False))


if __name__ == "__main__":
    main()
