"""The songs of a learner that sees all features as one matrix."""

from typing import NamedTuple

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.tags import UNKNOWN, Labels
from earmark.learning import base
from earmark.learning.scaling import Scaler


class TrainingSet(NamedTuple):
    """The songs that have data and a label, and statistics that no validation song has entered."""

    values: Floats
    labels: Labels
    groups: Indices
    training: Mask  # the others are the validation set
    priors: Floats
    scaler: Scaler

    @classmethod
    def of(cls, blocks: base.Blocks, labels: Labels, groups: Indices, validation: Mask | None) -> "TrainingSet":
        """Gather the arguments of `base.Learner.fit`."""
        labels, training = labels.with_weak_negatives(), base.training_rows(len(groups), validation)
        values = base.concatenate(blocks, list(blocks))
        usable = base.has_data(values) & (labels.truth != UNKNOWN).any(axis=1)
        statistics = base.priors(labels.rows(training)), Scaler.fit(values[training])
        return cls(values[usable], labels.rows(usable), groups[usable], training[usable], *statistics)
