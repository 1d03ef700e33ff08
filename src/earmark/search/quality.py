"""How well each tag was learned, from the predictions for songs whose artist was held out."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from earmark._util.types import Floats, Mask
from earmark.corpus.tags import UNKNOWN, Answered, Labels, Tag
from earmark.evaluation.metrics import auc_per_tag
from earmark.labels.predictions import Predictions

LEAST_SONGS = 8  # held-out songs with a tag, for its figures to mean much
SAME_SONGS = 0.8  # two tags that share this much of their songs are one
KNOWN_AROC, CONFUSED_AROC = 0.75, 0.6


@dataclass(frozen=True)
class TagQuality:
    """Counts of songs for one tag. `tested`, `given` and `right` are among the held-out songs."""

    examples: int  # that have the tag in the user's labels
    tested: int  # that have it
    given: int  # that the model gave it, among those whose label is known
    right: int  # that have it and were given it
    by_artist: bool  # false if too few artists have the tag for the counts to say anything of other artists
    positive_only: bool  # taught by examples alone, so that a song without it is not known to be wrong
    from_answers: bool = False  # it has too few songs besides those that a model suggested

    @property
    def is_measured(self) -> bool:
        """Whether the counts are worth showing."""
        return self.by_artist and self.tested >= LEAST_SONGS and not self.from_answers


def tag_qualities(
    labels: Labels, held_out: Predictions, by_group: Mask, answered: Answered | None = None
) -> list[TagQuality]:
    """Count for each tag.

    A model chose the songs that were `answered`, so it is tested on the labels as they were before.
    """
    (_, scores, decisions), truth = held_out, answered.truth_before if answered else labels.truth
    positive, known = truth == 1, truth != UNKNOWN
    masks = labels.truth == 1, positive & ~np.isnan(scores), decisions & known, decisions & positive
    counts, qualities = np.transpose([mask.sum(axis=0) for mask in masks]).tolist(), []
    for column, (tag, (examples, tested, given, right)) in enumerate(zip(labels.tags, counts, strict=True)):
        from_answers = answered is not None and any(answered.cells.get(tag, {}).values()) and tested < LEAST_SONGS
        kinds = bool(by_group[column]), tag.category in labels.positive_only, from_answers
        qualities.append(TagQuality(examples, tested, given, right, *kinds))
    return qualities


def lookalikes(labels: Labels, scores: Floats) -> list[tuple[Tag, Tag]]:
    """Return the pairs of one category that look like one tag.

    Either nearly the same songs have both, or the held-out `scores` tell both from the rest, but not from each other.
    """
    positive = np.asfortranarray(labels.truth == 1)
    both = positive.T.astype(np.float32) @ positive.astype(np.float32)
    pairs = []
    for columns in labels.categories.values():
        for first, second in combinations(columns.tolist(), 2):
            either = both[first, first] + both[second, second] - both[first, second]
            if both[first, second] >= SAME_SONGS * either or _are_confused(labels, scores, positive, first, second):
                pairs.append((labels.tags[first], labels.tags[second]))
    return pairs


def _are_confused(labels: Labels, scores: Floats, positive: Mask, first: int, second: int) -> bool:
    one, other = np.flatnonzero(positive[:, first]), np.flatnonzero(positive[:, second])
    one, other = one[~positive[one, second]], other[~positive[other, first]]
    if min(len(one), len(other)) < LEAST_SONGS:
        return False
    ratios = [np.log(scores[rows, first].clip(1e-9) / scores[rows, second].clip(1e-9)) for rows in (one, other)]
    if not _aroc(*ratios) < CONFUSED_AROC:
        return False
    rest = ~positive[:, first] & ~positive[:, second]
    # Each tag's scores must single out the other's songs too.
    return all(
        _aroc(scores[rows, tag], scores[rest, tag]) > KNOWN_AROC for rows in (one, other) for tag in (first, second)
    )


def _aroc(higher: Floats, lower: Floats) -> float:
    """Return the chance that one of `higher` exceeds one of `lower`, or NaN if either has too few numbers."""
    higher, lower = higher[~np.isnan(higher)], lower[~np.isnan(lower)]
    if min(len(higher), len(lower)) < LEAST_SONGS:
        return np.nan
    truth = np.repeat(np.array([1, 0], dtype=np.int8), [len(higher), len(lower)])
    return float(auc_per_tag(truth[:, None], np.append(higher, lower)[:, None]).aroc[0])
