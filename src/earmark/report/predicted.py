"""What the saved model made of the songs that lack labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earmark._util.types import Indices
from earmark.corpus.cells import path_text
from earmark.corpus.songs import Corpus, Skipped, Song
from earmark.corpus.tags import Tag
from earmark.workspace.prediction_table import PredictionRow

MOST_SONGS = 300


class Tagging(NamedTuple):
    """The part of a run that its evaluation does not know."""

    corpus: Corpus  # all songs, labelled or not
    usable: Indices
    model_features: tuple[str, ...]  # what the saved model could learn from; empty if the run saves none
    rows: Sequence[PredictionRow]  # of `predictions.csv`
    start_seconds: float = 0  # of the excerpt


class PredictedSong(NamedTuple):
    """A song and its predicted tags with their probabilities. It may have none."""

    song: Song
    start_seconds: float  # NaN without usable audio
    tags: list[tuple[Tag, float]]


class Predicted(NamedTuple):
    """The predictions, by song and by tag."""

    songs: int  # those that lack a label in some category, and that the model could judge
    untagged: int  # those of them that got no tag
    shown: list[PredictedSong]
    by_tag: dict[Tag, list[tuple[PredictedSong, float]]]  # the commonest tag first, and its likeliest song


def predicted(tagging: Tagging, skipped: Sequence[Skipped]) -> Predicted:
    """Group the predictions. Of many songs, an even sample is shown, since the surest ones would flatter the model."""
    by_path: dict[str, list[tuple[Tag, float]]] = {}
    for path, category, tag, probability, *_ in tagging.rows:
        if tag and probability is not None:
            by_path.setdefault(path, []).append((Tag(category, tag), probability))
    unjudged, unheard = ({row.id for row in skipped if row.stage == stage} for stage in ("prediction", "audio"))
    asked = tagging.usable[tagging.corpus.unlabelled()[tagging.usable].any(axis=1)]
    songs = [
        PredictedSong(
            song,
            np.nan if song.id in unheard else tagging.start_seconds,
            by_path.get(path_text(song.path or song.id), []),
        )
        for song in (tagging.corpus.songs[row] for row in asked)
        if song.id not in unjudged
    ]
    by_tag: dict[Tag, list[tuple[PredictedSong, float]]] = {}
    for each in songs:
        for own, probability in each.tags:
            by_tag.setdefault(own, []).append((each, probability))
    for found in by_tag.values():
        found.sort(key=lambda pair: -pair[1])
    by_tag = dict(sorted(by_tag.items(), key=lambda item: -len(item[1])))
    sample = np.linspace(0, len(songs) - 1, min(len(songs), MOST_SONGS)).round().astype(int)
    return Predicted(len(songs), sum(not each.tags for each in songs), [songs[index] for index in sample], by_tag)
