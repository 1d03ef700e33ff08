"""What a whole album shares must not vouch for a held-out song.

A compilation's artists fall in different groups, and its one cover would tell a learner the labels of them all.
Joining those artists could chain a library into one group, so the shared value is treated as missing instead.
"""

from collections.abc import Iterable

import numpy as np

from earmark._util.digests import digest
from earmark._util.types import Indices, Mask
from earmark.corpus.groups import group_key
from earmark.learning.fusion.tasks import LEAST_GROUPS
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.folds import linked_groups, same_value_pairs


def shared_values(data: FeatureSet, names: Iterable[str], rows: Indices) -> dict[str, Indices]:
    """Number the songs, for each feature in which some share a value, so that those which do have one number.

    Covers are shared by the songs of one album, however each was scaled, and by songs with the same picture.
    Lyrics, social tags and rows of a table are shared where they are the same within an album.
    """
    keys = {album: group_key(album) for album in {data.corpus.songs[row].album for row in rows}}
    albums = [keys[data.corpus.songs[row].album] for row in rows]
    shared = {}
    for name in names:
        source = data.features[name].source if name in data.features else "table"
        if source == "audio" or not (source == "cover" or any(albums)):
            continue
        values = _identities(data, name, rows)
        if source == "cover":
            links = [values, [value and album for value, album in zip(values, albums, strict=True)]]
        else:
            links = [[value and album and value + album for value, album in zip(values, albums, strict=True)]]
        numbers = linked_groups(len(rows), *map(same_value_pairs, links))
        if numbers.max() + 1 < len(rows):
            shared[name] = numbers
    return shared


def withheld(shared: Indices, train: Indices, groups: Indices) -> Mask:
    """Return which songs must go without a feature, given its `shared_values`, and the `groups` of the `train` songs.

    Each value stays with one group of training songs, the first that has it, and with test songs only if none has it.
    """
    # With so few groups the tagger validates on single songs.
    units = groups if len(np.unique(groups)) >= LEAST_GROUPS else np.arange(len(train))
    values, firsts = np.unique(shared[train], return_index=True)
    hidden = np.isin(shared, values)
    hidden[train] = units != units[firsts][np.searchsorted(values, shared[train])]
    return hidden


def _identities(data: FeatureSet, name: str, rows: Indices) -> list[str]:
    """Return a digest of what each song's feature was computed from, or nothing for a song that lacks it."""
    if name in data.tables:
        digests = [digest(data.tables[name].matrix[row].tobytes()) for row in rows]
    else:
        # A cover that could not be kept has descriptors, but no content key.
        keys = (data.rows[data.features[name].source][row].key for row in rows)
        digests = [key or digest(blob) for key, blob in zip(keys, data.values(name, rows).blobs(), strict=True)]
    return [each if has else "" for each, has in zip(digests, data.has_data(name)[rows], strict=True)]
