"""`earmark write`: predictions into the files' own tags."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from earmark._util.text import folded, name_key, split_values, tidy
from earmark.corpus.cells import path_text
from earmark.corpus.listing import Listings
from earmark.corpus.table import read_table
from earmark.errors import Missing, UserError, nearest
from earmark.metadata.retag import Edit, make_edits, plan_edits

OWN_PREFIX = "EARMARK_"

# These identify a song or hold something other than words, so a tag added to one would spoil it.
_NOT_FOR_TAGS = re.compile(r"title|album|date|bpm|track(number)?|.*lyrics|coverart|metadatablockpicture")


class Change(NamedTuple):
    path: Path
    edits: list[Edit]


class Fault(NamedTuple):
    path: str
    reason: str


class Plan(NamedTuple):
    changes: list[Change]
    faults: list[Fault]
    unchanged: int
    unused_categories: list[str]


class _Prediction(NamedTuple):
    path: str
    category: str
    tag: str


def own_field(category: str) -> str:
    """Return the field that holds a category's predictions. Vorbis comments allow only ASCII in a name."""
    return OWN_PREFIX + quote(folded(category).replace(" ", "_"), safe="").replace("~", "%7E").upper()


def plan_changes(predictions: str | Path, *, field: str | None = None) -> Plan:
    """Return what writing a table of `path, category, tag` would change. No file is touched.

    By default each category replaces its `own_field`. `field="genre"` adds to that field instead, from the category
    of the same name or the only one; `field="genre=style,era"` names the categories.
    """
    rows = _read_predictions(Path(predictions))
    categories = list({name_key(row.category): row.category for row in rows}.values())
    targets = _target_fields(categories, field)
    listings = Listings()
    located = {text: _locate(text, listings) for text in dict.fromkeys(row.path for row in rows)}
    wanted: dict[Path, dict[str, dict[str, str]]] = {}
    for row in rows:
        if target := targets.get(name_key(row.category)):
            wanted.setdefault(located[row.path], {}).setdefault(target, {}).setdefault(folded(row.tag), row.tag)
    changes, faults = [], []
    for path, fields in wanted.items():
        try:
            values = {name: list(tags.values()) for name, tags in fields.items()}
            if edits := plan_edits(path, values, replace=field is None):
                changes.append(Change(path, edits))
        except Missing as reason:
            faults.append(Fault(path_text(path), str(reason)))
    unused = [category for category in categories if name_key(category) not in targets]
    return Plan(changes, faults, len(wanted) - len(changes) - len(faults), unused)


def apply(plan: Plan) -> list[Fault]:
    """Make the planned changes, and return the files that could not take theirs. Those are left as they were."""
    return [fault for change in plan.changes if (fault := _make(change))]


def run(predictions: str | Path, *, field: str | None = None, apply: bool = False) -> int:
    """Print the changes, make them if `apply` is set, and return 1 if any file could not take them, or else 0."""
    plan = plan_changes(predictions, field=field)
    for fault in plan.faults:
        _complain(fault)
    done = 0
    for change in plan.changes:
        if apply and (failure := _make(change)):
            _complain(failure)
            continue
        done += 1
        print(_printable(path_text(change.path)))
        for edit in change.edits:
            print(_printable(f"  {edit.field}: {'; '.join(edit.old) or '(empty)'} -> {'; '.join(edit.new)}"))
    failed = len(plan.faults) + len(plan.changes) - done
    if plan.unused_categories:
        print(_printable(f"Categories that do not go to this field: {', '.join(plan.unused_categories)}."))
    counts = [f"{'Changed' if apply else 'Would change'} {done} {'file' if done == 1 else 'files'}"]
    counts += [f"{plan.unchanged} already up to date"] if plan.unchanged else []
    counts += [f"{failed} cannot be written"] if failed else []
    print("; ".join(counts) + (". Add --apply to write." if done and not apply else "."))
    return 1 if failed else 0


def _make(change: Change) -> Fault | None:
    try:
        make_edits(change.path, change.edits)
    except Missing as reason:
        return Fault(path_text(change.path), str(reason))
    return None


def _complain(fault: Fault) -> None:
    print(_printable(f"{fault.path}: {fault.reason}"), file=sys.stderr)


def _printable(text: str) -> str:
    """Keep a terminal from obeying control characters in a name or a tag, and escape what it cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _locate(text: str, listings: Listings) -> Path:
    """Follow links, so that two names of one file make one change, and the link stays a link."""
    path, _ = listings.locate(text, str(Path.cwd()))
    return Path(os.path.realpath(path))


def _read_predictions(path: Path) -> list[_Prediction]:
    table = read_table(path, key_columns=["path"])
    columns = [table.column(name) for name in _Prediction._fields]
    rows = []
    for number, cells in table.rows:
        file, category, tags = (cells[column] for column in columns)
        if tags and file and not category:
            raise table.error("the category is empty", number)
        if file:  # A song known only by its id has predictions but no file.
            rows += [_Prediction(file, tidy(category), tidy(tag)) for tag in split_values(tags)]
    return rows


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
