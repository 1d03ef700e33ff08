"""The stock tags under a user's answers and edits, while these are too few to learn from."""

from dataclasses import replace

from earmark._util.types import Mask
from earmark.corpus.answers import TagNames, stored_edits, tag_key
from earmark.corpus.songs import Labels
from earmark.experiment.dataset import Dataset
from earmark.library import stock


def answered_stock(dataset: Dataset, asked: Mask) -> tuple[Labels, Mask]:
    """Return the stock tags as they are now called, and `asked` without deleted tags and answered cells."""
    names, answered = TagNames(stored_edits(dataset.settings.answers)), dataset.corpus.answered
    cells = {tag_key(tag): list(rows) for tag, rows in answered.cells.items()} if answered else {}
    tags, asked = [], asked.copy()
    for column, tag in enumerate(stock.TAGS):
        current = names.current(tag)
        asked[cells.get(tag_key(current), []) if current else slice(None), column] = False
        tags.append(current or tag)
    return replace(stock.LABELS, tags=tags), asked
