"""From each song's label values to the tags that can be learned."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import folded, spelling_key, tidy
from earmark.corpus.songs import UNKNOWN, Labels, Skipped, Tag
from earmark.errors import UserError, nearest


@dataclass(frozen=True)
class Category:
    """`members[i]` are the songs that have `tags[i]`, and `known` marks those whose labels are given.

    Each tag keeps a list, not a column, as a free-text field can have as many values as there are songs.
    """

    name: str
    tags: list[str]
    members: list[NDArray[np.intp]]
    known: NDArray[np.bool_]
    is_class: bool = False

    def tags_per_song(self) -> NDArray[np.intp]:
        """Return how many of the tags each song has."""
        return np.bincount(np.concatenate([np.empty(0, np.intp), *self.members]), minlength=len(self.known))


def from_values(name: str, values: Sequence[Sequence[str]]) -> Category:
    """Gather each song's values. Spellings that fold alike are one tag, shown in the commonest of them."""
    songs_of: dict[str, list[int]] = {}
    for song, texts in enumerate(values):
        for text in texts:
            songs_of.setdefault(text, []).append(song)
    spellings: dict[str, Counter[str]] = {}
    members: dict[str, list[int]] = {}
    for text, songs in sorted(songs_of.items()):
        spellings.setdefault(folded(text), Counter())[tidy(text)] += len(songs)
        members.setdefault(folded(text), []).extend(songs)
    keys = sorted(members)
    tags = [spellings[key].most_common(1)[0][0] for key in keys]
    known = np.array([bool(texts) for texts in values], dtype=bool)
    return Category(name, tags, [np.unique(members[key]) for key in keys], known)


def from_flags(name: str, tags: list[str], flags: NDArray[np.int8]) -> Category:
    """Gather a (songs, tags) matrix of 1, 0 and `UNKNOWN`. A song is unknown only if its whole row is."""
    return Category(name, tags, [np.flatnonzero(column == 1) for column in flags.T], (flags != UNKNOWN).any(axis=1))


def choose_tags(
    categories: list[Category], *, min_songs: int, empty_means: str, only_tags: list[str] | None, source: str
) -> tuple[Labels, list[Skipped]]:
    """Return the tags with enough songs on both sides, and a reason for each of the others."""
    wanted = None if only_tags is None else _named_tags(categories, only_tags)
    tags: list[Tag] = []
    blocks = []
    skipped = []
    for category in categories:
        known = category.tags_per_song() == 1 if category.is_class else category.known | (empty_means == "negative")
        labelled = int(known.sum())
        candidates = {
            tag: songs
            for name, songs in zip(category.tags, category.members, strict=True)
            if (tag := Tag(category.name, name)) and (wanted is None or tag in wanted)
        }
        faults = {tag: _fault(len(songs), labelled, min_songs, category.is_class) for tag, songs in candidates.items()}
        kept = [tag for tag, fault in faults.items() if not fault]
        if category.is_class and len(kept) == 1:
            faults[kept.pop()] = "no other class has enough songs"
        skipped += [Skipped(tag.name, "", "tag", f"{tag.category}: {fault}") for tag, fault in faults.items() if fault]
        block = np.zeros((len(known), len(kept)), dtype=np.int8)
        for column, tag in enumerate(kept):
            block[candidates[tag], column] = 1
        block[~(block.any(axis=1) if category.is_class else known)] = UNKNOWN
        tags += kept
        blocks.append(block)
    if not tags:
        raise UserError(f"{source}: no tag can be learned. {_advice(categories, min_songs)}")
    used = {tag.category for tag in tags}
    classes = tuple(category.name for category in categories if category.is_class and category.name in used)
    return Labels(tags, np.hstack(blocks), classes), skipped


def unlearned_songs(categories: list[Category], labels: Labels) -> dict[str, list[int]]:
    """Return the songs of each category that have a value of their own, yet are unknown in `labels`."""
    known = {category.name: category.known for category in categories}
    rows = {
        name: np.flatnonzero(known[name] & (labels.truth[:, columns] == UNKNOWN).all(axis=1)).tolist()
        for name, columns in labels.categories.items()
    }
    return {name: songs for name, songs in rows.items() if songs}


def _fault(count: int, labelled: int, min_songs: int, is_class: bool) -> str:
    if count < min_songs:
        return f"on {count} of the songs, fewer than min_songs ({min_songs})"
    if count == labelled:
        return "on every labelled song"
    if labelled - count < min_songs and not is_class:
        return f"absent from only {labelled - count} of the labelled songs, fewer than min_songs ({min_songs})"
    return ""


def _advice(categories: list[Category], min_songs: int) -> str:
    counts = [
        (len(songs), name, category)
        for category in categories
        for name, songs in zip(category.tags, category.members, strict=True)
    ]
    if not counts:
        return f"No song has a value for {' or '.join(repr(category.name) for category in categories) or 'any label'}."
    count, name, category = max(counts, key=lambda entry: entry[0])
    advice = (
        f"A tag needs min_songs ({min_songs}) labelled songs with it and as many without; the commonest, {name!r}, "
        f"is on {count} of {category.known.sum()}. Label more songs or lower min_songs."
    )
    if count >= min_songs and not category.is_class and not category.known.all():
        advice += " If a song with no label has none of the tags, set `empty_means: negative`."
    return advice


def _named_tags(categories: list[Category], names: list[str]) -> set[Tag]:
    """Return the tags that `only_tags` names, each as `name` or as `category: name`."""
    tags = [Tag(category.name, name) for category in categories for name in category.tags]
    by_name: dict[str, set[Tag]] = {}
    for tag in tags:
        for spelling in (tag.name, f"{tag.category}:{tag.name}", f"{tag.category}: {tag.name}"):
            by_name.setdefault(folded(spelling), set()).add(tag)
    for spelling, named in list(by_name.items()):
        by_name.setdefault(spelling_key(spelling), named)
    keys = [folded(name) if folded(name) in by_name else spelling_key(name) for name in names]
    for name, key in zip(names, keys, strict=True):
        if key not in by_name:
            raise UserError(f"only_tags: no song has the tag {name!r}.{nearest(name, [tag.name for tag in tags])}")
    return {tag for key in keys for tag in by_name[key]}
