"""The guesses that a write is about, each beside the song that it is meant for."""

import os
from pathlib import Path

import numpy as np

from earmark._util.workers import Workers
from earmark.corpus.identity import Identity, find_songs
from earmark.corpus.listing import Listings, absolute
from earmark.corpus.tags import Tag
from earmark.errors import UserError
from earmark.labels.standings import Standing
from earmark.learning.base import Prediction
from earmark.search.guesses import library_prediction
from earmark.search.index import Index, read_index
from earmark.workspace import Workspace
from earmark.workspace.prediction_table import FileStates, PredictionRow, prediction_rows
from earmark.writes.request import WriteRequest
from earmark.writes.snapshot import Snapshot, bare_settings, snapshots

RowsBySong = dict[int, list[PredictionRow]]


def guesses_to_write(
    workspace: Workspace, request: WriteRequest, workers: Workers
) -> tuple[list[tuple[Snapshot, RowsBySong]], list[Tag]]:
    """Return the files with their rows, and the tags that there are guesses of."""
    if request.rows is not None:
        return _table_rows(workspace, request, workers), [Tag(row.category, row.tag) for row in request.rows]
    if request.clears:
        if (settings := workspace.settings if workspace.library else bare_settings(workspace)) is None:
            raise UserError("this folder knows no library to clear. Run `earmark learn LIBRARY` in it first")
        return [(Snapshot.of_library(workspace, settings, workers), {})], []
    index = read_index(workspace.settings.results)
    if not workspace.library:
        raise UserError("the settings name other songs than `earmark learn` was given, so name a table to write")
    library = Snapshot.of_library(workspace, workspace.settings, workers)
    rows, tags = _library_rows(library, index)
    return [(library, rows)], tags


def _library_rows(library: Snapshot, index: Index) -> tuple[RowsBySong, list[Tag]]:
    """Return the table that `learn` would now publish with the guesses of the index, and their tags."""
    known = [
        Identity(song.id, audio, song.title) for song, audio in zip(index.songs, index.states.fingerprints, strict=True)
    ]
    found = find_songs(known, library.songs, library.identify)
    learned_as = np.full(len(library.songs), -1)  # each song's row in the index
    for number, identity in enumerate(known):
        for row in found[identity]:
            if learned_as[row] < 0 or identity.id == library.songs[row].id:
                learned_as[row] = number
    labels, (scores, decisions) = library_prediction(index, library.standings)
    is_known = (learned_as >= 0)[:, None]
    prediction = Prediction(np.where(is_known, scores[learned_as], np.nan), decisions[learned_as] & is_known)
    states = FileStates(
        [index.states.fingerprints[number] if number >= 0 else "" for number in learned_as.tolist()],
        {key: [texts[number] for number in learned_as.tolist()] for key, texts in index.states.signatures.items()},
    )
    asked = library.standings.open(labels.tags) | ~is_known
    by_song = prediction_rows([song.path for song in library.songs], labels, prediction, asked, library.tags, states)
    rows = {row: own for row, own in enumerate(by_song) if own and library.songs[row].path}
    # What was accepted is a guess too, and is held back from a file that has changed.
    for column, tag in enumerate(labels.tags):
        for row in library.standings.record(tag).rows(Standing.ACCEPTED):
            if not np.isnan(prediction.scores[row, column]):
                rows.setdefault(row, []).append(
                    PredictionRow("", tag.category, "", None, states.text(row, tag.category))
                )
    return rows, labels.tags


def _table_rows(workspace: Workspace, request: WriteRequest, workers: Workers) -> list[tuple[Snapshot, RowsBySong]]:
    """Return the table's rows by song. Those of the published table follow their songs to where these now lie."""
    rows, listings, here = request.rows or [], Listings(), str(Path.cwd())
    published = workspace.answers.published.songs(rows) if request.is_published else {}
    paths = {
        text: absolute(published[text].file, here) if text in published else listings.locate(text, here)[0]
        for text in dict.fromkeys(row.path for row in rows)
        if text not in published or published[text].file
    }
    library, root = None, os.path.realpath(workspace.library)
    if workspace.library and (
        request.is_published
        or Path(root).is_file()  # a table of songs, which may lie anywhere
        or any(Path(os.path.realpath(path)).is_relative_to(root) for path in paths.values())
    ):
        library = Snapshot.of_library(workspace, workspace.settings, workers)
        found = find_songs((song.identity for song in published.values()), library.songs, library.identify)
        paths |= {
            text: library.songs[found[song.identity][0]].path
            for text, song in published.items()
            if song.file and found[song.identity]
        }
    parts = []
    for snapshot, songs in snapshots(workspace, library, paths.values()):
        by_song: RowsBySong = {}
        for each in rows:
            if (song := songs.get(paths.get(each.path, ""))) is not None:
                by_song.setdefault(song, []).append(each)
        parts.append((snapshot, by_song))
    return parts
