"""`earmark learn`: from a library to its model, its predictions and its index."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from earmark._util.files import remove_abandoned
from earmark._util.progress import Progress, silent
from earmark._util.text import name_key
from earmark.cache.pruning import add_reference
from earmark.corpus.cells import csv_text
from earmark.corpus.songs import Skipped
from earmark.errors import UserError
from earmark.labels.corpus import Corpus
from earmark.labels.predictions import Predictions
from earmark.pipeline import systems
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.stages.extract import extract
from earmark.pipeline.stages.predict import predict, unpredicted
from earmark.pipeline.stages.publish import publish
from earmark.pipeline.stages.read import read
from earmark.pipeline.stages.select import select, song_problems
from earmark.pipeline.stages.train import train_model
from earmark.pipeline.tagger import stock_logits
from earmark.search import similarity, stock
from earmark.search.index import Index
from earmark.search.quality import tag_qualities
from earmark.settings import Settings
from earmark.settings.sources import REMEMBERED, songs_key
from earmark.work import Work
from earmark.workspace import Workspace
from earmark.workspace.results import INDEX, LEFT_OUT, MODEL, PREDICTIONS


@dataclass(frozen=True)
class Learned:
    """The outcome of `learn`."""

    corpus: Corpus
    index: Index
    suggestions: Predictions  # of the learned tags and then the stock tags, where nothing of the user's settles them
    table: Path
    left_out: list[Skipped]  # songs, tags and entries of playlists, as in the results' `LEFT_OUT`
    notes: list[str]
    listened: int  # the songs that were new


def learn(workspace: Workspace, *, cores: int | None = None, progress: Progress = silent) -> Learned:
    """Listen to what is new, train, predict, and publish in the results folder. Prints nothing; any thread may call it.

    `workspace` is from `Workspace.to_learn`.
    """
    settings, results, answers = systems.for_model_only(workspace.settings), workspace.results, workspace.answers
    if absent := [playlist for playlist in settings.playlists if not playlist.exists()]:
        raise UserError(
            f"{absent[0]}: no such file. If it was a playlist of yours, correct or remove it in {REMEMBERED}."
        )
    with results.locked():
        results.refuse_foreign(*(results.path / name for name in (MODEL, INDEX, LEFT_OUT)))
        results.remove_partial_files()
        remove_abandoned([answers.folder, *settings.cache.glob("*/")])
        answers.keep_edited_predictions()
        with Work(settings, cores, progress) as work:
            corpus = read(work, identify=True)
            workspace.remember()
            if corpus.playlists:
                corpus.playlists.note(answers.folder)
            wanted = {} if corpus.no_labels else systems.wanted_features(settings)
            data = extract(
                corpus, wanted | dict.fromkeys(similarity.WEIGHTS, "audio"), work, systems.titled_features(settings)
            )

        progress("Learning", 0, 0)
        # Few collectors have a lexicon, or need one.
        missed = (name for name in data.unavailable if name != "lyrics_emotions" or settings.lexicon)
        notes = [*workspace.notes, *corpus.notes, *(f"{name} is left out: {data.unavailable[name]}" for name in missed)]
        index, files = _index(data, settings), {}
        if corpus.no_labels:
            skipped = _stock_problems(data, index)
            if (results.path / MODEL).exists():
                notes.append(f"{results.path / MODEL} is from an earlier time, and was left as it is.")
        else:
            selection = select(data, settings)
            trained = train_model(data, selection, settings)
            predictions = predict(trained.model, data, selection.usable)
            qualities = tag_qualities(corpus.labels, trained.held_out, trained.by_group, corpus.answered)
            index = replace(index, learned=predictions, held_out=trained.held_out, qualities=qualities)
            skipped = [row for row in selection.skipped if row.stage != "system"]
            skipped += unpredicted(predictions, corpus, selection.usable)
            files[results.path / MODEL] = trained.model.to_bytes()

        guesses, left_out = index.guesses(corpus.standings), corpus.skipped + skipped
        files[results.path / INDEX] = index.to_bytes(results.path)
        files[results.path / LEFT_OUT] = csv_text(Skipped._fields, left_out).encode()
        results.disown_runs()
        results.note_songs(songs_key(workspace.remembered["songs"]))
        with work:
            notes += publish(corpus, guesses, files, results, answers, work)
        add_reference(work.cache, results.path / INDEX)
    suggestions, listened = guesses.within(corpus.standings.open(guesses.tags)), work.cache.computed["read audio"]
    return Learned(corpus, index, suggestions, results.path / PREDICTIONS, left_out, notes, listened)


def _index(data: FeatureSet, settings: Settings) -> Index:
    """Return the library's index as it is without a model."""
    corpus, songs = data.corpus, data.corpus.songs
    blocks = {name: data.block(name, data.everyone).matrix for name in similarity.WEIGHTS if name in data.features}
    with threadpool_limits(1):
        space = similarity.fit_space(blocks, len(songs))
        vectors = space.place(blocks, len(songs))
    used = {
        name_key(name) for name in {name for song in songs for name in (*song.embedded.fields, *song.embedded.marks)}
    }
    keys = sorted(used.intersection(map(name_key, [*corpus.labels.categories, *stock.RECIPES])))
    logits, unjudged = stock_logits(data), Predictions.none(corpus.labels.tags, len(songs))
    return Index(
        songs=songs,
        signatures={key: [song.embedded.signature(key) for song in songs] for key in keys},
        evidence=corpus.standings.evidence,
        labels=corpus.labels,
        own_truth=corpus.own_truth,
        learned=unjudged,
        held_out=unjudged,
        stock=stock.predict_stock(logits),
        qualities=[],
        logits=logits,
        vectors=vectors,
        space=space,
        settings=settings.model_dump(mode="json", exclude_unset=True, exclude={"services"}),
    )


def _stock_problems(data: FeatureSet, index: Index) -> list[Skipped]:
    """Name the songs that get no stock tags, or raise `UserError` if that is all of them."""
    has_audio = ~np.isnan(index.stock.scores[:, 0])
    if not has_audio.any():
        why = data.unavailable.get("musicnn") or f"no song could be listened to{data.example('musicnn')}"
        raise UserError(f"there are no labels to learn from, and no stock tags to give: {why}")
    return song_problems(data, has_audio)
