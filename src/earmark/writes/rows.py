"""The guesses that a write is about, each beside the song that it is meant for."""

import os
from pathlib import Path

import numpy as np

from earmark._util.progress import Progress
from earmark._util.text import name_key
from earmark.corpus.listing import Listings, absolute
from earmark.corpus.tags import Tag
from earmark.errors import UserError
from earmark.labels.corpus import Corpus
from earmark.labels.standings import Standing
from earmark.search.index import Index, read_index
from earmark.workspace import Workspace
from earmark.workspace.prediction_table import FileState, PredictionRow, prediction_rows
from earmark.writes.files import bare_settings, corpora, read_library
from earmark.writes.request import WriteRequest

RowsBySong = dict[int, list[PredictionRow]]


def guesses_to_write(
    workspace: Workspace, request: WriteRequest, progress: Progress
) -> tuple[list[tuple[Corpus, RowsBySong]], list[Tag]]:
    """Return the files with their rows, and the tags that there are guesses of. A whole library comes first."""
    if request.rows is not None:
        return _table_rows(workspace, request, progress), [Tag(row.category, row.tag) for row in request.rows]
    if request.clears:
        if (settings := workspace.settings if workspace.library else bare_settings(workspace)) is None:
            raise UserError("this folder knows no library to clear. Run `earmark learn LIBRARY` in it first")
        return [(read_library(settings, workspace.answers.feedback(), progress), {})], []
    index = read_index(workspace.settings.results)
    if not workspace.library:
        raise UserError("the settings name other songs than `earmark learn` was given, so name a table to write")
    library = read_library(workspace.settings, workspace.answers.feedback(), progress)
    rows, tags = _library_rows(library, index)
    return [(library, rows)], tags


def _library_rows(library: Corpus, index: Index) -> tuple[RowsBySong, list[Tag]]:
    """Return the table that `learn` would now publish with the guesses of the index, and their tags."""
    learned_as: dict[int, int] = {}  # each song's row in the index
    for number, found in enumerate(library.finder.again(index.songs)):
        for row in found:
            if library.songs[row].path and (row not in learned_as or index.songs[number].id == library.songs[row].id):
                learned_as[row] = number
    standings, known, guesses = library.standings, list(learned_as), index.guesses(library.standings)
    songs, asked = [library.songs[row] for row in known], standings.open(guesses.tags)[known]
    by_song = prediction_rows(songs, guesses.rows(list(learned_as.values())), asked)
    rows = dict(zip(known, by_song, strict=True))
    # What was accepted is a guess too, and is held back from a file that has changed.
    for tag, scores in zip(guesses.tags, guesses.scores.T, strict=True):
        for row in standings.record(tag).rows(Standing.ACCEPTED):
            if row in rows and not np.isnan(scores[learned_as[row]]):
                rows[row].append(PredictionRow("", tag.category, ""))

    def as_learned(row: PredictionRow, number: int) -> PredictionRow:
        signatures = index.signatures.get(name_key(row.category))
        state = FileState.of(index.songs[number])._replace(signature=signatures[number] if signatures else "")
        return row._replace(file_state=str(state))

    return {song: [as_learned(row, learned_as[song]) for row in own] for song, own in rows.items() if own}, guesses.tags


def _table_rows(workspace: Workspace, request: WriteRequest, progress: Progress) -> list[tuple[Corpus, RowsBySong]]:
    """Return the table's rows by song. Those of the published table follow their songs to where these now lie."""
    rows, listings, here = request.rows or [], Listings(), str(Path.cwd())
    published = workspace.answers.published.songs(rows) if request.is_published else {}
    paths = {
        text: absolute(published[text].path, here) if text in published else listings.locate(text, here)[0]
        for text in dict.fromkeys(row.path for row in rows)
        if text not in published or published[text].path
    }
    library, root = None, os.path.realpath(workspace.library)
    if workspace.library and (
        request.is_published
        or Path(root).is_file()  # a table of songs, which may lie anywhere
        or any(Path(os.path.realpath(path)).is_relative_to(root) for path in paths.values())
    ):
        library = read_library(workspace.settings, workspace.answers.feedback(), progress)
        found = zip(published, library.finder.again(list(published.values())), strict=True)
        paths |= {text: library.songs[songs[0]].path for text, songs in found if songs and text in paths}
    parts = []
    for corpus, songs in corpora(library, paths.values(), workspace.settings, workspace.answers.feedback()):
        by_song: RowsBySong = {}
        for each in rows:
            if (song := songs.get(paths.get(each.path, ""))) is not None:
                by_song.setdefault(song, []).append(each)
        parts.append((corpus, by_song))
    return parts
