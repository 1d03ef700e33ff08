"""Label values as people type them: variant spellings, joined values, placeholders and aliases."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from earmark._util.text import folded, some, spelling_key, split_values, tidy
from earmark.corpus.tags import Category

# What rippers, shops and players write where they know no value, as `spelling_key` folds it.
_PLACEHOLDER = re.compile(
    r"[<\[(]?(unknown(genre|artist|album)?|(no|other|default)?genre|genreunknown|others?|misc\.?|miscellaneous|various"
    r"|none|null|n/?a|default|undefined|unspecified|unclassifi(ed|able)|uncategori[sz]ed|untagged|notset|255|[-?_.]+"
    r"|unbekannt(esgenre)?|sonstiges?|andere|(genre)?inconnu|autres?|(género)?desconocido|otros?|(genere)?sconosciuto"
    r"|altro|(gênero)?desconhecido|outros|onbekend|неизвестно|другое|其他|未知|その他|不明)[>\])]?"
)


def respell(category: Category, aliases: Mapping[str, str], *, typed: bool) -> tuple[Category, list[str]]:
    """Return the category with `aliases` applied, and a note each on what was merged, split and dropped.

    Values that were `typed` into the files' own fields are also merged across spaces and hyphens, split at `,` and
    `/` into the parts that occur on their own, and dropped if they are placeholders.
    """
    vocabulary = _Vocabulary(category, aliases, typed=typed)
    meanings = {text: vocabulary.meaning(text) for text in category.tags}
    changed = {text: tags for text, tags in meanings.items() if tags != [text]}
    if not changed:
        return category, []
    songs_of = dict(zip(category.tags, category.members, strict=True))
    sources: dict[str, list[str]] = {}
    for text, tags in meanings.items():
        for tag in tags:
            sources.setdefault(tag, []).append(text)
    tags = sorted(sources, key=folded)
    members = [np.unique(np.concatenate([songs_of[text] for text in sources[tag]])) for tag in tags]
    respelled = replace(category, tags=tags, members=members)
    only_placeholders = (category.tags_per_song() > 0) & (respelled.tags_per_song() == 0)

    changes: dict[str, list[str]] = {"Merged": [], "Split": [], "Dropped as no label": []}
    for text in sorted(changed, key=lambda text: -len(songs_of[text])):
        into = " and ".join(map(repr, changed[text]))
        kind = "Dropped as no label" if not into else "Split" if vocabulary.parts(text) else "Merged"
        changes[kind].append(f"{text!r} ({len(songs_of[text])})" + (f" into {into}" if into else ""))
    notes = [f"{kind} in {category.name}: {some(texts, 4)}." for kind, texts in changes.items() if texts]
    return replace(respelled, known=category.known & ~only_placeholders), notes


class _Vocabulary:
    """The tags that a category's values stand for on their own, each in its commonest spelling or its alias's."""

    def __init__(self, category: Category, aliases: Mapping[str, str], *, typed: bool) -> None:
        self._typed = typed
        self._key = spelling_key if typed else folded
        self._aliases = {spelling_key(text): split_values(tidy(tags)) for text, tags in aliases.items()}
        by_count = sorted(zip(category.tags, category.members, strict=True), key=lambda value: -len(value[1]))
        spellings = [tag for tags in self._aliases.values() for tag in tags] + [text for text, _ in by_count]
        self._spelling = {self._key(text): text for text in reversed(spellings)}

    def meaning(self, text: str) -> list[str]:
        """Return the tags of a value, which are none for a placeholder."""
        return list(dict.fromkeys(self.parts(text) or self._whole(text)))

    def parts(self, text: str) -> list[str]:
        """Return the tags of those parts of a joined value that also occur on their own."""
        separator = next((mark for mark in ",/" if mark in text), "")
        if not (self._typed and separator) or spelling_key(text) in self._aliases or _is_placeholder(text):
            return []
        return [tag for part in text.split(separator) for tag in self.parts(part) or self._whole(part)]

    def _whole(self, text: str) -> list[str]:
        names = self._aliases.get(spelling_key(text), [] if self._typed and _is_placeholder(text) else [text])
        return [self._spelling[key] for key in map(self._key, names) if key in self._spelling]


def _is_placeholder(text: str) -> bool:
    key = spelling_key(text)
    return bool(_PLACEHOLDER.fullmatch(key)) or all(
        _PLACEHOLDER.fullmatch(part or "-") for part in re.split("[,/]", key)
    )
