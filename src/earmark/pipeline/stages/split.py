"""Stage 4: assigning the songs to folds, or to the parts of a fixed split."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark._util.text import some
from earmark._util.types import Indices
from earmark.corpus.songs import SPLITS, Song
from earmark.errors import UserError
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.folds import crossing, linked_groups, same_value_pairs, stratified_folds
from earmark.pipeline.stages.select import Selection
from earmark.settings import Settings

TRAIN, VALIDATION, TEST = range(len(SPLITS))


class Trial(NamedTuple):
    """One fold of one repeat. Songs are indices within the selection's `rows`."""

    repeat: int
    seed: int
    train: Indices
    validation: Indices  # empty unless a fixed split has that part
    test: Indices


@dataclass(frozen=True)
class Split:
    """`repeats` holds, for each of `seeds`, the fold of each of the selection's `rows`, as an index into `names`.

    The names of a fixed split are `SPLITS`.
    """

    repeats: list[Indices]
    seeds: list[int]
    names: list[str]
    notes: list[str]
    is_fixed: bool = False

    @property
    def folds(self) -> Indices:
        """Those of the first repeat."""
        return self.repeats[0]

    @property
    def trial_count(self) -> int:
        """How often each system is trained."""
        return len(self.repeats) * (1 if self.is_fixed else len(self.names))

    def trial(self, number: int) -> Trial:
        """Return one of the `trial_count` trials, which go repeat by repeat."""
        repeat, fold = divmod(number, self.trial_count // len(self.repeats))
        parts = self.repeats[repeat] if self.is_fixed else np.where(self.repeats[repeat] == fold, TEST, TRAIN)
        return Trial(repeat, self.seeds[repeat], *(np.flatnonzero(parts == part) for part in (TRAIN, VALIDATION, TEST)))


def split_songs(data: FeatureSet, selection: Selection, settings: Settings) -> Split:
    """Obey a fixed split or the `fold` column, or else deal the groups into folds that balance every tag."""
    rows, groups, notes = selection.rows, selection.groups, []
    songs = [data.corpus.songs[row] for row in rows]
    seeds = [(settings.seed + repeat) % 2**32 for repeat in range(settings.repeats)]
    if songs[0].split:
        parts = np.array([SPLITS.index(song.split) for song in songs])
        for part in (TRAIN, TEST):
            if part not in parts:
                raise UserError(f"no labelled {SPLITS[part]} song has usable audio, lyrics, a cover or a table row.")
        notes = _crossings("The fixed split", "parts", songs, parts, selection, settings)
        return Split([parts] * len(seeds), seeds, list(SPLITS), notes, is_fixed=True)
    if songs[0].fold:
        names = sorted({song.fold for song in songs}, key=lambda name: (len(name), name))
        repeats = [np.array([names.index(song.fold) for song in songs])] * len(seeds)
        notes = _crossings("The `fold` column", "folds", songs, repeats[0], selection, settings)
        if len(seeds) > 1:
            notes.append("The `fold` column is the same in all `repeats`, which differ only in the seed of the fits.")
    else:
        count = min(settings.folds, len(np.unique(groups)))
        repeats = [stratified_folds(data.corpus.labels.truth[rows], groups, count, seed) for seed in seeds]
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
    return Split(repeats, seeds, names, notes)


def _crossings(
    given: str, pieces: str, songs: list[Song], folds: Indices, selection: Selection, settings: Settings
) -> list[str]:
    """Return notes on the groups and the recordings that a user's own division splits up."""
    groups, copies = linked_groups(len(songs), same_value_pairs([song.group for song in songs])), selection.copies
    notes = []
    for what, numbers in ((f"values of `{settings.group_by}`", groups), ("duplicated recordings", copies)):
        if len(split_up := crossing(numbers, folds)):
            firsts = (songs[row] for row in np.unique(numbers, return_index=True)[1][split_up])
            shown = some([song.id if numbers is copies else song.group for song in firsts], 10)
            notes.append(
                f"{given} is obeyed, but {len(split_up)} {what} cross its {pieces}, which flatters the scores: {shown}."
            )
    return notes
