"""Experiments with generated scores."""

import numpy as np

from earmark._util.files import write_atomically
from earmark.corpus.cells import save_csv
from earmark.corpus.songs import Skipped, Song
from earmark.corpus.tags import Labels, Tag
from earmark.evaluation.assessment import assess
from earmark.evaluation.experiment import Experiment, SystemResult
from earmark.labels.predictions import Predictions
from earmark.learning.base import decide, priors
from earmark.report import figures, page, tables, typeset
from earmark.report.predicted import Tagging

AWKWARD = ["<script>", "$x_1$", "50% & up", "=1+1", "日本語", "موسيقى", "[a]|\\b", "*~^{#--\"'`"]


def fixed_system(name, scores, labels, **more):
    scores = np.asarray(scores, dtype=np.float32)
    return SystemResult(
        name, more.pop("coverage", 1.0), lambda: Predictions(labels.tags, scores, decide(scores, 0.5, labels)), **more
    )


def noisy_system(name, labels, skill, seed=0, **more):
    """Scores with an AROC of Phi(skill / sqrt 2), which are calibrated for tags."""
    prior = priors(labels)

    def load():
        noise = np.random.default_rng(seed).standard_normal(labels.truth.shape, dtype=np.float32)
        evidence = skill * (noise + skill * (labels.truth == 1).astype(np.float32) - skill / 2)
        scores = 1 / (1 + np.exp(-evidence) * (1 - prior) / prior)
        return Predictions(labels.tags, scores, decide(scores, 0.3, labels))

    return SystemResult(name, more.pop("coverage", 1.0), load, **more)


def random_labels(songs, tags, *, classes=(), seed=0):
    """`tags` maps each category to its tags' names, or to how many it has."""
    random = np.random.default_rng(seed)
    names, blocks = [], []
    for category, given in tags.items():
        given = [f"{category} {index}" for index in range(given)] if isinstance(given, int) else given
        names += [Tag(category, name) for name in given]
        if category in classes:
            blocks.append(random.integers(len(given), size=(songs, 1)) == np.arange(len(given)))
        else:
            blocks.append(random.random((songs, len(given)), dtype=np.float32) < random.uniform(0.05, 0.4, len(given)))
    return Labels(names, np.hstack(blocks).astype(np.int8), tuple(classes))


def experiment_of(labels, systems, *, folds=5, **more):
    count = len(labels.truth)
    fields = {
        "songs": [
            Song(f"song{row}", f"/music/{row}.mp3", f"Title {row}", f"Artist {row % 97}") for row in range(count)
        ],
        "folds": np.arange(count) % folds if isinstance(folds, int) else np.asarray(folds),
        "excerpt_starts": np.full(count, 30, dtype=np.float32),
    }
    return Experiment(labels=labels, systems=systems, **fields | more)


def awkward_experiment():
    """Awkward text in every place that takes a user's words."""
    labels = random_labels(60, {"$x_1$": AWKWARD, "日本語": AWKWARD[:4]}, classes=["日本語"])
    importances = [[(text, 0.1) for text in AWKWARD]] * len(labels.tags)
    return experiment_of(
        labels,
        [noisy_system(name, labels, 1 + seed / 4, seed, importances=importances) for seed, name in enumerate(AWKWARD)],
        songs=[Song(str(row), f"/caf\udce9/{row}.mp3", AWKWARD[row % 8], "<script>\x00\udce9") for row in range(60)],
        skipped=[Skipped(text, text, text, text) for text in AWKWARD],
        duplicates=[AWKWARD],
        notes=AWKWARD,
        settings={"seed": 0, "tables": dict(zip(AWKWARD, AWKWARD, strict=True)), "tags": AWKWARD},
        versions={"earmark": "1"},
    )


def tagging_of(experiment, new_songs=(), rows=(), model_features=("mfcc",)):
    """A run in which `new_songs` lack all labels, and `rows` were predicted for them."""
    tags, songs = experiment.labels.tags, [*experiment.songs, *new_songs]
    found = Predictions.none(tags, len(songs))
    for path, category, tag, probability in rows:
        row = max(row for row, song in enumerate(songs) if song.path == path)
        found.scores[row] = np.nan_to_num(found.scores[row])
        if tag:
            found.scores[row, tags.index((category, tag))], found.decisions[row, tags.index((category, tag))] = (
                probability,
                True,
            )
    return Tagging(songs, found, model_features, 30)


def write_results(experiment, folder, tagging=None):
    """Write the files that the workflow's last three rules make of an experiment's scores."""
    assessment = assess(experiment)
    figure = figures.aroc_by_category(assessment)
    for name, tabulate in tables.TABLES.items():
        save_csv(folder / f"{name}.csv", *tabulate(assessment))
    for compose, suffix in zip(typeset.FORMATS.values(), ("txt", "md", "tex"), strict=True):
        write_atomically(folder / f"summary.{suffix}", compose(assessment).encode())
    for suffix, content in figure.files.items():
        write_atomically(folder / f"figures/aroc_by_category.{suffix}", content)
    write_atomically(
        folder / "report.html", page.render(assessment, figure, folder, tagging or tagging_of(experiment)).encode()
    )
