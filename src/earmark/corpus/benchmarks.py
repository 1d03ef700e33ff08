"""The standard benchmarks as they are downloaded, each rewritten as an ordinary songs table."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from earmark._util.text import name_key, split_values
from earmark.corpus.cells import flag_value
from earmark.corpus.folder import is_audio
from earmark.corpus.table import KEY_COLUMNS, Table, read_lines, read_table
from earmark.corpus.table_formats import Row, read_bytes
from earmark.settings import Settings

MAGNATAGATUNE_TAGS = 50
FMA_SUBSETS = ("small", "medium", "large", "full")

_MAGNATAGATUNE_PARTS = dict.fromkeys("0123456789ab", "train") | {"c": "validation"} | dict.fromkeys("def", "test")
_FMA_COLUMNS = {
    "artist": "artist_name",
    "title": "track_title",
    "album": "album_title",
    "split": "set_split",
    "genre": "track_genre_top",
    "genre_top": "track_genre_top",
    "artist_id": "artist_id",
    "album_id": "album_id",
}


@dataclass(frozen=True)
class Layout:
    """A songs table whose paths start at `base`, with the conventions of its benchmark, if it is one."""

    table: Table
    base: Path
    benchmark: str = ""
    defaults: dict[str, Any] = field(default_factory=dict)  # settings that hold unless the user gives them
    other_suffixes: tuple[str, ...] = ()  # under which the audio is also distributed
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # read beside the table


def open_layout(path: Path, settings: Settings) -> Layout:
    """Open a songs table. A benchmark's is known by its header, or by having none."""
    base = settings.audio_folder or path.parent
    if _is_list_of_paths(path):
        return _gtzan(path, base)
    table = read_table(path, key_columns=KEY_COLUMNS)
    names = [name_key(name) for name in table.header]
    if {"trackid", "artistid", "path", "tags"} <= set(names):
        rows = list(table.rows)
        table = replace(table, rows=iter(rows))
        column = table.column("tags")
        if any("---" in cells[column] for _, cells in rows):
            return _jamendo(table, rows, base)
    if {"trackid", "setsplit", "setsubset"} <= set(names):
        return _fma(table, settings)
    if {"clipid", "mp3path"} <= set(names) and not {"artist", "split", "fold"} & set(names):
        return _magnatagatune(table, base, settings)
    return Layout(table, base)


def _jamendo(table: Table, rows: list[Row], base: Path) -> Layout:
    """Give each category of `category---tag` a column."""
    tags, artist, album = table.column("tags"), table.column("artist_id"), table.find("album_id")
    by_row: list[dict[str, list[str]]] = []
    for number, cells in rows:
        by_row.append({})
        for value in split_values(cells[tags]):
            category, _, tag = value.partition("---")
            if not tag:
                raise table.error(f"{value!r} is not of the form category---tag", number)
            by_row[-1].setdefault(category, []).append(tag)
    categories = sorted({category for song in by_row for category in song})
    copied = {"artist": artist, "album": album}
    added = {name: column for name, column in copied.items() if column is not None and table.find(name) is None}
    rewritten = (
        (number, [*cells, *(cells[c] for c in added.values()), *(";".join(song.get(c, ())) for c in categories)])
        for (number, cells), song in zip(rows, by_row, strict=True)
    )
    table = Table(table.path, [*table.header, *added, *categories], rewritten)
    return Layout(table, base, "MTG-Jamendo", {"tags": categories, "empty_means": "negative"}, (".low.mp3",))


