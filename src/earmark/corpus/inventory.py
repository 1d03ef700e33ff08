"""Which songs there are, as far as can be told without opening any of them."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from earmark.corpus import cal500
from earmark.corpus.cells import path_text
from earmark.corpus.folder import find_audio, is_audio
from earmark.corpus.labels import Category
from earmark.corpus.listing import Listings, path_id
from earmark.corpus.song_table import SongTable, read_song_table
from earmark.corpus.songs import Skipped, Song
from earmark.errors import UserError
from earmark.settings import Settings


@dataclass
class Inventory:
    """The songs at `source`, with what a table says of them. `files` are the tables and lists that were read."""

    source: Path
    songs: list[Song]
    listings: Listings
    files: list[Path] = field(default_factory=list)
    table: SongTable | None = None
    native: list[Category] | None = None  # the labels of a corpus that has a layout of its own
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def list_songs(settings: Settings) -> Inventory:
    """List the table, folder or CAL500 folder that `settings.songs` names. Every start of the workflow calls this."""
    source, listings = settings.songs, Listings()
    if source is None:
        raise UserError("songs: name a table or a folder of music")
    if os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises where a parent is closed to us)
        return _list_folder(source, listings, skip=[settings.cache, Path(settings.results).expanduser()])
    if is_audio(source.name):
        raise UserError(f"songs: {path_text(source)} is one song; name its folder, or a table")
    table = read_song_table(source, listings)
    return Inventory(source, table.songs, listings, [source], table, skipped=table.skipped, notes=table.notes)


def _list_folder(source: Path, listings: Listings, skip: list[Path]) -> Inventory:
    audio = find_audio(source, listings=listings, skip=skip)
    found = Inventory(source, [], listings, skipped=_unlisted(listings, source))
    if found.skipped:
        names = ", ".join(folder.id for folder in found.skipped[:5]) + (", ..." if found.skipped[5:] else "")
        found.notes.append(f"These folders cannot be read, so their songs are left out until they are back: {names}.")
    if cal500.is_cal500(listing := listings[str(source)]):
        found.files = [source / (listing.match(name) or name) for name in cal500.FILES]
        found.songs, found.native = cal500.read_cal500(found.files, audio)
        if absent := sum(not song.path for song in found.songs):
            total = len(found.songs)
            found.notes.append(f"{absent} of CAL500's {total} songs have no audio file of their name in its folder.")
    elif audio:
        found.songs = [Song(path_id(path, str(source)), path) for path in audio]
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
