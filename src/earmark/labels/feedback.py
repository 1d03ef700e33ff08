"""A user's answers and tag edits, laid over some songs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from earmark.corpus.cells import path_text
from earmark.corpus.identity import Identify, find_songs
from earmark.corpus.listing import path_id
from earmark.corpus.songs import Song
from earmark.errors import UserError
from earmark.labels.albums import Albums
from earmark.labels.answers import StoredAnswer, StoredTable, TagEdit
from earmark.labels.evidence import LABEL_FIELDS, field_categories, read_marks
from earmark.labels.standings import Evidence, Standings, resolve
from earmark.settings import Settings
from earmark.settings.sources import ANSWERS_FILE
from earmark.tagfiles.embedded import Embedded


@dataclass(frozen=True)
class Feedback:
    """`library` is the folder at which the ids in the answers start, if that is known."""

    answers: Sequence[StoredAnswer] = ()
    edits: Sequence[TagEdit] = ()
    library: str = ""
    aliases: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, settings: Settings) -> "Feedback":
        """Return what is in the folder that the setting `answers` names, if it names one."""
        if (folder := settings.answers) is None:
            return cls(aliases=settings.aliases)
        if not folder.is_dir():
            raise UserError(f"answers: {path_text(folder)} is not a folder; name the one that holds {ANSWERS_FILE}")
        answers, edits = StoredTable(folder, StoredAnswer).rows(), StoredTable(folder, TagEdit).rows()
        return cls(answers, edits, str(settings.songs or ""), settings.aliases)

    def resolve(self, evidence: Evidence, songs: Sequence[Song], identify: Identify) -> Standings:
        """Find the song of each answer, and return the songs' standings."""
        rows = find_songs((answer.identity for answer in self.answers), songs, identify)
        located = [
            (answer, row) for answer in self.answers for row in list[int | None](rows[answer.identity]) or [None]
        ]
        return resolve(evidence, located, self.edits)

    def resolve_files(
        self, songs: Sequence[Song], tags: Sequence[Embedded], albums: Albums, identify: Identify
    ) -> Standings:
        """Return the standings of files that are read as no corpus, so that all their labels are in their `tags`."""
        typed, marked = read_marks(tags, albums)
        named = [
            replace(song, id=path_id(song.path, self.library)) if song.path and self.library else song for song in songs
        ]
        keys = [*(song.id for song in named), *(identify([song.path for song in songs]) if self.answers else ())]
        answers = [self.answers[number] for number in sorted({at for key in keys for at in self._places.get(key, ())})]
        fields = field_categories(typed, [*LABEL_FIELDS, *{answer.category for answer in answers}], self.aliases)
        evidence = Evidence(len(songs), [], fields, [], marked, self.aliases)
        return replace(self, answers=answers).resolve(evidence, named, identify)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """The answers by their songs' ids and fingerprints, so that a few files cost little however many there are."""
        places: dict[str, list[int]] = {}
        for number, answer in enumerate(self.answers):
            for key in filter(None, (answer.song, answer.audio)):
                places.setdefault(key, []).append(number)
        return places
