"""What a user has done, in the plainest terms, and what the laws then demand. It uses nothing of earmark's."""

from dataclasses import dataclass, field

from laws.user import ALBUM_OF, ALBUMS, OWN_FIELDS, PLAYLIST

FIELDS = ("genre", *OWN_FIELDS.values())
STRENGTH = [None, "accepted", "dismissed", "rejected", "yours"]
# Where a value in a file came from. TYPED was typed where earmark had guessed the same on the album.
LABEL, TYPED, COPY, GUESS, YES = "label", "typed", "copy", "guess", "yes"


def category_of(field):
    return field.removeprefix("earmark_")


@dataclass
class Value:
    origin: str
    since: int = 0  # for a guess, the number of outside edits that there had been
    was_accepted: bool = False
    restores: int = 0  # for a yes, the number of tags that had been restored


@dataclass
class Tags:
    """The tags after some events. Each is known by its first name, as `(category, name)`."""

    names: dict = field(default_factory=dict)  # what it is called, where that is not its first name
    merged: dict = field(default_factory=dict)  # the tag that it was merged into, or None if it was deleted
    cells: dict = field(default_factory=dict)  # by tag, then by song

    def root(self, tag):
        while tag in self.merged:
            tag = self.merged[tag]
        return tag

    def name(self, tag):
        return self.names.get(tag, tag)

    def standing(self, tag, song):
        return self.cells.get(self.root(tag), {}).get(song)

    def say(self, tag, song, standing):
        if standing in ("yours", "rejected") or STRENGTH.index(standing) > STRENGTH.index(self.standing(tag, song)):
            self.cells.setdefault(self.root(tag), {})[song] = standing


class Model:
    def __init__(self):
        self.files = {song: {field: {} for field in FIELDS} for song in ALBUM_OF}
        for _, genres in ALBUMS.values():
            for song, genre in genres.items():
                self.files[song]["genre"] = {genre: Value(LABEL)} if genre else {}
        self.events = []  # answers and tag edits; to restore a tag is to strike its edit out
        self.first_names, self.restores = {}, 0
        self.outside_edits = []  # (song, field, the values that came or went)
        self.ever_guessed = set()  # (album, field, value)
        self.taken_out = set()  # (song, field, value): guesses that a tagger removed
        self.removed_labels = set()  # the like; a copy of a guess that takes its place cannot be told from it

    def tag(self, category, name):
        return self.first_names.get((category, name), (category, name))

    def labels(self, origins=(LABEL,)):
        """Return the tags that the files and the playlist give the songs, with no doubt about it."""
        in_files = (
            (("genre", name), song)
            for song, fields in self.files.items()
            for name, value in fields["genre"].items()
            if value.origin in origins
        )
        return {*in_files, *((("playlist", "shiny"), song) for song in PLAYLIST)}

    def dismissals(self):
        return {(self.tag(category_of(field), name), song) for song, field, name in self.taken_out}

    def replay(self, labels=(), dismissals=(), until=None):
        tags = Tags()
        for standing, cells in (("dismissed", dismissals), ("yours", labels)):
            for tag, song in cells:
                tags.say(tag, song, standing)
        for kind, tag, *rest in self.events[:until]:
            if kind == "say":
                tags.say(tag, *rest)
            elif kind == "rename":
                tags.names[tag] = (tag[0], *rest)
            elif kind == "delete":
                tags.merged[tag] = None
            else:
                both = tags.cells.pop(tag, {}), tags.cells.setdefault(rest[0], {})
                tags.merged[tag] = rest[0]
                for song in both[0]:
                    both[1][song] = max((cells.get(song) for cells in both), key=STRENGTH.index)
        return tags

    def answered_yes(self):
        """Return the tags and songs that stand as yours by an answer."""
        tags = self.replay()
        return {(tag, song) for tag, cells in tags.cells.items() for song in cells if tag and cells[song] == "yours"}

    def retag(self, song, field, names, source=None):
        """Another program gives a field these values, as typed or as copied from the song `source`."""
        old, new = self.files[song][field], {}
        for name in names:
            if name in old:
                new[name] = old[name]
            elif source is not None and self.files[source][field][name].origin in (GUESS, COPY):
                new[name] = Value(TYPED if (song, field, name) in self.taken_out | self.removed_labels else COPY)
            else:
                new[name] = Value(TYPED if (ALBUM_OF[song], field, name) in self.ever_guessed else LABEL)
        self.taken_out |= {(song, field, name) for name in old.keys() - new.keys() if old[name].origin == GUESS}
        self.removed_labels |= {(song, field, name) for name in old.keys() - new.keys() if old[name].origin == LABEL}
        self.taken_out -= {(song, field, name) for name in new}
        self.files[song][field] = new
        if changed := old.keys() ^ new.keys():
            self.outside_edits.append((song, field, changed))

    def edits_since(self, song, field, since):
        """Return, for each song of the album that was edited in the field, the values in which it differs by that."""
        net = {}
        for other, edited, changed in self.outside_edits[since:]:
            if (ALBUM_OF[other], edited) == (ALBUM_OF[song], field):
                net[other] = net.get(other, set()) ^ changed
        return net
