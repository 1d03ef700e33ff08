"""Finding the songs that stored answers are about, wherever their files now lie and whatever they are now called."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

from earmark._util.digests import digest, file_stat
from earmark._util.workers import Workers, time_limit
from earmark.cache import Cache
from earmark.corpus.answers import UNHEARD, StoredAnswer, StoredTable
from earmark.corpus.songs import Song
from earmark.corpus.teaching import Answer
from earmark.settings import Settings

FILES_PER_WORKER = 64
Identity = tuple[str, str]  # an answer's `song` and `audio`


@dataclass
class SongMatcher:
    """Matches answers to songs by their fingerprints, which the cache keeps."""

    songs: Sequence[Song]
    settings: Settings
    cache: Cache
    workers: Workers

    def match(self, answers: Iterable[StoredAnswer]) -> dict[Identity, int | None]:
        """Return the row of each answer's song, or None if it is not among the songs.

        That is the song of the same id and audio, else any with that audio, else one of the same id and title,
        as a song that was ripped again is. Other files are opened only for answers that are still without a song.
        """
        wanted = {(answer.song, answer.audio): answer for answer in answers}
        by_id = {song.id: row for row, song in enumerate(self.songs)} if wanted else {}
        prints = self.fingerprints(by_id[name] for name, audio in wanted if audio and name in by_id)
        found: dict[Identity, int | None] = {
            (name, audio): by_id[name]
            for name, audio in wanted
            if name in by_id and (not audio or prints[by_id[name]] in (audio, ""))
        }
        lost = [answer for identity, answer in wanted.items() if identity not in found and answer.audio]
        names = {name for answer in lost for name in (answer.title, PurePath(answer.song).name) if name}
        alike = (row for row, song in enumerate(self.songs) if {song.title, PurePath(song.id).name} & names)
        for candidates in (alike, range(len(self.songs))):
            if lost:
                by_audio = {audio: row for row, audio in reversed(self.fingerprints(candidates).items())}
                found |= {(each.song, each.audio): by_audio[each.audio] for each in lost if each.audio in by_audio}
                lost = [answer for answer in lost if answer.audio not in by_audio]
        for answer in lost:
            row = by_id.get(answer.song)
            if row is not None and answer.title and answer.title == self.songs[row].title:
                found[answer.song, answer.audio] = row
        return {identity: found.get(identity) for identity in wanted}

    def fingerprints(self, rows: Iterable[int]) -> dict[int, str]:
        """Return the fingerprints of some songs; that of one without audio is empty."""
        paths = {row: self.songs[row].path for row in rows}
        stats = {row: file_stat(path) for row, path in paths.items()}
        keys = {row: digest(["fingerprint", paths[row], stat]) for row, stat in stats.items() if any(stat)}
        if not keys:
            return dict.fromkeys(paths, "")
        with self.cache.part("tags", "fingerprints", own_only=True) as packs:
            stored = packs.get(keys.values())
            new = [row for row, key in keys.items() if key not in stored]
            work = partial(_fingerprint_within, self.settings.decode_seconds)
            outcomes = self.workers.map(work, [paths[row] for row in new], per_worker=FILES_PER_WORKER)
            for index, outcome in self.workers.counted("Identifying songs", outcomes, len(new)):
                if outcome and isinstance(outcome, str):
                    key = keys[new[index]]
                    stored[key] = outcome.encode()
                    packs.put(key, stored[key])
        return {row: stored.get(keys.get(row, ""), b"").decode() for row in paths}


def _fingerprint_within(seconds: int, path: str) -> str:
    from earmark.audio.fingerprint import fingerprint

    with time_limit(seconds):
        return fingerprint(path)


def stored_answers(songs: Sequence[Song], settings: Settings, cache: Cache, workers: Workers) -> list[Answer]:
    """Return the answers in `settings.answers` that are labels. Songs that were accepted unheard are not."""
    stored = StoredTable(settings.answers, StoredAnswer).rows() if settings.answers else []
    heard = [answer for answer in stored if answer.how != UNHEARD]
    rows = SongMatcher(songs, settings, cache, workers).match(heard)
    return [(rows[answer.song, answer.audio], answer.category, answer.tag, answer.yes) for answer in heard]
