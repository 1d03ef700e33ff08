"""What the files' marks and the playlists add to the songs' own labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from earmark._util.digests import digest, file_stat
from earmark._util.text import name_key
from earmark.corpus.cells import path_text
from earmark.corpus.matching import SongFinder
from earmark.corpus.playlists import playlist_files, read_playlist
from earmark.corpus.songs import Skipped, Song
from earmark.corpus.spellings import respell
from earmark.corpus.tags import Category, Tag, from_values
from earmark.labels.albums import Albums, dismissed
from earmark.labels.answers import PlaylistSong, StoredTable
from earmark.labels.standings import Standing
from earmark.settings import Settings
from earmark.tagfiles.embedded import Embedded
from earmark.tagfiles.marks import OWN_PREFIX, field_values

PLAYLIST_CATEGORY = "playlist"
LABEL_FIELDS = ("genre", "mood")  # A value in one of these is the user's, whether or not it is learned.

Marked = list[tuple[Tag, int, Standing]]


def read_marks(songs: Sequence[Song], albums: Albums) -> tuple[list[Embedded], Marked]:
    """Return the files' tags with only the values that the user typed, and where the songs stand with the others.

    earmark's own fields hold no labels, so they tell only what was dismissed.
    """
    tags = [song.embedded for song in songs]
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
            for value, (category, standing, first_name) in written.items():
                if standing in (Standing.YOURS, Standing.KEPT, Standing.DISMISSED):
                    marked.append((Tag(category or key, first_name or value), row, standing))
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
    """The songs of the settings' playlists. An entry follows the audio that `note` has seen it name."""

    def __init__(self, songs: Sequence[Song], settings: Settings) -> None:
        self.rows: list[tuple[Tag, list[int]]] = []
        self.skipped: list[Skipped] = []
        self.notes: list[str] = []
        self._entries: dict[tuple[str, str], PlaylistSong] = {}
        files, finder = playlist_files(settings.playlists), SongFinder(songs)
        stored = StoredTable(settings.answers, PlaylistSong).rows() if settings.answers and files else []
        found = finder.again([Song(each.song, fingerprint=each.audio) for each in stored])
        noted = {(each.tag, each.entry): (rows, each.saved) for each, rows in zip(stored, found, strict=True)}
        for file in files:
            playlist = read_playlist(file, finder)
            tag, rows = Tag(PLAYLIST_CATEGORY, playlist.name), dict(playlist.entries)
            saved = digest(list(rows), file_stat(file)[1])[:8]
            for entry, row in playlist.entries.items():
                # A playlist that was saved again means what its entries name now.
                earlier, then = noted.get(key := (tag.name, path_text(entry)), ([], ""))
                if earlier and (row is None or then == saved):
                    rows[entry] = row = earlier[0]
                if row is not None and songs[row].fingerprint:
                    self._entries[key] = PlaylistSong(*tag, key[1], songs[row].id, songs[row].fingerprint, saved)
            self.rows.append((tag, [row for row in rows.values() if row is not None]))
            missing = [entry for entry, row in rows.items() if row is None]
            self.skipped += [Skipped(entry, path_text(file), "playlist", "not among the songs") for entry in missing]
            if missing:
                self.notes.append(
                    f"{len(missing)} of the {len(rows)} entries of {path_text(file.name)} "
                    f"are not among the songs, such as {missing[0]!r}."
                )

    def note(self, folder: Path) -> None:
        """Store which audio each entry names. One that is not found keeps its note, as its song may come back."""
        missing = {row.id for row in self.skipped}

        def changed(noted: list[PlaylistSong]) -> list[PlaylistSong]:
            rows = {(each.tag, each.entry): each for each in noted if each.entry in missing} | self._entries
            return noted if list(map(vars, rows.values())) == list(map(vars, noted)) else list(rows.values())

        if self._entries or missing:
            StoredTable(folder, PlaylistSong).change(changed)
