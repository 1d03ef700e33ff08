"""Making a library's index."""

from collections.abc import Collection

import numpy as np

from earmark._util.text import name_key
from earmark.experiment.dataset import Dataset
from earmark.experiment.feature_set import FeatureSet
from earmark.learning.base import Prediction
from earmark.learning.fusion import HeldOut
from earmark.library import likeness
from earmark.library.index import Index
from earmark.library.quality import tag_qualities
from earmark.library.stock import network_logits

FEATURES = tuple(likeness.WEIGHTS)  # that an index is made from
SHOWN_FIELDS = ("genre", "mood")


def build_index(dataset: Dataset, data: FeatureSet, learned: Prediction | None, held_out: HeldOut | None) -> Index:
    """Return the index. Without labels there is no model, and so neither `learned` nor `held_out`."""
    songs, labels, answered = dataset.corpus.songs, dataset.corpus.labels, dataset.corpus.answered
    blocks = {name: data.block(name, data.everyone).matrix for name in FEATURES if name in data.features}
    space = likeness.fit_space(blocks, len(songs))
    hidden = Prediction(np.full(labels.truth.shape, np.nan, np.float32), np.zeros(labels.truth.shape, dtype=bool))
    if held_out:
        hidden.scores[held_out.rows], hidden.decisions[held_out.rows] = held_out.scores, held_out.decisions
    return Index(
        songs=songs,
        keys=[row.key for row in data.rows["audio"]] if "audio" in data.rows else [""] * len(songs),
        fields=_fields(dataset, {*SHOWN_FIELDS, *map(name_key, labels.categories)}),
        labels=labels,
        learned=learned or hidden,
        held_out=hidden,
        qualities=tag_qualities(labels, *hidden, held_out.by_group, answered) if held_out else [],
        logits=network_logits(blocks, len(songs)),
        vectors=space.place(blocks, len(songs)),
        space=space,
        settings=dataset.settings.model_dump(mode="json", exclude_unset=True, exclude={"services"}),
        truth_before_answers=answered.truth_before if answered else None,
    )


def _fields(dataset: Dataset, wanted: Collection[str]) -> list[dict[str, list[str]]]:
    every = [
        dataset.files[song.path].embedded.fields if song.path in dataset.files else {} for song in dataset.corpus.songs
    ]
    names = {name for name in set().union(*every) if name_key(name) in wanted}
    return [{name: texts for name, texts in fields.items() if name in names} for fields in every]
