"""Making a library's index."""

import numpy as np

from earmark.corpus.identity import Identify
from earmark.learning.base import Prediction
from earmark.learning.fusion import HeldOut
from earmark.pipeline.dataset import Dataset
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.scanning import tags_of
from earmark.search import similarity, stock
from earmark.search.index import Index
from earmark.search.quality import tag_qualities
from earmark.workspace.prediction_table import FileStates

FEATURES = tuple(similarity.WEIGHTS)  # that an index is made from


def build_index(
    dataset: Dataset, data: FeatureSet, identify: Identify, learned: Prediction | None, held_out: HeldOut | None
) -> Index:
    """Return the index. Without labels there is no model, and so neither `learned` nor `held_out`."""
    songs, labels, answered = dataset.corpus.songs, dataset.corpus.labels, dataset.corpus.answered
    standings, categories = dataset.corpus.standings, [*labels.categories, *stock.RECIPES]
    assert standings
    blocks = {name: data.block(name, data.everyone).matrix for name in FEATURES if name in data.features}
    space = similarity.fit_space(blocks, len(songs))
    hidden = Prediction(np.full(labels.truth.shape, np.nan, np.float32), np.zeros(labels.truth.shape, dtype=bool))
    if held_out:
        hidden.scores[held_out.rows], hidden.decisions[held_out.rows] = held_out.scores, held_out.decisions
    return Index(
        songs=songs,
        keys=[row.key for row in data.rows["audio"]] if "audio" in data.rows else [""] * len(songs),
        states=FileStates.of(identify([song.path for song in songs]), tags_of(songs, dataset.files), categories),
        evidence=standings.evidence,
        labels=labels,
        learned=learned or hidden,
        held_out=hidden,
        qualities=tag_qualities(labels, *hidden, held_out.by_group, answered) if held_out else [],
        logits=stock.network_logits(blocks, len(songs)),
        vectors=space.place(blocks, len(songs)),
        space=space,
        settings=dataset.settings.model_dump(mode="json", exclude_unset=True, exclude={"services"}),
        truth_before_answers=answered.truth_before if answered else None,
    )
