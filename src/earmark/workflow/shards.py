"""What each start of the workflow finds out about the library: its files, their stats, and their shards."""

import math
import zlib
from functools import cached_property

from earmark._util.digests import digest, file_stat, stat_digest
from earmark.corpus.folder import is_side_file
from earmark.corpus.inventory import list_songs
from earmark.settings import Settings
from earmark.settings.sources import STORED_TABLES


def in_shard(name: str, shard: str) -> bool:
    """Return whether a song belongs to a shard such as `3-of-8`. It stays there when other songs come and go."""
    number, _, count = shard.partition("-of-")
    return _shard_index(name, int(count)) == int(number) - 1


def _shard_index(name: str, count: int) -> int:
    return zlib.crc32(name.encode(errors="surrogateescape")) % count


def _shards(songs: int, least: int, root_share: float) -> list[str]:
    """A shard has about `least` songs, which repay a job's start. Then shards and their number grow as the root."""
    count = 2 ** round(math.log2(max(1, min(songs / least, math.sqrt(songs) * root_share))))
    return [f"{number}-of-{count}" for number in range(1, count + 1)]


class Shards:
    """No song is opened. Files are statted only when a digest is asked for."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._found = list_songs(settings)
        self.songs = self._found.songs
        paths = list(dict.fromkeys(song.path for song in self.songs if song.path))
        names = _shards(len(paths), 64, 0.4)
        self.audio: dict[str, list[str]] = {name: [] for name in names if paths}
        for path in paths:
            self.audio[names[_shard_index(path, len(names))]].append(path)
        self.context_shards = _shards(sum(bool(song.path or song.cover) for song in self.songs), 256, 0.1)
        self._audio_digests: dict[str, str] = {}

    @cached_property
    def folds(self) -> int:
        """The most folds that there can be, over all repeats. Unusable songs and duplicates may make them fewer."""
        if any(song.split for song in self.songs):
            return self._settings.repeats
        return self._settings.repeats * (len({song.fold for song in self.songs} - {""}) or self._settings.folds)

    def audio_digest(self, shard: str) -> str:
        """Return a digest of the names and stats of a shard's files."""
        if shard not in self._audio_digests:
            self._audio_digests[shard] = digest(self.audio[shard], list(map(file_stat, self.audio[shard])))
        return self._audio_digests[shard]

    @cached_property
    def digest(self) -> str:
        """A digest of the names and stats of all that reading the corpus would look at."""
        settings, listings = self._settings, self._found.listings.values()
        side_files = [entry.path for each in listings for name, entry in each.entries.items() if is_side_file(name)]
        side_files += [file for song in self.songs for file in (song.lyrics, song.cover) if file]
        return digest(
            list(map(self.audio_digest, self.audio)),
            [(file, file_stat(file)) for file in side_files],
            stat_digest(*self._found.files, settings.social_tags, *settings.tables.values(), *settings.scores.values()),
            stat_digest(*(settings.answers / name for name in STORED_TABLES if settings.answers)),
            self._found.skipped,
        )
