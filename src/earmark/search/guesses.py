"""A library's guesses: the user's model where it has been taught, and the stock tags everywhere else."""

import numpy as np

from earmark._util.text import name_key
from earmark.corpus.tags import Labels, Tag
from earmark.labels.standings import Standings
from earmark.learning.base import Prediction
from earmark.search import stock
from earmark.search.index import Index
from earmark.workspace.prediction_table import renamed


def predicted_tags(index: Index, standings: Standings) -> tuple[list[Tag | None], list[Tag | None]]:
    """Return what each learned tag and each stock tag is now called, or None for one that gives no guesses.

    A category is taught once the model has learned one of its tags from the user's own labels. Answers alone replace
    only the stock tag that they are about.
    """
    learned = list(map(standings.current_of_written, index.labels.tags))
    has_labels = (index.own_truth == 1).any(axis=0)
    taught = {name_key(tag.category) for tag, has in zip(index.labels.tags, has_labels, strict=True) if has}
    current = (None if tag.category in taught else standings.current(tag) for tag in stock.TAGS)
    is_heard = not np.isnan(index.logits).all()
    return learned, [tag if is_heard and tag not in learned else None for tag in current]


def library_prediction(index: Index, standings: Standings) -> tuple[Labels, Prediction]:
    """Return all the tags that give guesses, with their scores for the songs of the index."""
    learned, from_stock = predicted_tags(index, standings)
    both = Prediction(*(np.hstack(parts) for parts in zip(index.learned, index.stock, strict=True)))
    return renamed([*learned, *from_stock], both)
