"""Assigning the songs of an experiment to folds."""

from dataclasses import dataclass

import numpy as np

from earmark._util.types import Indices
from earmark.errors import UserError
from earmark.experiment.feature_set import FeatureSet
from earmark.experiment.folds import crossing, linked_groups, same_value_pairs, stratified_folds
from earmark.experiment.selection import Selection
from earmark.settings import Settings


@dataclass(frozen=True)
class Split:
    """The fold of each of the selection's `rows`, as an index into `names`."""

    folds: Indices
    names: list[str]
    notes: list[str]


def split_songs(data: FeatureSet, selection: Selection, settings: Settings) -> Split:
    """Obey the `fold` column, or else deal the groups into folds that balance every tag."""
    rows, groups, copies, notes = selection.rows, selection.groups, selection.copies, []
    songs = [data.corpus.songs[row] for row in rows]
    if songs[0].fold:
        names = sorted({song.fold for song in songs}, key=lambda name: (len(name), name))
        folds = np.array([names.index(song.fold) for song in songs])
        given_groups = linked_groups(len(rows), same_value_pairs([song.group for song in songs]))
        for what, numbers in ((f"values of `{settings.group_by}`", given_groups), ("duplicated recordings", copies)):
            if len(split_up := crossing(numbers, folds)):
                firsts = [songs[int(np.argmax(numbers == number))] for number in split_up[:10]]
                shown = ", ".join(song.id if numbers is copies else song.group for song in firsts)
                notes.append(
                    f"The `fold` column is obeyed, but {len(split_up)} {what} cross its folds, which flatters the "
                    f"scores: {shown}{', ...' if len(split_up) > 10 else '.'}"
                )
    else:
        count = min(settings.folds, len(np.unique(groups)))
        folds = stratified_folds(data.corpus.labels.truth[rows], groups, count, settings.seed)
        names = [str(fold) for fold in range(count)]
        if 1 < count < settings.folds:
            notes.append(
                f"There are only {count} groups of songs to keep apart, so {count} folds, not {settings.folds}."
            )
    if len(names) < 2:
        raise UserError(
            f"all usable labelled songs fall in one fold, by the `fold` column, by `group_by: {settings.group_by}` or "
            "as copies of one recording. Add songs, or set `group_by` to another column or to `none`."
        )
    return Split(folds, names, notes)
