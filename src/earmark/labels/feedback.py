"""A user's answers and tag edits, laid over some songs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earmark.corpus.cells import path_text
from earmark.corpus.matching import SongFinder
from earmark.corpus.songs import Song
from earmark.errors import UserError
from earmark.labels.answers import StoredAnswer, StoredTable, TagEdit
from earmark.labels.standings import Evidence, Standings, resolve
from earmark.settings import Settings
from earmark.settings.sources import ANSWERS_FILE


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
        if (folder := answers_folder(settings)) is None:
            return cls(aliases=settings.aliases)
        answers, edits = StoredTable(folder, StoredAnswer).rows(), StoredTable(folder, TagEdit).rows()
        return cls(answers, edits, str(settings.songs or ""), settings.aliases)

    def resolve(self, evidence: Evidence, songs: Sequence[Song], *, all_copies: bool = False) -> Standings:
        """Find the song of each answer, or `all_copies` of its audio too, and return the songs' standings."""
        finder, noted = SongFinder(songs), [answer.noted_song for answer in self.answers]
        located: list[tuple[StoredAnswer, int | None]] = []
        for answer, song, rows in zip(self.answers, noted, finder.again(noted), strict=True):
            rows = (finder.copies(song) if all_copies else None) or rows
            located += [(answer, row) for row in rows] or [(answer, None)]
        return resolve(evidence, located, self.edits)


def answers_folder(settings: Settings) -> Path | None:
    """Return the folder that the setting `answers` names. To pass over a mistyped one would be to forget every no."""
    if (folder := settings.answers) and not folder.is_dir():
        raise UserError(f"answers: {path_text(folder)} is not a folder; name the one that holds {ANSWERS_FILE}")
    return folder
