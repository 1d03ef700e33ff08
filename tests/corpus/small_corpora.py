"""Small corpora, written into the working folder."""

from pathlib import Path

from earmark.corpus.tags import UNKNOWN
from earmark.pipeline.stages.read import read_corpus
from earmark.settings import Settings
from earmark.tagfiles.embedded import Embedded


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def read(songs, embedded=None, answers=(), **settings):
    """`embedded` gives the fields of some files, by file name."""

    def tags(paths):
        return [Embedded((embedded or {}).get(Path(path).name, {})) for path in paths]

    if answers:
        Path("answers.csv").write_text("\n".join(["song,category,tag,answer", *map(",".join, answers)]))
        settings["answers"] = "."
    return read_corpus(Settings(**{"songs": songs, "min_songs": 1} | settings), tags, lambda paths: [""] * len(paths))


def table(text, embedded=None, **settings):
    Path("songs.csv").write_text(text, encoding="utf-8")
    return read("songs.csv", embedded, **settings)


def library(genres, **settings):
    """A folder `music` of 00.mp3, 01.mp3 and so on, with these embedded genres."""
    own = {f"{row:02}.mp3": {"genre": [genre]} if genre else {} for row, genre in enumerate(genres)}
    touch(*(f"music/{name}" for name in own))
    return read("music", own, **settings)


def labels(corpus):
    """Each tag's column as text, with ? for unknown."""
    marks = {1: "1", 0: "0", UNKNOWN: "?"}
    columns = zip(corpus.labels.tags, corpus.labels.truth.T.tolist(), strict=True)
    return {":".join(tag): "".join(map(marks.get, column)) for tag, column in columns}
