"""`earmark learn`: from a library to its model, its predictions and its index."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from earmark._util.files import remove_abandoned
from earmark._util.types import Mask
from earmark._util.workers import StageProgress, Workers
from earmark.cache import Cache
from earmark.cache.pruning import add_reference
from earmark.corpus.cells import write_csv
from earmark.corpus.identity import Identify
from earmark.corpus.songs import Corpus, Skipped
from earmark.corpus.tags import Labels
from earmark.errors import UserError
from earmark.labels.answers import PlaylistSong, StoredTable
from earmark.pipeline import systems
from earmark.pipeline.dataset import Dataset, extract_features, read_dataset
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.fingerprints import Fingerprints
from earmark.pipeline.stages.predict import predict_songs
from earmark.pipeline.stages.publish import corpus_table
from earmark.pipeline.stages.select import select, song_problems
from earmark.pipeline.stages.train import train_model
from earmark.search import indexing
from earmark.search.guesses import library_prediction
from earmark.search.index import Index
from earmark.settings.sources import REMEMBERED, songs_key
from earmark.workspace import Workspace
from earmark.workspace.results import INDEX, LEFT_OUT, MODEL, PREDICTIONS


@dataclass(frozen=True)
class Learned:
    """The outcome of `learn`."""

    index: Index
    vocabulary: Labels  # of the table: the learned tags, and then the stock tags that go on beside them
    asked: Mask  # (songs, vocabulary): where a song was heard, and nothing of the user's has settled the tag
    suggested: Mask  # likewise: the rows of the table
    table: Path
    no_labels: str  # why nothing was learned, if so
    left_out: list[Skipped]  # songs, tags and entries of playlists, as in the results' `LEFT_OUT`
    notes: list[str]
    listened: int  # the songs that were new


@dataclass(frozen=True)
class _Trained:
    index: Index
    model: bytes | None
    skipped: list[Skipped]


def learn(
    workspace: Workspace | None = None, *, cores: int | None = None, progress: StageProgress | None = None
) -> Learned:
    """Listen to what is new, train, predict, and publish in the results folder. Prints nothing; any thread may call it.

    `workspace` is from `Workspace.to_learn`; by default, as it stands. `progress` is told each stage and its songs done
    of their total, which is 0 for a stage that is not counted. It may raise to stop the work.
    """
    workspace, report = workspace or Workspace.to_learn(), progress or (lambda *_: None)
    settings = systems.for_model_only(workspace.settings)
    systems.chosen_systems(settings)  # refuses unknown names before any work
    if absent := [playlist for playlist in settings.playlists if not playlist.exists()]:
        raise UserError(
            f"{absent[0]}: no such file. If it was a playlist of yours, correct or remove it in {REMEMBERED}."
        )
    results, cache, answers = workspace.results, Cache(settings.cache), workspace.answers
    with results.locked():
        results.refuse_foreign(*(results.path / name for name in (MODEL, INDEX, LEFT_OUT)))
        results.remove_partial_files()
        remove_abandoned([answers.table.file.parent, *settings.cache.glob("*/")])
        answers.keep_edited_predictions()
        with Workers(cores, report) as workers:
            identify = Fingerprints(cache, workers, settings.decode_seconds)
            dataset = read_dataset(settings, cache, workers, identify)
            if dataset.corpus.no_labels and (settings.tags or settings.classes):
                raise UserError(dataset.corpus.no_labels)
            workspace.remember()
            identify([song.path for song in dataset.corpus.songs])
            _note_playlists(dataset.corpus, identify, answers.table.file.parent)
            wanted = {} if dataset.corpus.no_labels else systems.wanted_features(settings)
            names, titled = dict.fromkeys([*wanted, *indexing.FEATURES]), systems.titled_features(settings)
            data = extract_features(dataset, names, cache, workers, titled=titled)
        report("Learning", 0, 0)
        with threadpool_limits(1):  # as in a job of the workflow, so that the numbers are the same
            trained = (_without_labels if dataset.corpus.no_labels else _with_labels)(dataset, data, identify)
        learned = _publish(trained, dataset, data, workspace)
        add_reference(cache, results.path / INDEX)
    return learned


def _note_playlists(corpus: Corpus, identify: Identify, folder: Path) -> None:
    """Note which audio each entry names. One that is not found keeps its note, as its song may come back."""
    missing, found = {row.id for row in corpus.skipped if row.stage == "playlist"}, {}
    for tag, entry, row, saved in corpus.playlist_entries:
        if audio := identify([corpus.songs[row].path])[0]:
            found[tag.name, entry] = PlaylistSong(*tag, entry, corpus.songs[row].id, audio, saved)

    def changed(noted: list[PlaylistSong]) -> list[PlaylistSong]:
        rows = {(each.tag, each.entry): each for each in noted if each.entry in missing} | found
        return noted if list(map(vars, rows.values())) == list(map(vars, noted)) else list(rows.values())

    if found or missing:
        StoredTable(folder, PlaylistSong).change(changed)


def _with_labels(dataset: Dataset, data: FeatureSet, identify: Identify) -> _Trained:
    selection = select(data, dataset.settings)
    model, blocks, held_out = train_model(data, selection, dataset.settings)
    prediction, unpredicted = predict_songs(model, dataset.corpus, blocks, selection.usable)
    skipped = [*(row for row in selection.skipped if row.stage != "system"), *unpredicted]
    return _Trained(indexing.build_index(dataset, data, identify, prediction, held_out), model.to_bytes(), skipped)


def _without_labels(dataset: Dataset, data: FeatureSet, identify: Identify) -> _Trained:
    index = indexing.build_index(dataset, data, identify, None, None)
    heard = ~np.isnan(index.stock.scores[:, 0])
    if not heard.any():
        why = data.unavailable.get("musicnn") or f"no song could be listened to{data.example('musicnn')}"
        raise UserError(f"there are no labels to learn from, and no stock tags to give: {why}")
    return _Trained(index, None, song_problems(data, heard))


def _publish(trained: _Trained, dataset: Dataset, data: FeatureSet, workspace: Workspace) -> Learned:
    settings, corpus, index, results = dataset.settings, dataset.corpus, trained.index, workspace.results
    left_out, listing = corpus.skipped + trained.skipped, io.StringIO(newline="")
    write_csv(listing, Skipped._fields, left_out)
    files = {results.path / INDEX: index.to_bytes(results.path), results.path / LEFT_OUT: listing.getvalue().encode()}
    # Few collectors have a lexicon, or need one.
    missed = (name for name in data.unavailable if name != "lyrics_emotions" or settings.lexicon)
    notes = [*workspace.notes, *corpus.notes, *(f"{name} is left out: {data.unavailable[name]}" for name in missed)]
    if trained.model:
        files[results.path / MODEL] = trained.model
    elif (results.path / MODEL).exists():
        notes.append(f"{results.path / MODEL} is from an earlier time, and was left as it is.")
    assert corpus.standings
    vocabulary, prediction = library_prediction(index, corpus.standings)
    table = corpus_table(corpus, dataset.files, vocabulary, prediction, index.identify)
    results.disown_runs()
    results.note_songs(songs_key(workspace.remembered["songs"]))
    notes += table.publish(results, files, workspace.answers)
    asked = corpus.unlabelled(vocabulary.tags) & ~np.isnan(prediction.scores)
    return Learned(
        index=index,
        vocabulary=vocabulary,
        asked=asked,
        suggested=asked & prediction.decisions,
        table=results.path / PREDICTIONS,
        no_labels=corpus.no_labels,
        left_out=left_out,
        notes=notes,
        listened=data.cache.computed["read audio"],
    )
