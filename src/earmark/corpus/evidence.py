"""What the files' marks and the playlists add to the songs' own labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from earmark._util.text import name_key
from earmark.corpus.albums import Albums, dismissed
from earmark.corpus.answers import PlaylistSong, StoredTable
from earmark.corpus.cells import path_text
from earmark.corpus.identity import Identify, Identity, find_songs
from earmark.corpus.labels import Category, from_values
from earmark.corpus.playlists import SongFinder, read_playlist
from earmark.corpus.songs import Skipped, Song, Tag
from earmark.corpus.spellings import respell
from earmark.corpus.standings import Standing
from earmark.metadata.embedded import Embedded
from earmark.metadata.guesses import OWN_PREFIX, field_values

PLAYLIST_CATEGORY = "playlist"
LABEL_FIELDS = ("genre", "mood")  # A value in one of these is the user's, whether or not it is learned.

Marked = list[tuple[Tag, int, Standing]]


def read_marks(tags: Sequence[Embedded], albums: Albums) -> tuple[list[Embedded], Marked]:
    """Return the files' tags with only the values that the user typed, and where the songs stand with the others.

    earmark's own fields hold no labels, so they tell only what was dismissed.
    """
    typed, marked = list(tags), Marked()
    for key, rows in albums.marked.items():
        is_own = key.startswith(name_key(OWN_PREFIX))
        for row in rows if is_own else albums.touched(key):
            if is_own:
                written = dismissed(tags[row].marks[key], tags[row].values(key))
            else:
                values, written = albums.state(row, key)
                if written:
                    fields = {name: texts for name, texts in typed[row].fields.items() if name_key(name) != key}
                    # A field that holds only yeses is still one to learn from.
                    if values or any(each.standing == Standing.YOURS for each in written.values()):
                        fields[key] = values
                    typed[row] = replace(typed[row], fields=fields)
            for value, (category, standing) in written.items():
                if standing in (Standing.YOURS, Standing.KEPT, Standing.DISMISSED):
                    marked.append((Tag(category or key, value), row, standing))
    return typed, marked


def field_categories(tags: Sequence[Embedded], names: Iterable[str], aliases: dict[str, str]) -> list[Category]:
    """Return the values in some fields of the files, spelled as labels are."""
    spellings = {name for each in tags for name in each.fields}
    categories = []
    for key in dict.fromkeys(map(name_key, names)):
        if own := sorted(name for name in spellings if name_key(name) == key):
            values = [field_values(text for name in own for text in each.fields.get(name, ())) for each in tags]
            categories.append(respell(from_values(own[0], values), aliases, typed=True)[0])
    return categories


class Playlists:
    """The songs of some playlists. An entry keeps the audio that it once named, as noted in the folder `answers`."""

    def __init__(self, files: Sequence[Path], songs: Sequence[Song], identify: Identify, answers: Path | None) -> None:
        self.rows: list[tuple[Tag, list[int]]] = []
        self.entries: list[tuple[Tag, str, int]] = []  # those that were found, with their rows
        self.skipped: list[Skipped] = []
        self.notes: list[str] = []
        finder, noted = SongFinder(songs), StoredTable(answers, PlaylistSong).rows() if answers and files else []
        identities = {(each.tag, each.entry): Identity(each.song, each.audio) for each in noted}
        found = find_songs(identities.values(), songs, identify)
        moved = {entry: row for entry, identity in identities.items() if (row := found[identity]) is not None}
        for file in files:
            playlist = read_playlist(file, finder)
            tag = Tag(PLAYLIST_CATEGORY, playlist.name)
            rows = {entry: moved.get((tag.name, path_text(entry)), row) for entry, row in playlist.entries.items()}
            self.entries += [(tag, path_text(entry), row) for entry, row in rows.items() if row is not None]
            self.rows.append((tag, [row for row in rows.values() if row is not None]))
            missing = [entry for entry, row in rows.items() if row is None]
            self.skipped += [Skipped(entry, path_text(file), "playlist", "not among the songs") for entry in missing]
            if missing:
                self.notes.append(
                    f"{len(missing)} of the {len(rows)} entries of {path_text(file.name)} "
                    f"are not among the songs, such as {missing[0]!r}."
                )
