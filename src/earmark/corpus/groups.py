"""Groups for cross-validation: which songs must stay in one fold."""

import re
import unicodedata

import numpy as np

from earmark._util.text import folded, name_key
from earmark.corpus.fields import Fields
from earmark.corpus.tags import Labels

# What rippers and players write where they know no name.
_PLACEHOLDER = re.compile(r"[<\[(]?(unknown( artist| album)?|various( artists)?|v\.a\.|v/a|no artist)[>\])]?")
# Where the first name of a folded credit ends. Cutting a band's own name short at worst joins two groups, whereas
# keeping a guest would leak an artist into the test fold. The slash of `AC/DC` comes too early to count. A joining word
# is cut at the end too, or `Lil Nas X` would be parted from `Lil Nas X feat. B`.
_END_OF_FIRST_NAME = re.compile(
    r"[;、|\\]|\s*[&+×•·]\s|\s/|(?<=.{3})[/&]|\s?[(\[]|\s[fw]/|[-_\s](?:feat|ft|featuring|vs|pres)[-_.:\s]"
    r"|\s(?:f\.|with|versus|x|and|und|et|y|e|con|avec|mit|meets|presents|duet|-)(?:[\s,]|$)"
)
_ARTICLE = "(?:the|die|los|las|les)"
_ARTICLE_OR_ENSEMBLE = re.compile(
    rf"^{_ARTICLE}\s|,\s?{_ARTICLE}$|\s(?:trio|quartet|quintet|sextet|septet|octet|band|group|orchestra)$"
)


def group_key(text: str) -> str:
    """Fold a name, accents too, so that `Björk` and `BJORK` stay together. A placeholder is no name."""
    key = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", folded(text))).replace("’", "'")
    return "" if _PLACEHOLDER.fullmatch(key) else unicodedata.normalize("NFC", key)


def artist_groups(credits: list[str]) -> list[str]:
    """Return the group of each credit: its first artist, without guests, article or punctuation.

    `A`, `A feat. B`, `A & His Orchestra`, `A Trio`, `The A` and `A, The` are one group, as are `Jay-Z` and `Jay Z`.
    """
    names = {credit: _first_name(credit) for credit in sorted(set(credits))}
    commas_kept = 1 if _are_surnames_first(set(names.values())) else 0
    group_of: dict[str, str] = {}
    by_letters: dict[str, str] = {}
    for credit, name in names.items():
        first = group_key(_ARTICLE_OR_ENSEMBLE.sub("", ",".join(name.split(",")[: commas_kept + 1]).strip()))
        group_of[credit] = by_letters.setdefault(re.sub(r"[-\u2010-\u2015\s._'!/]", "", first) or first, first)
    return [group_of[credit] for credit in credits]


def _first_name(credit: str) -> str:
    """Cut a credit at all that can part two artists, but for commas."""
    key = group_key(credit)
    end = _END_OF_FIRST_NAME.search(key, 1)
    return _ARTICLE_OR_ENSEMBLE.sub("", key[: end.start()].strip() if end else key)


def _are_surnames_first(names: set[str]) -> bool:
    """Tell a catalogue of `Smith, Bessie` from one of `Artist, Guest`: a surname is one word, and no artist itself."""
    heads = {name.partition(",")[0].strip() for name in names if "," in name}
    surnames = [head for head in heads if " " not in head and head not in names]
    return len(surnames) >= max(20, 0.85 * len(heads))


def song_groups(fields: Fields, labels: Labels, group_by: str) -> list[str]:
    """Return each song's group, which is empty where the song is a group of its own."""
    if group_by == "none":
        return [""] * len(fields.songs)
    groups = _keys(fields, group_by)
    is_seen = np.array([song.split != "test" for song in fields.songs])
    for name, columns in labels.categories.items():
        members = [np.flatnonzero((labels.truth[:, column] == 1) & is_seen).tolist() for column in columns]
        # `classes: folder` over a folder per artist is artist identification under another name.
        same = name in labels.classes and all(
            groups[songs[0]] and len({groups[song] for song in songs}) == 1 for songs in members
        )
        if same or name_key(name) == name_key(group_by):
            return _finer_groups(fields, groups, members, f"{name!r} is to be predicted, so folds are not grouped by")
    if not any(groups):
        fields.notes.append(
            f"No song has a value for {group_by!r}, so `group_by` grouped nothing: songs by one artist may be in "
            "both the training and the test set unnoticed, and scores may be optimistic."
        )
    return groups


def _keys(fields: Fields, name: str) -> list[str]:
    if name_key(name) in ("artist", "album", "title"):
        texts = [getattr(song, name_key(name)) for song in fields.songs]
        if name_key(name) != "artist" and not any(texts) and fields.values(name) is None:
            raise fields.unknown("group_by", name)
    elif (values := fields.values(name)) is not None:
        texts = ["; ".join(song if _names_artists(name) else sorted(set(song))) for song in values]
    else:
        raise fields.unknown("group_by", name)
    if _names_artists(name):
        return artist_groups(texts)
    keys = {text: group_key(text) for text in set(texts)}
    return [keys[text] for text in texts]


def _names_artists(name: str) -> bool:
    return name_key(name).endswith(("artist", "artists", "artistname", "performer"))


def _finer_groups(fields: Fields, groups: list[str], members: list[list[int]], reason: str) -> list[str]:
    """Group by album, unless most classes have just one, which would leave nothing to learn them from."""
    albums = [group_key(song.album) for song in fields.songs]
    spread = [len({albums[song] or song for song in songs}) > 1 for songs in members]
    if any(albums) and 2 * sum(spread) > len(spread):
        fields.notes.append(f"{reason} it but by album.")
        return [album and f"{group}: {album}" for group, album in zip(groups, albums, strict=True)]
    fields.notes.append(f"{reason} it but by song, for want of several albums each; scores may be optimistic.")
    return [""] * len(groups)
