"""Making a corpus's table of predictions, and putting it in the results folder."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.corpus.cells import path_text, write_csv
from earmark.corpus.identity import Identify
from earmark.corpus.songs import Corpus
from earmark.corpus.tags import Labels, Tag
from earmark.labels.answers import DISMISSED
from earmark.labels.tag_names import tag_key
from earmark.learning.base import Prediction
from earmark.pipeline.scanning import ScannedFile, tags_of
from earmark.settings.sources import short_path
from earmark.workspace.answers import Answers
from earmark.workspace.prediction_table import FileStates, PredictionRow, prediction_rows
from earmark.workspace.published import PredictedSong, PublishedTable
from earmark.workspace.results import ResultsFolder


@dataclass(frozen=True)
class PredictionTable:
    """Rows, and the song of each `path` cell."""

    rows: list[PredictionRow]
    songs: dict[str, PredictedSong]

    def publish(self, results: ResultsFolder, files: Mapping[Path, bytes], answers: Answers | None) -> list[str]:
        """Save the table together with other files, and return notes for the user.

        What the user has done to the last table is kept among the `answers`, if there are any to keep.
        """
        published, rows, notes = PublishedTable(results), self.rows, []
        results.refuse_foreign(*files)
        said = answers.keep_edited_predictions() if answers else []
        if answers:
            cells = {each.cell for each in said or ()}
            rows = published.note([row for row in rows if self._cell(row) not in cells], self.songs)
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
        text = io.StringIO(newline="")
        write_csv(text, PredictionRow._fields, rows)
        results.publish({published.file: text.getvalue().encode(), **files})
        return notes

    def _cell(self, row: PredictionRow) -> tuple[str, str, str]:
        song = self.songs[row.path]
        return *tag_key(Tag(row.category, row.tag)), song.audio or song.id


def corpus_table(
    corpus: Corpus, files: Mapping[str, ScannedFile], labels: Labels, prediction: Prediction, identify: Identify
) -> PredictionTable:
    """Return the table for a corpus. `prediction` has a row for each song."""
    songs, tags, asked = corpus.songs, tags_of(corpus.songs, files), corpus.unlabelled(labels.tags)
    may_be_listed = np.any(asked & prediction.decisions, axis=1) | np.array([bool(each.mark_text) for each in tags])
    audio = identify([song.path if may else "" for song, may in zip(songs, may_be_listed, strict=True)])
    states, paths = FileStates.of(audio, tags, labels.categories), [path_text(song.path or song.id) for song in songs]
    table = PredictionTable([], {})
    for row, rows in enumerate(prediction_rows(paths, labels, prediction, asked, tags, states)):
        if rows:
            song = songs[row]
            table.songs[paths[row]] = PredictedSong(song.id, audio[row], song.title, song.artist, short_path(song.path))
            table.rows.extend(rows)
    return table
