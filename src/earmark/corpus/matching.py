"""The songs that the ids in another file name."""

import posixpath
from collections import Counter
from collections.abc import Sequence

import numpy as np

from earmark._util.types import Indices
from earmark.corpus.cells import path_text
from earmark.corpus.folder import is_audio
from earmark.corpus.songs import Song


def match_ids(ids: Sequence[str], songs: Sequence[Song]) -> Indices:
    """Return the row of the song that each id names, or -1.

    Files of embeddings are mostly named after the audio, so if no id is a song's, all are taken as paths without
    their extension, or else as bare file names. A name that several songs or several ids share matches nothing.
    """
    row_of = {song.id: row for row, song in enumerate(songs)}
    rows = np.array([row_of.get(id_, -1) for id_ in ids], dtype=np.intp)
    for key in (_without_extension, _bare_name):
        if (rows >= 0).any():
            break
        names = [{key(song.id), key(path_text(song.path or song.absent_path))} - {""} for song in songs]
        keys = [key(id_) for id_ in ids]
        owners = Counter(name for own in names for name in own)
        askers = Counter(name for name, _ in set(zip(keys, ids, strict=True)))
        row_of = {name: row for row, own in enumerate(names) for name in own if owners[name] == askers[name] == 1}
        rows = np.array([row_of.get(name, -1) for name in keys], dtype=np.intp)
    return rows


def _without_extension(name: str) -> str:
    return name.rpartition(".")[0].removesuffix(".low") if is_audio(name) else name.removesuffix(".low")


def _bare_name(name: str) -> str:
    """FMA's track 2 is the file `000/000002.mp3`."""
    stem = posixpath.basename(_without_extension(name))
    return (stem.lstrip("0") or "0") if stem.isdecimal() else stem
