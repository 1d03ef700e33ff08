"""Planning and making the changes that put predictions into the files' own tags."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from earmark._util.text import folded, name_key, split_values, tidy
from earmark.corpus.cells import path_text
from earmark.corpus.listing import Listings
from earmark.errors import Missing, UserError, nearest
from earmark.library.journal import Entry, Journal, one_at_a_time
from earmark.library.predictions import Prediction
from earmark.library.provenance import Origin, change_since, find_origins
from earmark.metadata.embedded import read_embedded
from earmark.metadata.guesses import MARK_FIELD, own_field
from earmark.metadata.retag import Edit, Receipt, Wanted, make_edits, plan_edits

# These identify a song or hold something other than words, so a tag added to one would spoil it.
_NOT_FOR_TAGS = re.compile(
    rf"title|album|date|bpm|track(number)?|.*lyrics|coverart|metadatablockpicture|{name_key(MARK_FIELD)}"
)


class Change(NamedTuple):
    path: Path
    edits: list[Edit]
    notes: list[str]  # what else it does to the file
    probabilities: Mapping[tuple[str, str], float] = MappingProxyType({})  # by field and value


class Fault(NamedTuple):
    path: str
    reason: str


class Plan(NamedTuple):
    changes: list[Change]
    faults: list[Fault]  # files that cannot be written
    stale: list[Fault]  # files that have changed since their prediction
    unchanged: int
    unused_categories: list[str]


Progress = Callable[[Change, Fault | None], object]


def plan_changes(predictions: Iterable[Prediction], *, field: str | None = None) -> Plan:
    """Return what writing predictions would change. No file is touched.

    By default each category replaces its `own_field`. `field="genre"` writes to that field instead, from the category
    of the same name or the only one; `field="genre=style,era"` names the categories. There the user's values stay,
    and earmark's earlier guesses go.
    """
    rows = list(predictions)
    categories = list({name_key(row.category): row.category for row in rows}.values())
    targets = _target_fields(categories, field)
    listings, here = Listings(), str(Path.cwd())
    located = {text: listings.locate(text, here)[0] for text in dict.fromkeys(row.path for row in rows)}
    by_name: dict[str, list[Prediction]] = {}
    for row in rows:
        by_name.setdefault(located[row.path], []).append(row)
    origins = find_origins(by_name)
    # Links are followed, so that two names of one file make one change, and the link stays a link.
    names: dict[Path, list[str]] = {}
    for name in by_name:
        names.setdefault(Path(os.path.realpath(name)), []).append(name)

    changes, faults, stale, unchanged = [], [], [], 0
    for path, own_names in names.items():
        fields: dict[str, list[Prediction]] = {}
        for row in (row for name in own_names for row in by_name[name]):
            if target := targets.get(name_key(row.category)):
                fields.setdefault(target, []).append(row)
        try:
            if not (change := _plan_file(path, fields)):
                unchanged += bool(fields)
            elif reason := _staleness(path, fields, [origins[name] for name in own_names if name in origins]):
                stale.append(Fault(path_text(path), reason))
            else:
                changes.append(change)
        except Missing as error:
            faults.append(Fault(path_text(path), str(error)))
    unused = [category for category in categories if name_key(category) not in targets]
    return Plan(changes, faults, stale, unchanged, unused)


def apply(plan: Plan, *, working_folder: Path = Path(), progress: Progress | None = None) -> list[Fault]:
    """Make the planned changes as one write that can be undone, and return the files that could not take theirs.

    Those are left as they were. `progress` is called after each file.
    """
    if not plan.changes:
        return []
    faults = []
    with one_at_a_time(working_folder):
        journal = Journal.new(working_folder)
        for change in plan.changes:
            if fault := _make(change, journal):
                faults.append(fault)
            if progress:
                progress(change, fault)
    return faults


def hard_link_notes(path: Path) -> list[str]:
    """Warn that replacing a file parts it from its other names."""
    others = path.stat().st_nlink - 1
    links = "its other hard link, which keeps" if others == 1 else f"its {others} other hard links, which keep"
    return [f"splits it from {links} the old tags"] if others > 0 else []


def _plan_file(path: Path, fields: dict[str, list[Prediction]]) -> Change | None:
    wanted = {}
    probabilities: dict[tuple[str, str], float] = {}
    for field, rows in fields.items():
        tags: dict[str, Prediction] = {}
        for row in sorted(rows, key=lambda row: not row.confirmed):
            for tag in split_values(tidy(row.tag.replace("\0", ";"))):
                tags.setdefault(folded(tag), row._replace(tag=tag))
        guesses, confirmed = ([row.tag for row in tags.values() if row.confirmed == kind] for kind in (False, True))
        wanted[field] = Wanted(guesses, confirmed)
        probabilities |= {(field, row.tag): row.probability for row in tags.values() if row.probability is not None}
    if not any(map(any, wanted.values())):  # With nothing to add or to take away, any file is up to date.
        embedded = read_embedded(path)
        if not wanted or not (embedded.guesses or embedded.problem):
            return None
    edits, notes = plan_edits(path, wanted)
    return Change(path, edits, notes + hard_link_notes(path), probabilities) if edits else None


def _staleness(path: Path, fields: dict[str, list[Prediction]], origins: list[Origin]) -> str:
    tags = [row for rows in fields.values() for row in rows if row.tag]
    # What the user has confirmed holds whatever else they have tagged, and an old guess may always go.
    has_guesses = not all(row.confirmed for row in tags)
    return change_since(origins[0], path, labels=has_guesses) if origins and tags else ""


def _make(change: Change, journal: Journal) -> Fault | None:
    def record(receipt: Receipt) -> None:
        try:
            journal.add(Entry(change.path, receipt))
        except OSError as error:
            raise Missing(f"cannot write the undo journal: {error.strerror}") from None

    count = len(journal.entries)
    try:
        make_edits(change.path, change.edits, record)
    except Missing as reason:
        if len(journal.entries) > count:
            journal.keep(journal.entries[:count])
        return Fault(path_text(change.path), str(reason))
    return None


def _target_fields(categories: list[str], field: str | None) -> dict[str, str]:
    """Return the field for each category that is to be written."""
    if field is None:
        return {name_key(category): own_field(category) for category in categories}
    name, _, listed = (part.strip() for part in field.partition("="))
    if not re.fullmatch(r"[A-Za-z][\w -]*", name, re.ASCII) or _NOT_FOR_TAGS.fullmatch(name_key(name)):
        raise UserError(f"--field: {name!r} cannot hold tags; try genre, mood, grouping, comment or a name of your own")
    known = list(map(name_key, categories))
    chosen = [category.strip() for category in listed.split(",") if category.strip()]
    for category in chosen:
        if categories and name_key(category) not in known:
            raise UserError(f"--field: the predictions have no category {category!r}.{nearest(category, categories)}")
    if not chosen and name_key(name) not in known and len(categories) > 1:
        raise UserError(
            f"--field: none of the categories ({', '.join(categories)}) is named {name!r}. "
            f"Say which go there, as in --field {name}={categories[0]}"
        )
    return dict.fromkeys(map(name_key, chosen or ([name] if name_key(name) in known else categories)), name)
