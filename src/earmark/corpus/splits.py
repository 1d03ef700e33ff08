"""Fixed splits into training, validation and test songs: from a column, or from a table for each part."""

from collections import Counter
from dataclasses import replace

import numpy as np

from earmark._util.text import folded, name_key
from earmark.corpus.cells import path_text
from earmark.corpus.song_table import SongTable
from earmark.corpus.songs import SPLITS
from earmark.corpus.table import Table

_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "validate", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def split_by_column(table: SongTable, *, fixed_split: bool) -> None:
    """Turn the words of a `split` or `fold` column into each song's `split`, or forget them unless `fixed_split`."""
    cells = {role: [getattr(song, role) for song in table.songs] for role in ("split", "fold") if role in table.roles}
    words = {role: {cell: _WORDS.get(folded(cell)) for cell in set(column)} for role, column in cells.items()}
    named = [role for role in cells if any(words[role].values())]
    if "split" in cells and "split" not in named:
        del table.roles["split"]
        table.songs = [replace(song, split="") for song in table.songs]
        table.notes.append("The split column does not say train, validation or test, so it is not used as a split.")
    if not named:
        return
    if not fixed_split:
        table.songs = [replace(song, split="", fold="" if "fold" in named else song.fold) for song in table.songs]
        return
    role, advice = named[0], "To cross-validate instead, set `fixed_split: false`"
    for song, cell in enumerate(cells[role]):
        if cell and not words[role][cell]:
            raise table.song_error(f"the {role} is {cell!r}, where others are train, validation or test", song)
    if lacking := [part for part in ("train", "test") if part not in words[role].values()]:
        raise table.table.error(f"no song has the {role} {lacking[0]!r}. {advice}")
    if role == "split" and any(cells.get("fold", ())):
        table.notes.append(f"The split column is used, and the fold column is not. {advice}.")
    table.songs = [
        song
        if song.split == (split := words[role][cell] or "") and not song.fold
        else replace(song, split=split, fold="")
        for song, cell in zip(table.songs, cells[role], strict=True)
    ]


def join_parts(parts: dict[str, SongTable], *, fixed_split: bool) -> SongTable:
    """Return one table with all the columns of the parts, in which each song's `split` is the name of its part."""
    columns: dict[tuple[str, int], int] = {}
    header: list[str] = []
    places: dict[str, list[int]] = {}
    for name, part in parts.items():
        seen: Counter[str] = Counter()
        places[name] = []
        for text in part.table.header:
            seen[key := name_key(text)] += 1
            places[name].append(columns.setdefault((key, seen[key]), len(header)))
            header += [text] if len(columns) > len(header) else []
    cells = np.full((sum(len(part.numbers) for part in parts.values()), len(header)), "", dtype=object, order="F")
    joined = SongTable(Table(parts["train"].table.path, header, iter(())), cells, [], {})
    shared_ids = _shared_ids(parts)
    for name, part in parts.items():
        first_row, first_song = len(joined.numbers), len(joined.songs)
        cells[first_row : first_row + len(part.numbers), places[name]] = part.cells
        joined.parts.append((first_row, part.table))
        joined.roles |= {f"{name} {role}": places[name][column] for role, column in part.roles.items()}
        joined.numbers += part.numbers
        joined.owners += [first_song + song for song in part.owners]
        joined.first_rows += [first_row + row for row in part.first_rows]
        joined.songs += [
            replace(
                song,
                id=f"{name}/{song.id}" if song.id in shared_ids else song.id,
                fold="",
                split=name if fixed_split else "",
            )
            for song in part.songs
        ]
        joined.absent |= part.absent
        joined.skipped += part.skipped
        joined.notes += part.notes
    if shared_ids:
        example = min(shared_ids)
        joined.notes.append(
            f"{len(shared_ids)} ids name other songs in different tables, so they start with their part, "
            f"as in 'test/{example}'."
        )
    return joined


def _shared_ids(parts: dict[str, SongTable]) -> set[str]:
    """Return the ids that stand for other files in different parts. One song in two parts is an error."""
    shared = set()
    first: dict[tuple[str, str], tuple[str, int]] = {}
    for name, part in parts.items():
        for row, song in enumerate(part.songs):
            for key in (("id", song.id), ("path", song.path)):
                other_name, other_row = first.setdefault(key, (name, row))
                if other_name == name or not key[1]:
                    continue
                other = parts[other_name]
                other_path = other.songs[other_row].path
                if not (song.path and other_path) or song.path == other_path:
                    where = f"{path_text(other.table.path.name)}, row {other.row_of(other_row)}"
                    raise part.song_error(f"{song.id!r} is in the {other_name} table too ({where}); remove one", row)
                shared.add(song.id)
    return shared


def describe_split(splits: list[str]) -> str:
    """Return the note on the size of each part."""
    counts = Counter(splits)
    return f"A fixed split is used: {', '.join(f'{counts[part]:,} {part}' for part in SPLITS)} songs."
