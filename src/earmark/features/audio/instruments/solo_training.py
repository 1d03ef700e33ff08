"""Train the instrument SVMs on a table of solo recordings, and measure them on sources that they have not heard."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.features.audio.instruments.solo_examples import (
    Piece,
    describe_signal,
    make_examples,
    read_pieces,
    read_solos,
)
from earmark.features.audio.instruments.solo_model import INSTRUMENTS, STEPS_PER_DEVIATION, Model, kernel

EXAMPLES = 3000
MAX_FOLDS = 32  # more sources than this are left out several at a time

Flags = NDArray[np.bool_]


def train(solos_table: Path, out: Path, *, seed: int = 0, examples: int = EXAMPLES) -> dict[str, Any]:
    """Write parameters for `earmark.features.audio.instruments` to `out`, and return a summary that JSON can hold.

    The table has `path`, `instrument` and optionally `source`. The summary has the `seconds` and `sources` used for
    each instrument and, leaving one source out, each one's `recall` on single seconds and their mean,
    `balanced_accuracy`. Those two are None unless every row has a source and every instrument has at least two.
    """
    generator = np.random.default_rng(seed)
    solos = read_solos(solos_table)
    pieces = read_pieces(solos_table, solos, generator)
    made = make_examples(pieces, examples, generator)
    descriptors = np.stack([example.descriptors for example in made])
    present = np.array([[name in example.instruments for name in INSTRUMENTS] for example in made])
    centre, step = descriptors.mean(axis=0), (descriptors.std(axis=0) + 1e-6) / STEPS_PER_DEVIATION
    vectors = np.rint((descriptors - centre) / step).clip(-127, 127).astype(np.int8)
    gram = kernel(vectors, vectors)
    weights, biases = fit_svms(gram, present)

    # Each example and each plain second is scored by SVMs that heard nothing of its source (a mixture's first).
    fold_of = _deal_sources(pieces)
    example_folds = [[fold_of[source] for source in example.sources] for example in made]
    first_folds = np.array([folds[0] for folds in example_folds])
    piece_folds = np.array([fold_of[piece.source] for piece in pieces])
    piece_gram = kernel((np.stack([describe_signal(piece.samples) for piece in pieces]) - centre) / step, vectors)
    fitted = gram @ weights + biases
    held_out, piece_margins = fitted.copy(), np.full((len(pieces), len(INSTRUMENTS)), np.nan)
    for fold in np.unique(piece_folds):
        kept = np.array([fold not in folds for folds in example_folds])
        if present[kept].any(axis=0).all() and not present[kept].all(axis=0).any():
            fold_weights, fold_biases = fit_svms(gram[np.ix_(kept, kept)], present[kept])
            for margins, rows, similarity in (held_out, first_folds, gram), (piece_margins, piece_folds, piece_gram):
                margins[rows == fold] = similarity[np.ix_(rows == fold, kept)] @ fold_weights + fold_biases

    slopes, offsets = np.array(list(map(_sigmoid, held_out.T, fitted.T, present.T)), dtype=np.float32).T
    support = weights.any(axis=1)
    Model(centre, step, vectors[support], weights[support] * slopes, biases * slopes + offsets).save(out)
    measurable = all(solo.source for solo in solos) and not np.isnan(piece_margins).any()
    return _summary(pieces, piece_margins.argmax(axis=1) if measurable else None)


def fit_svms(gram: Floats, present: Flags) -> tuple[Floats, Floats]:
    """Return the (examples, instruments) weights and the biases of an SVM for each column of `present`."""
    from sklearn.svm import SVC

    weights, biases = np.zeros(present.shape, dtype=np.float32), np.zeros(present.shape[1], dtype=np.float32)
    precise = gram.astype(np.float64)
    for column, truth in enumerate(present.T):
        svm = SVC(C=1, kernel="precomputed", class_weight="balanced", tol=0.01).fit(precise, truth)
        weights[svm.support_, column], biases[column] = svm.dual_coef_[0], svm.intercept_[0]
    return weights, biases


def _deal_sources(pieces: Sequence[Piece]) -> dict[str, int]:
    """Return each source's fold. Pieces come by instrument, so an instrument's sources are spread over the folds."""
    return {source: index % MAX_FOLDS for index, source in enumerate(dict.fromkeys(piece.source for piece in pieces))}


def _sigmoid(held_out: Floats, fitted: Floats, truth: Flags) -> tuple[float, float]:
    """Return the slope and offset that turn margins into log odds, for even prior odds (Platt 1999)."""
    from sklearn.linear_model import LogisticRegression

    # With few and unlike sources, held-out margins can point the wrong way, which would turn the feature upside down.
    margins = held_out if held_out[truth].mean() > held_out[~truth].mean() else fitted
    regression = LogisticRegression(class_weight="balanced").fit(margins[:, None], truth)
    return regression.coef_[0, 0], regression.intercept_[0]


def _summary(pieces: Sequence[Piece], guesses: NDArray[np.intp] | None) -> dict[str, Any]:
    rows = {name: [row for row, piece in enumerate(pieces) if piece.instrument == name] for name in INSTRUMENTS}
    recall = None
    if guesses is not None:
        recall = {name: float(np.mean(guesses[rows[name]] == column)) for column, name in enumerate(INSTRUMENTS)}
    return {
        "balanced_accuracy": sum(recall.values()) / len(recall) if recall else None,
        "recall": recall,
        "seconds": {name: len(rows[name]) for name in INSTRUMENTS},
        "sources": {name: len({pieces[row].source for row in rows[name]}) for name in INSTRUMENTS},
    }
