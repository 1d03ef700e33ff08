"""Which songs must stay in one fold."""

import re
import unicodedata

import numpy as np

from earmark._util.text import folded, name_key
from earmark.corpus.fields import Fields
from earmark.corpus.songs import Labels

# What rippers and players write where they know no name.
_PLACEHOLDER = re.compile(r"[<\[(]?(unknown( artist| album)?|various artists|no artist)[>\])]?")


def group_key(text: str) -> str:
    """Fold a name, accents too, so that `Björk` and `BJORK` stay together. A placeholder is no name."""
    key = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", folded(text))).replace("’", "'")
    return "" if _PLACEHOLDER.fullmatch(key) else unicodedata.normalize("NFC", key)


def song_groups(fields: Fields, labels: Labels, group_by: str) -> list[str]:
    """Return each song's group, which is empty where the song is a group of its own."""
    if group_by == "none":
        return [""] * len(fields.songs)
    groups = _keys(fields, group_by)
    for name, columns in labels.categories.items():
        members = [np.flatnonzero(labels.truth[:, column] == 1).tolist() for column in columns]
        # `classes: folder` over a folder per artist is artist identification under another name.
        same = name in labels.classes and all(
            groups[songs[0]] and len({groups[song] for song in songs}) == 1 for songs in members
        )
        if same or name_key(name) == name_key(group_by):
            return _finer_groups(fields, groups, members, f"{name!r} is to be predicted, so folds are not grouped by")
    return groups


def _keys(fields: Fields, name: str) -> list[str]:
    if name_key(name) in ("artist", "album", "title"):
        texts = [getattr(song, name_key(name)) for song in fields.songs]
        if name_key(name) == "artist":  # A song with guests stays with the rest of its first artist's.
            texts = [text.partition(";")[0] for text in texts]
        elif not any(texts) and fields.values(name) is None:
            raise fields.unknown("group_by", name)
    elif (values := fields.values(name)) is not None:
        texts = ["; ".join(sorted(set(song))) for song in values]
    else:
        raise fields.unknown("group_by", name)
    keys = {text: group_key(text) for text in set(texts)}
    return [keys[text] for text in texts]


def _finer_groups(fields: Fields, groups: list[str], members: list[list[int]], reason: str) -> list[str]:
    """Group by album, unless most classes have just one, which would leave nothing to learn them from."""
    albums = [group_key(song.album) for song in fields.songs]
    spread = [len({albums[song] or song for song in songs}) > 1 for songs in members]
    if any(albums) and 2 * sum(spread) > len(spread):
        fields.notes.append(f"{reason} it but by album.")
        return [album and f"{group}: {album}" for group, album in zip(groups, albums, strict=True)]
    fields.notes.append(f"{reason} it but by song, for want of several albums each; scores may be optimistic.")
    return [""] * len(groups)
