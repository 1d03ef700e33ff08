"""Ranking a library by words, by example songs, or by both."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from earmark._util.types import Floats, Indices
from earmark.corpus.cells import path_text
from earmark.corpus.folder import find_audio
from earmark.corpus.playlists import SongFinder, is_playlist, read_playlist
from earmark.errors import UserError
from earmark.labels.standings import BARRED
from earmark.search.index import Index
from earmark.search.tag_state import TagState
from earmark.search.words import standardised, wanted_tags, word_scores

REJECTED_WEIGHT = 0.3  # they are mostly near misses, so that to flee them fully would lose the examples too


@dataclass
class Examples:
    """Songs to go by: `rows` of the index, and the `vectors` of songs outside it."""

    rows: list[int] = field(default_factory=list)
    vectors: list[Floats] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def score_songs(
    index: Index,
    words: str = "",
    like: Examples | None = None,
    unlike: Examples | None = None,
    *,
    tags: Collection[TagState] = (),
) -> Floats:
    """Return how well each song fits, in standard deviations over the library; NaN for one that was not heard.

    The `words` may name any of the `tags`.
    """
    wanted, rejected = (_vectors(index, examples or Examples()) for examples in (like, unlike))
    parts, weights = [], []
    if words.strip():
        parts, weights = [word_scores(index, words, tags)], [1.0]
    if len(wanted):
        parts.append(standardised(index.vectors @ wanted.mean(axis=0)))
        weights.append(1 + np.sqrt(len(wanted)))
    if not parts:
        raise UserError("none of the examples could be listened to" if like else "give words, or songs to go by")
    if len(rejected):
        parts.append(standardised(index.vectors @ rejected.mean(axis=0)))
        weights.append(-REJECTED_WEIGHT * sum(weights))
    total = np.array(weights, dtype=np.float32) @ np.nan_to_num(parts)
    return standardised(np.where(np.isnan(parts).all(axis=0), np.nan, total))


def rank(
    index: Index,
    words: str = "",
    like: Examples | None = None,
    unlike: Examples | None = None,
    *,
    tags: Collection[TagState] = (),
) -> tuple[Indices, Floats]:
    """Return the songs' rows, best first, and their scores.

    The examples and their exact copies are left out, as is a song that has rejected or dismissed a tag which is named.
    """
    scores = score_songs(index, words, like, unlike, tags=tags)
    examples = [row for each in (like, unlike) if each for row in each.rows]
    copies = {index.keys[row] for row in examples} - {""}
    listed = ~np.isnan(scores) & [key not in copies for key in index.keys]
    listed[examples] = False
    for state in wanted_tags(words, tags):
        listed &= ~state.having(*BARRED)
    rows = np.flatnonzero(listed)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    return rows, scores[rows]


def _vectors(index: Index, examples: Examples) -> Floats:
    vectors = np.vstack([index.vectors[list(dict.fromkeys(examples.rows))], *examples.vectors])
    return vectors[~np.isnan(vectors).any(axis=1)]


def read_examples(index: Index, paths: Iterable[str | Path]) -> Examples:
    """Return the songs of some files, folders and playlists. A file outside the library is listened to.

    A song of the library may also be named by its path below the library, which is its id.
    """
    finder, examples, outside = SongFinder(index.songs), Examples(), []
    for path in map(str, paths):
        if is_playlist(path):
            playlist = read_playlist(path, finder)
            examples.rows += playlist.rows
            if playlist.missing:
                names = ", ".join(map(repr, playlist.missing[:5])) + (", ..." if playlist.missing[5:] else "")
                examples.notes.append(f"{path_text(path)}: {len(playlist.missing)} not in the library: {names}")
            continue
        for file in find_audio(path) if Path(path).is_dir() else [path]:
            if (row := finder.file(file)) is not None:
                examples.rows.append(row)
            elif Path(file).exists():
                outside.append(file)
            elif rows := [row for row, song in enumerate(index.songs) if song.id == file]:
                examples.rows += rows
            else:
                raise UserError(f"there is no song, folder or playlist at {path_text(file)}")
    if outside:
        _listen(index, outside, examples)
    return examples


def _listen(index: Index, files: Sequence[str], examples: Examples) -> None:
    # Imported here, as a search within the library needs no decoder.
    from earmark._util.workers import Workers
    from earmark.cache import Cache
    from earmark.options import validate
    from earmark.pipeline.dataset import extract_features
    from earmark.pipeline.loose_songs import dataset_of_files
    from earmark.settings import Settings

    settings, names = validate(Settings, index.settings), index.space.names.tolist()
    if not names:
        raise UserError("no song of the library could be listened to, so none can be compared")
    with Workers() as workers:
        dataset = dataset_of_files(files, settings, workers)
        data = extract_features(dataset, names, Cache(settings.cache, read_only=True), workers)
    if data.unavailable:
        raise UserError(f"a song outside the library cannot be listened to: {next(iter(data.unavailable.values()))}")
    vectors = index.space.place({name: data.block(name, data.everyone).matrix for name in names}, len(files))
    row_of, reasons = {key: row for row, key in enumerate(index.keys)}, data.values(names[0], data.everyone).reasons()
    for song, (file, vector, heard) in enumerate(zip(files, vectors, data.rows["audio"], strict=True)):
        if np.isnan(vector).any():
            examples.notes.append(f"{path_text(file)}: {heard.problem or reasons[song]}")
        elif heard.key in row_of:
            examples.rows.append(row_of[heard.key])
        else:
            examples.vectors.append(vector)