def _magnatagatune(table: Table, base: Path, settings: Settings) -> Layout:
    """A file is named `artist-album-track-title-start-end`, and its folder gives its part of the split."""
    rows, path = list(table.rows), table.column("mp3_path")
    found = [re.search(r"(?:^|[/\\])([0-9a-f])[/\\]([^/\\]+)\Z", cells[path]) for _, cells in rows]
    parts = [_MAGNATAGATUNE_PARTS[match[1]] if match else "" for match in found]
    if not {"train", "test"} <= set(parts):
        return Layout(replace(table, rows=iter(rows)), base)
    names = [[*match[2].replace("_", " ").split("-")[:-1], "", ""][:2] if match else ["", ""] for match in found]
    rewritten = (
        (number, [*cells, *name, part]) for (number, cells), name, part in zip(rows, names, parts, strict=True)
    )

    tags = [column for column, name in enumerate(table.header) if name_key(name) not in ("", "clipid", "mp3path")]
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    counts = Counter({table.header[column]: _count_ones(columns[column]) for column in tags})
    defaults: dict[str, Any] = {"tags": ["*"]}
    chosen = "the tags of your settings"
    if settings.tags is None and not settings.classes and settings.only_tags is None:
        defaults["only_tags"] = [name for name, _ in (+counts).most_common(MAGNATAGATUNE_TAGS)]
        chosen = f"its {len(defaults['only_tags'])} commonest tags"
    is_usual = settings.fixed_split and isinstance(settings.songs, Path)
    split = "the usual split (0-b train, c validation, d-f test)" if is_usual else "not its usual split"
    variant = "dropped" if settings.drop_untagged else "kept"
    note = f"MagnaTagATune with {chosen} and {split}; clips with none of these tags are {variant} (`drop_untagged`)."
    table = Table(table.path, [*table.header, "artist", "album", "split"], rewritten)
    return Layout(table, base, "MagnaTagATune", defaults, notes=[note])


def _count_ones(cells: tuple[str, ...]) -> int:
    return sum(count for cell, count in Counter(cells).items() if flag_value(cell) == 1)


def _fma(table: Table, settings: Settings) -> Layout:
    """Keep the tracks of one subset, and form their paths from their ids."""
    base, subset = _fma_audio(table.path, settings)
    wanted = FMA_SUBSETS[: FMA_SUBSETS.index(subset) + 1]
    track, size = table.column("track_id"), table.column("set_subset")
    copied = {name: column for name, source in _FMA_COLUMNS.items() if (column := table.find(source)) is not None}
    lists = {name: column for name in ("genres", "genres_all") if (column := table.find(f"track_{name}")) is not None}
    genres_file = table.path.with_name("genres.csv")
    titles = _fma_genres(genres_file) if genres_file.is_file() else {}

    def rows() -> Iterator[Row]:
        for number, cells in table.rows:
            if not cells[track].isdecimal():
                raise table.error(f"the track_id {cells[track]!r} is not a number", number)
            if cells[size].lower() in wanted:
                name = cells[track].zfill(6)
                genres = [";".join(titles.get(n, n) for n in re.findall(r"\d+", cells[c])) for c in lists.values()]
                yield number, [cells[track], f"{name[:3]}/{name}.mp3", *(cells[c] for c in copied.values()), *genres]

    rewritten = Table(table.path, ["id", "path", *copied, *lists], rows())
    note = f"FMA, subset {subset} (`subset`)."
    return Layout(rewritten, base, "FMA", {"classes": ["genre"]}, notes=[note], files=[genres_file])


def _fma_audio(tracks: Path, settings: Settings) -> tuple[Path, str]:
    """Return the folder of the audio, and the subset: that of the settings, or else the one that the folder holds."""
    places = [settings.audio_folder] if settings.audio_folder else [tracks.parent, tracks.parent.parent]
    for subset in FMA_SUBSETS[FMA_SUBSETS.index(settings.subset or "small") :]:
        for place in places:
            folder = place if place.name == f"fma_{subset}" else place / f"fma_{subset}"
            if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where a parent is closed to us)
                return folder, settings.subset or subset
    subset = settings.subset or "large"
    return settings.audio_folder or places[-1] / f"fma_{subset}", subset


def _fma_genres(path: Path) -> dict[str, str]:
    table = read_table(path, key_columns=["genre_id"])
    number, title = table.column("genre_id"), table.column("title")
    return {cells[number]: cells[title] for _, cells in table.rows}


def _is_list_of_paths(path: Path) -> bool:
    if path.suffix.lower() != ".txt" or read_bytes(path, 4) in (b"PAR1", b"PK\x03\x04"):
        return False
    lines = read_lines(path)
    return bool(lines) and all(is_audio(line) for _, line in lines[:2])


def _gtzan(path: Path, base: Path) -> Layout:
    """A list has a path on each line, and the file's folder is its class."""
    rows = [(number, [line, ["", *re.split(r"[/\\]", line)][-2].strip(".")]) for number, line in read_lines(path)]
    top = re.split(r"[/\\]", rows[0][1][0])[0]
    base = next((place for place in (base, base / "genres", base / "genres_original") if (place / top).exists()), base)
    return Layout(Table(path, ["path", "genre"], iter(rows)), base, "GTZAN", {"classes": ["genre"]}, (".wav", ".au"))
