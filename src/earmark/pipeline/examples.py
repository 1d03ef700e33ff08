"""The songs that `earmark find` is to go by, which may have to be listened to first."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from earmark._util.text import some
from earmark.corpus.cells import path_text
from earmark.corpus.folder import find_audio
from earmark.corpus.playlists import is_playlist, read_playlist
from earmark.corpus.songs import Song
from earmark.errors import UserError
from earmark.labels.feedback import Feedback
from earmark.search.index import Index
from earmark.search.ranking import Examples
from earmark.settings.sources import load_settings


def read_examples(index: Index, paths: Iterable[str | Path]) -> Examples:
    """Return the songs of some files, folders and playlists. A file outside the library is listened to.

    A song of the library may also be named by its path below the library, which is its id.
    """
    finder, examples, outside = index.finder, Examples(), []
    for path in map(str, paths):
        if is_playlist(path):
            playlist = read_playlist(path, finder)
            examples.rows += playlist.rows
            if playlist.missing:
                names = some(list(map(repr, playlist.missing)))
                examples.notes.append(f"{path_text(path)}: {len(playlist.missing)} not in the library: {names}")
            continue
        for file in find_audio(path) if Path(path).is_dir() else [path]:
            if (row := finder.file(file)) is not None:
                examples.rows.append(row)
            elif Path(file).exists():
                outside.append(file)
            elif (row := int(finder.ids([file])[0])) >= 0 and index.songs[row].id == file:
                examples.rows.append(row)
            else:
                raise UserError(f"there is no song, folder or playlist at {path_text(file)}")
    if outside:
        _listen(index, outside, examples)
    return examples


def _listen(index: Index, files: Sequence[str], examples: Examples) -> None:
    # Imported here, as a search within the library needs no decoder.
    from earmark.labels.read import read_files
    from earmark.pipeline.stages.extract import extract
    from earmark.work import Work

    if not (names := index.space.names.tolist()):
        raise UserError("no song of the library could be listened to, so none can be compared")
    with Work(load_settings(index.settings), read_only=True) as work:
        corpus = read_files([Song(file, str(Path(file).absolute())) for file in files], work, Feedback())
        data = extract(corpus, dict.fromkeys(names, "audio"), work)
    if data.unavailable:
        raise UserError(f"a song outside the library cannot be listened to: {next(iter(data.unavailable.values()))}")
    vectors = index.space.place({name: data.block(name, data.everyone).matrix for name in names}, len(files))
    reasons = data.values(names[0], data.everyone).reasons()
    for row, (song, vector) in enumerate(zip(corpus.songs, vectors, strict=True)):
        if np.isnan(vector).any():
            examples.notes.append(f"{path_text(song.id)}: {data.rows['audio'][row].problem or reasons[row]}")
        elif copies := index.finder.copies(song):
            examples.rows.append(copies[0])
        else:
            examples.vectors.append(vector)
