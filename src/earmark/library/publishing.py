"""A table of predictions, with all that `earmark write` needs to write it safely."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from earmark._util.types import Mask
from earmark.audio.decode import Span
from earmark.corpus.cells import path_text, write_csv
from earmark.corpus.songs import Labels
from earmark.experiment.feature_set import FeatureSet
from earmark.experiment.predicting import COLUMNS, TagRow, tag_rows
from earmark.experiment.scanning import ScannedFile
from earmark.learning.base import Prediction
from earmark.library.predictions import blank_rows
from earmark.library.provenance import FileState, record_predictions
from earmark.library.results_folder import ResultsFolder

TableRow = tuple[str, str, str, float | None]


@dataclass
class PredictionTable:
    """Rows of `COLUMNS`, and the state of each file when it was listened to."""

    excerpt: Span
    categories: list[str]
    rows: list[TableRow] = field(default_factory=list)
    files: dict[str, FileState] = field(default_factory=dict)

    def add(self, path: str, rows: list[TagRow], scanned: ScannedFile | None, audio_key: str) -> list[TableRow]:
        """Add one song's tags, with an empty one where an earlier guess in its file must go. Return what was added."""
        added: list[TableRow] = list(rows)
        if scanned:
            tagged = {category for _, category, _, _ in rows}
            added += blank_rows(path, scanned.embedded, (name for name in self.categories if name not in tagged))
            if added:
                self.files[path] = FileState(scanned.stat, audio_key or None, scanned.embedded)
        self.rows += added
        return added

    def record(self) -> list[str]:
        """Leave the record by which `earmark write` notices changed files, and return a note if that failed."""
        try:
            record_predictions(self.rows, self.files, self.excerpt, self.categories)
        except OSError as error:
            return [f"These predictions could not be recorded ({error}), so `write` will not notice changed files."]
        return []

    def publish(self, results: ResultsFolder, table: Path, files: Mapping[Path, bytes]) -> tuple[Path, list[str]]:
        """Save the table together with other files. Return where it went, and notes for the user."""
        text = io.StringIO(newline="")
        write_csv(text, COLUMNS, self.rows)
        notes = self.record()
        written = results.publish(files, text.getvalue().encode(), table)
        if written != table:
            notes.append(f"You have edited {table}, so the new predictions are in {written}.")
        return written, notes


def corpus_table(
    data: FeatureSet, files: Mapping[str, ScannedFile], labels: Labels, prediction: Prediction, asked: Mask, span: Span
) -> PredictionTable:
    """Return the table for a corpus. `prediction` and `asked`, which says what to list, have a row for each song."""
    table, songs = PredictionTable(span, list(labels.categories)), data.corpus.songs
    paths = [path_text(song.path or song.id) for song in songs]
    # A song that could not be read this time keeps its earlier guesses.
    is_settled = np.asarray(~(np.isnan(prediction.scores) & asked).any(axis=1))
    for row, rows in enumerate(tag_rows(paths, labels, prediction, asked=asked)):
        if is_settled[row]:
            audio_key = data.rows["audio"][row].key if "audio" in data.rows else ""
            table.add(paths[row], rows, files.get(songs[row].path), audio_key)
    return table
