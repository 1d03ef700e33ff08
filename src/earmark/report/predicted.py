"""The saved model's suggestions, as the page lists them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earmark.corpus.songs import Skipped, Song
from earmark.corpus.tags import Tag
from earmark.labels.predictions import Predictions

MOST_SONGS = 300


class Tagging(NamedTuple):
    """The part of a run that its evaluation does not know."""

    songs: list[Song]  # labelled or not
    suggestions: Predictions  # for what they lack
    model_features: tuple[str, ...]  # what the saved model could learn from; empty if the run saves none
    start_seconds: float  # of the excerpt


class ListedSong(NamedTuple):
    """A song and its predicted tags with their probabilities. It may have none."""

    song: Song
    start_seconds: float  # NaN without usable audio
    tags: list[tuple[Tag, float]]


class PredictionLists(NamedTuple):
    """The predictions, by song and by tag."""

    songs: int  # those that lack a label in some category, and that the model could judge
    untagged: int  # those of them that got no tag
    shown: list[ListedSong]
    by_tag: dict[Tag, list[tuple[ListedSong, float]]]  # the commonest tag first, and its likeliest song


def predicted(tagging: Tagging, skipped: Sequence[Skipped]) -> PredictionLists:
    """Group the predictions. Of many songs, an even sample is shown, since the surest ones would flatter the model."""
    (tags, scores, decisions), unread = tagging.suggestions, {row.id for row in skipped if row.stage == "audio"}
    places = {category: place for place, category in enumerate(tagging.suggestions.categories)}
    songs = []
    for row in np.flatnonzero(~np.isnan(scores).all(axis=1)):
        song, own = tagging.songs[row], [(tags[at], float(scores[row, at])) for at in np.flatnonzero(decisions[row])]
        own.sort(key=lambda pair: (places[pair[0].category], -pair[1]))
        songs.append(ListedSong(song, np.nan if song.id in unread else tagging.start_seconds, own))
    by_tag: dict[Tag, list[tuple[ListedSong, float]]] = {}
    for each in songs:
        for tag, probability in each.tags:
            by_tag.setdefault(tag, []).append((each, probability))
    for found in by_tag.values():
        found.sort(key=lambda pair: -pair[1])
    by_tag = dict(sorted(by_tag.items(), key=lambda item: -len(item[1])))
    sample = np.linspace(0, len(songs) - 1, min(len(songs), MOST_SONGS)).round().astype(int)
    return PredictionLists(len(songs), sum(not each.tags for each in songs), [songs[index] for index in sample], by_tag)
