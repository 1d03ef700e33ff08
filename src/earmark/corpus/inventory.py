"""Which songs there are, as far as can be told without opening any of them."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from earmark._util.text import some
from earmark.corpus import cal500
from earmark.corpus.benchmarks import open_layout
from earmark.corpus.cells import path_text
from earmark.corpus.folder import find_audio, is_audio
from earmark.corpus.listing import Listings, path_id
from earmark.corpus.playlists import playlist_files
from earmark.corpus.song_table import SongTable, read_song_table, without_audio
from earmark.corpus.songs import Skipped, Song
from earmark.corpus.splits import join_parts, split_by_column
from earmark.corpus.tags import Category
from earmark.errors import UserError
from earmark.settings import Settings, SplitTables

# Path.is_dir raises where a parent is closed to us.
# ruff: noqa: PTH112


@dataclass
class Inventory:
    """The songs at `source`, with what a table says of them. `files` are the tables and lists that give the corpus."""

    source: Path
    songs: list[Song]
    listings: Listings
    files: list[Path] = field(default_factory=list)
    table: SongTable | None = None
    native: list[Category] | None = None  # the labels of a corpus that has a layout of its own
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    defaults: dict[str, Any] = field(default_factory=dict)  # the settings that are a benchmark's convention
    is_cross_corpus: bool = False  # whether the test songs may have another vocabulary than the training songs


def list_songs(settings: Settings) -> Inventory:
    """List the tables, folder or CAL500 folder that `settings.songs` names. Every start of the workflow calls this."""
    source, listings = settings.songs, Listings()
    if source is None:
        raise UserError("songs: name a table or a folder of music")
    with _no_garbage_collection():
        if isinstance(source, SplitTables):
            found = _list_tables(source.paths(), listings, settings)
        elif os.path.isdir(source):
            found = _list_folder(source, listings, settings)
        else:
            found = _list_tables({"": source}, listings, settings)
    found.files += playlist_files(settings.playlists)
    return found


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Listing makes many objects and no cycles, and the collector would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _list_tables(paths: dict[str, Path], listings: Listings, settings: Settings) -> Inventory:
    """Read one table, or one for each part of a split."""
    for part, path in paths.items():
        if os.path.isdir(path):
            raise UserError(f"songs: {path_text(path)} is a folder, but the {part} songs must be listed in a table")
        if is_audio(path.name):
            raise UserError(f"songs: {path_text(path)} is one song; name its folder, or a table")
    layouts = {part: open_layout(path, settings) for part, path in paths.items()}
    parts = {part: read_song_table(layout, listings) for part, layout in layouts.items()}
    if "" in parts:
        table = parts[""]
        split_by_column(table, fixed_split=settings.fixed_split)
    else:
        table = join_parts(parts, fixed_split=settings.fixed_split)
    for first, end in pairwise(accumulate((len(part.songs) for part in parts.values()), initial=0)):
        without_audio(table, range(first, end), needs_audio=not (settings.scores or settings.tables))
    train, *_ = layouts.values()
    files = [file for layout in layouts.values() for file in (layout.table.path, *layout.files)]
    found = Inventory(train.table.path, table.songs, listings, files, table, skipped=table.skipped, notes=table.notes)
    found.defaults = train.defaults
    found.is_cross_corpus = "test" in layouts and not (train.benchmark and train.benchmark == layouts["test"].benchmark)
    return found


def _list_folder(source: Path, listings: Listings, settings: Settings) -> Inventory:
    is_cal500 = cal500.is_cal500(listing := listings[str(source)])
    if settings.audio_folder and not is_cal500:
        raise UserError(f"audio_folder is for a table, but songs is the folder {path_text(source)}; remove one of them")
    skip = [settings.cache, Path(settings.results).expanduser()]
    audio = find_audio(settings.audio_folder or source, listings=listings, skip=skip)
    found = Inventory(source, [], listings, skipped=_unlisted(listings, source))
    if found.skipped:
        names = some([folder.id for folder in found.skipped])
        found.notes.append(f"These folders cannot be read, so their songs are left out until they are back: {names}.")
    if is_cal500:
        found.files = [source / (listing.match(name) or name) for name in cal500.FILES]
        found.songs, found.native = cal500.read_cal500(found.files, audio)
        if absent := sum(not song.path for song in found.songs):
            total = len(found.songs)
            found.notes.append(f"{absent} of CAL500's {total} songs have no audio file of their name in its folder.")
    elif audio:
        base = str(source)
        found.songs = [Song(path_id(path, base), path) for path in audio]
    else:
        raise _no_music(source, listings)
    return found


def _unlisted(listings: Listings, source: Path) -> list[Skipped]:
    return [
        Skipped(path_id(folder, str(source)), path_text(folder), "folder", f"cannot be listed: {listing.fault}")
        for folder, listing in listings.items()
        if listing.fault
    ]


def _no_music(source: Path, listings: Listings) -> UserError:
    listing = listings[str(source)]
    tables = [name for name in listing.entries if name.lower().endswith((".csv", ".tsv", ".xlsx", ".parquet"))]
    hint = f". To read a table in it, name that file, such as {path_text(source / tables[0])}" if tables else ""
    if not listing.fault and (absent := _unlisted(listings, source)):
        hint += f". {absent[0].id} {absent[0].reason}"
    return UserError(f"{path_text(source)}: {listing.fault or 'no audio files in this folder or below it'}{hint}")
