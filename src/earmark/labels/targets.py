"""From the standings to what a model learns from, and what it may be tested on."""

from dataclasses import replace

import numpy as np

from earmark._util.types import Indices
from earmark.corpus.tags import UNKNOWN, Answered, Category, Labels
from earmark.labels.answers import CHECKED
from earmark.labels.standings import ANSWERED, Standing, Standings, TagRecord
from earmark.labels.vocabulary import truth_of
from earmark.settings import Settings


def taught_categories(standings: Standings, *, answers: bool = True) -> list[Category]:
    """Return the categories that the settings name, and those that playlists or answers have started.

    One that has no labels of its own becomes positive-only.
    """
    started = (
        key.category
        for key, record in standings.records.items()
        if record.listed or (answers and any(record.said[row].answer for row in record.rows(*ANSWERED)))
    )
    return [_category(standings, key, answers) for key in dict.fromkeys([*standings.learned, *started])]


def answered(standings: Standings, labels: Labels, settings: Settings) -> Answered | None:
    """Return what answers did to some of the taught categories' labels, or None if there were none.

    A model chose the songs to ask about, so a yes is no test of one, even where it has been written into the file.
    """
    cells = {record.tag: said for record in standings.records.values() if (said := _answers(record))}
    if not cells:
        return None
    truth = truth_of(taught_categories(standings, answers=False), labels, settings.empty_means)
    for column, tag in enumerate(labels.tags):
        truth[_labelled_yeses(standings.record(tag)), column] = UNKNOWN
    if settings.drop_untagged:
        truth[~(truth == 1).any(axis=1)] = UNKNOWN
    return Answered(cells, truth)


def _category(standings: Standings, key: str, answers: bool) -> Category:
    has_labels, members, taught = key in standings.learned, {}, {}
    lost = np.zeros(standings.evidence.songs, dtype=bool)  # the songs with a label that is no test
    for record in standings.within(key):
        cells = dict.fromkeys(record.listed, True) | (_answers(record) if answers else {})
        songs = record.labelled if has_labels else np.empty(0, np.intp)
        if not answers:
            lost[yeses := _labelled_yeses(record)] = True
            songs = np.setdiff1d(songs, yeses)
        if cells:
            taught[record.tag.name] = cells
            songs = np.array(sorted(row for row in {*songs.tolist(), *cells} if cells.get(row, True)), dtype=np.intp)
        if cells or (has_labels and record.is_value):
            members[record.tag.name] = songs
    known = standings.has_value(key, answers=answers) & has_labels
    is_class = standings.is_class(key)
    category = Category(standings.category_name(key), list(members), list(members.values()), known, is_class)
    positive_only = bool(taught) and not (is_class or known.any())
    known &= ~(lost & (category.tags_per_song() == 0))
    return replace(category, known=known, positive_only=positive_only, taught=taught)


def _answers(record: TagRecord) -> dict[int, bool]:
    return {row: record.said[row].standing == Standing.YOURS for row in record.rows(*ANSWERED)}


def _labelled_yeses(record: TagRecord) -> Indices:
    """Return the labels that a yes may have put into their files, without a mark to say so."""
    answers = ((row, record.said[row].answer) for row in record.rows(Standing.YOURS))
    unchecked = [row for row, answer in answers if answer and answer.how != CHECKED]
    return np.intersect1d(record.labelled, unchecked).astype(np.intp)
