"""From each song's label values to the tags that can be learned."""

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import folded, some, spelling_key
from earmark.corpus.tags import UNKNOWN, Category, Labels, Tag
from earmark.errors import UserError, nearest
from earmark.settings import Settings

NOT_SHARED = "not in the test table"
MIN_EXAMPLES = 3  # the songs that a tag needs if it was taught by a playlist or by answers


def choose_tags(
    categories: list[Category], settings: Settings, splits: NDArray[np.str_], notes: list[str], *, is_cross_corpus: bool
) -> tuple[Labels, dict[Tag, str]]:
    """Return the tags with enough songs on both sides, which may be none, and a reason for each of the others.

    `splits` holds each song's part of a fixed split, if there is one; only the training songs then count.
    Across two corpora, a tag must also be in the vocabulary of the test songs, if these have labels.
    """
    wanted = None if settings.only_tags is None else _named_tags(categories, settings.only_tags)
    counted, test = (splits == "train") | (splits == "").all(), splits == "test"
    must_share = is_cross_corpus and any(category.known[test].any() for category in categories)
    tags: list[Tag] = []
    blocks = [np.empty((len(splits), 0), dtype=np.int8)]
    left_out, unshared = dict[Tag, str](), 0
    for category in categories:
        known = _known(category, settings.empty_means)
        songs_of = {
            name: songs
            for name, songs in zip(category.tags, category.members, strict=True)
            if wanted is None or Tag(category.name, name) in wanted
        }
        faults = _faults(category, songs_of, known, counted, settings.min_songs)
        if must_share:
            lacking = [name for name, songs in songs_of.items() if not (faults[name] or test[songs].any())]
            faults, unshared = faults | dict.fromkeys(lacking, NOT_SHARED), unshared + len(lacking)
        kept = [name for name, fault in faults.items() if not fault]
        if category.is_class and len(kept) == 1:
            faults[kept.pop()] = "no other class has enough songs"
        left_out |= {Tag(category.name, name): fault for name, fault in faults.items() if fault}
        tags += [Tag(category.name, name) for name in kept]
        blocks.append(_block(category, {name: songs_of[name] for name in kept}, known))
    if tags and unshared:
        notes.append(f"The tables share {len(tags)} tags; {unshared} more are {NOT_SHARED}.")
    truth = np.hstack(blocks)
    if settings.drop_untagged:
        truth[~(truth == 1).any(axis=1)] = UNKNOWN
    used = [category for category in categories if category.name in {tag.category for tag in tags}]
    classes = tuple(category.name for category in used if category.is_class)
    return Labels(tags, truth, classes, tuple(category.name for category in used if category.positive_only)), left_out


def truth_of(categories: list[Category], labels: Labels, empty_means: str) -> NDArray[np.int8]:
    """Return what other categories of the same songs say of the tags in `labels`, in the shape of its `truth`."""
    truth = np.full_like(labels.truth, UNKNOWN)
    for category in categories:
        if (columns := labels.categories.get(category.name)) is not None:
            members = dict(zip(category.tags, category.members, strict=True))
            names = (labels.tags[column].name for column in columns)
            songs_of = {name: members.get(name, np.empty(0, np.intp)) for name in names}
            truth[:, columns] = _block(category, songs_of, _known(category, empty_means))
    return truth


def _known(category: Category, empty_means: str) -> NDArray[np.bool_]:
    """Return the songs that lack each tag which they are not said to have."""
    if category.is_class:
        return category.tags_per_song() == 1
    return category.known | (empty_means == "negative" and not category.positive_only)


def _block(category: Category, songs_of: dict[str, NDArray[np.intp]], known: NDArray[np.bool_]) -> NDArray[np.int8]:
    block = np.zeros((len(known), len(songs_of)), dtype=np.int8)
    for column, songs in enumerate(songs_of.values()):
        block[songs, column] = 1
    block[~(block.any(axis=1) if category.is_class else known)] = UNKNOWN
    for column, name in enumerate(songs_of):
        cells = category.taught.get(name, {})
        block[list(cells), column] = list(cells.values())
    return block


def _faults(
    category: Category,
    songs_of: dict[str, NDArray[np.intp]],
    known: NDArray[np.bool_],
    counted: NDArray[np.bool_],
    min_songs: int,
) -> dict[str, str]:
    """Return why each tag cannot be learned from the `counted` songs, or an empty text if it can."""
    judged = counted if category.positive_only else counted & known
    labelled, what = int(judged.sum()), "songs" if counted.all() else "training songs"
    faults = {}
    for name, songs in songs_of.items():
        cells = category.taught.get(name, {})
        count = int(counted[songs].sum())
        without = labelled - int(judged[songs].sum())
        without += sum(not yes and counted[song] and not judged[song] for song, yes in cells.items())
        needed, limit = min_songs, f"min_songs ({min_songs})"
        if category.positive_only or (any(cells.values()) and min_songs > MIN_EXAMPLES):
            needed, limit = MIN_EXAMPLES, f"the {MIN_EXAMPLES} that start a tag"
        faults[name] = ""
        if count < needed:
            faults[name] = f"on {count} of the {what}, fewer than {limit}"
        elif not without:
            faults[name] = "on every labelled song"
        elif without < needed and not (category.is_class or category.positive_only):
            faults[name] = f"absent from only {without} of the labelled {what}, fewer than {limit}"
    return faults


def why_no_tags(categories: list[Category], left_out: dict[Tag, str], min_songs: int, *, has_split: bool) -> str:
    """Return advice for a corpus in which `choose_tags` found nothing to learn."""
    counts = [
        (len(songs), name, category)
        for category in categories
        for name, songs in zip(category.tags, category.members, strict=True)
    ]
    if not counts:
        return f"No song has a value for {' or '.join(repr(category.name) for category in categories) or 'any label'}."
    count, name, category = max(counts, key=lambda entry: entry[0])
    if category.positive_only or count >= min_songs:
        reasons = [f"{tag.name!r} ({tag.category}: {fault})" for tag, fault in left_out.items()]
        if category.positive_only or category.is_class or category.known.all() or has_split:
            return f"Left out: {some(reasons, 3, '; ')}."
    advice = (
        f"A tag needs min_songs ({min_songs}) labelled songs with it and as many without; the commonest, {name!r}, "
        f"is on {count} of {category.known.sum()}. Label more songs or lower min_songs."
    )
    if count >= min_songs:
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
