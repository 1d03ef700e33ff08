"""Stage 8: the table of predictions, and the files that go with it, into the results folder."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from earmark.corpus.cells import csv_text, path_text
from earmark.corpus.files import with_fingerprints
from earmark.corpus.tags import Tag
from earmark.labels.answers import DISMISSED
from earmark.labels.corpus import Corpus
from earmark.labels.predictions import Predictions
from earmark.labels.tag_names import tag_key
from earmark.settings.sources import short_path
from earmark.work import Work
from earmark.workspace.answers import Answers
from earmark.workspace.prediction_table import PredictionRow, prediction_rows
from earmark.workspace.published import PublishedTable
from earmark.workspace.results import ResultsFolder


def publish(
    corpus: Corpus,
    predictions: Predictions,
    files: Mapping[Path, bytes],
    results: ResultsFolder,
    answers: Answers | None,
    work: Work,
) -> list[str]:
    """Save what is open to a suggestion, together with other `files`, and return notes for the user.

    What the user has done to the last table is kept among the `answers`, if there are any to keep.
    """
    published, notes = PublishedTable(results), []
    results.refuse_foreign(*files)
    asked = corpus.standings.open(predictions.tags)
    is_marked = np.array([bool(song.embedded.mark_text) for song in corpus.songs])
    listed = np.flatnonzero((asked & predictions.decisions).any(axis=1) | is_marked)
    songs = with_fingerprints([corpus.songs[row] for row in listed], work)
    by_path = {path_text(song.path or song.id): song for song in songs}
    by_song = prediction_rows(songs, predictions.rows(listed), asked[listed])
    rows = [
        row._replace(path=path_text(song.path or song.id))
        for song, own in zip(songs, by_song, strict=True)
        for row in own
    ]

    def cell(row: PredictionRow) -> tuple[str, str, str]:
        return *tag_key(Tag(row.category, row.tag)), by_path[row.path].fingerprint or by_path[row.path].id

    said = answers.keep_edited_predictions() if answers else []
    if answers:
        cells = {each.cell for each in said or ()}
        rows = published.note([row for row in rows if cell(row) not in cells], by_path)
    if aside := results.set_aside(published.file):
        notes.append(f"You had edited {published.file}, so that table is now {aside}.")
    if said is None:
        notes.append("It cannot be read as an edit of earmark's table, so it dismisses and confirms nothing.")
    if answers and said:
        deleted = sum(each.how == DISMISSED for each in said)
        notes.append(
            f"Of its rows, {deleted} that you deleted will not be suggested again, and {len(said) - deleted} that "
            f"you typed count as yeses. They are listed in {short_path(str(answers.table.file))}."
        )
    results.publish({published.file: csv_text(PredictionRow._fields, rows).encode(), **files})
    return notes
