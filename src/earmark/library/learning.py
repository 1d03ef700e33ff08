"""`earmark learn`: from a library to its model, its predictions and its index."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from earmark._util.types import Mask
from earmark._util.workers import StageProgress, Workers
from earmark.cache import Cache
from earmark.cache.pruning import add_reference
from earmark.config import REMEMBERED, songs_key
from earmark.corpus.cells import write_csv
from earmark.corpus.songs import Labels, Skipped
from earmark.errors import UserError
from earmark.experiment import systems
from earmark.experiment.dataset import Dataset, extract_features, read_dataset
from earmark.experiment.feature_set import FeatureSet
from earmark.experiment.predicting import predict_songs
from earmark.experiment.selection import select, song_problems
from earmark.experiment.training import train_model
from earmark.learning.base import Prediction
from earmark.library import indexing, stock
from earmark.library.answered_stock import answered_stock
from earmark.library.index import Index
from earmark.library.publishing import corpus_table
from earmark.library.remembering import Choice, choose_settings
from earmark.library.results_folder import INDEX, LEFT_OUT, MODEL, PREDICTIONS, ResultsFolder


@dataclass(frozen=True)
class Learned:
    """The outcome of `learn`."""

    index: Index
    vocabulary: Labels  # of the table: the learned tags, or the stock tags if there are none
    asked: Mask  # (songs, vocabulary): where a song was heard and has no label of its own
    suggested: Mask  # likewise: the rows of the table
    table: Path
    no_labels: str  # why nothing was learned, if so
    left_out: list[Skipped]  # songs, tags and entries of playlists, as in the results' `LEFT_OUT`
    notes: list[str]
    listened: int  # the songs that were new


@dataclass(frozen=True)
class _Predicted:
    index: Index
    vocabulary: Labels
    prediction: Prediction
    asked: Mask
    model: bytes | None
    skipped: list[Skipped]


def learn(choice: Choice | None = None, *, cores: int | None = None, progress: StageProgress | None = None) -> Learned:
    """Listen to what is new, train, predict, and publish in the results folder. Prints nothing; any thread may call it.

    `choice` is from `choose_settings`; by default, what the working folder has. `progress` is told each stage and its
    songs done of their total, which is 0 for a stage that is not counted. It may raise to stop the work.
    """
    choice, report = choice or choose_settings(), progress or (lambda *_: None)
    settings = systems.for_model_only(choice.settings)
    systems.chosen_systems(settings)  # refuses unknown names before any work
    if absent := [playlist for playlist in settings.playlists if not playlist.exists()]:
        raise UserError(
            f"{absent[0]}: no such file. If it was a playlist of yours, correct or remove it in {REMEMBERED}."
        )
    results, cache = ResultsFolder(settings.results), Cache(settings.cache)
    with results.locked():
        results.refuse_foreign(*(results.path / name for name in (MODEL, INDEX, LEFT_OUT)))
        with Workers(cores, report) as workers:
            dataset = read_dataset(settings, cache, workers)
            if dataset.corpus.no_labels and (settings.tags or settings.classes):
                raise UserError(dataset.corpus.no_labels)
            choice.remember()
            wanted = {} if dataset.corpus.no_labels else systems.wanted_features(settings)
            names, titled = dict.fromkeys([*wanted, *indexing.FEATURES]), systems.titled_features(settings)
            data = extract_features(dataset, names, cache, workers, titled=titled)
        report("Learning", 0, 0)
        with threadpool_limits(1):  # as in a job of the workflow, so that the numbers are the same
            predicted = _stock_tags(dataset, data) if dataset.corpus.no_labels else _own_tags(dataset, data)
        learned = _publish(predicted, dataset, data, results, choice)
        add_reference(cache, results.path / INDEX)
    return learned


def _own_tags(dataset: Dataset, data: FeatureSet) -> _Predicted:
    corpus, selection = dataset.corpus, select(data, dataset.settings)
    model, blocks, held_out = train_model(data, selection, dataset.settings)
    prediction, unpredicted = predict_songs(model, corpus, blocks, selection.usable)
    index = indexing.build_index(dataset, data, prediction, held_out)
    skipped = [*(row for row in selection.skipped if row.stage != "system"), *unpredicted]
    return _Predicted(index, model.labels, prediction, corpus.unlabelled(), model.to_bytes(), skipped)


def _stock_tags(dataset: Dataset, data: FeatureSet) -> _Predicted:
    index = indexing.build_index(dataset, data, None, None)
    heard = ~np.isnan(index.stock.scores[:, 0])
    if not heard.any():
        why = data.unavailable.get("musicnn") or f"no song could be listened to{data.example('musicnn')}"
        raise UserError(f"there are no labels to learn from, and no stock tags to give: {why}")
    asked = np.ones(index.stock.scores.shape, dtype=bool)
    for category, columns in stock.LABELS.categories.items():
        if own := index.field_categories.get(category):
            asked[np.ix_(own.known, columns)] = False
    vocabulary, asked = answered_stock(dataset, asked)
    return _Predicted(index, vocabulary, index.stock, asked, None, song_problems(data, heard))


def _publish(
    predicted: _Predicted, dataset: Dataset, data: FeatureSet, results: ResultsFolder, choice: Choice
) -> Learned:
    settings, corpus, prediction = dataset.settings, dataset.corpus, predicted.prediction
    left_out, listing = corpus.skipped + predicted.skipped, io.StringIO(newline="")
    write_csv(listing, Skipped._fields, left_out)
    files = {results.path / INDEX: predicted.index.to_bytes(), results.path / LEFT_OUT: listing.getvalue().encode()}
    # Few collectors have a lexicon, or need one.
    missed = (name for name in data.unavailable if name != "lyrics_emotions" or settings.lexicon)
    notes = [*choice.notes, *corpus.notes, *(f"{name} is left out: {data.unavailable[name]}" for name in missed)]
    if predicted.model:
        files[results.path / MODEL] = predicted.model
    elif (results.path / MODEL).exists():
        notes.append(f"{results.path / MODEL} is from an earlier time, and was left as it is.")
    table = corpus_table(data, dataset.files, predicted.vocabulary, prediction, predicted.asked, settings.excerpt)
    results.disown_runs()
    results.note_songs(songs_key(choice.remembered["songs"]))
    written, remarks = table.publish(results, results.path / PREDICTIONS, files)
    asked = predicted.asked & ~np.isnan(prediction.scores)
    return Learned(
        index=predicted.index,
        vocabulary=predicted.vocabulary,
        asked=asked,
        suggested=asked & prediction.decisions,
        table=written,
        no_labels=corpus.no_labels,
        left_out=left_out,
        notes=notes + remarks,
        listened=data.cache.computed["read audio"],
    )
