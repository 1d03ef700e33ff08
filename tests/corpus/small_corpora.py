"""Small corpora, written into the working folder."""

from pathlib import Path

from earmark.corpus import files
from earmark.corpus.tags import UNKNOWN
from earmark.labels.feedback import Feedback
from earmark.labels.read import read_corpus
from earmark.settings import Settings
from earmark.work import Work


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def read(songs, embedded=None, answers=(), **settings):
    """`embedded` gives the fields of some files, by file name. No file is opened."""

    def outcomes(work, paths, **_):
        is_tags = work.args[1] is files._tags
        return enumerate({"fields": (embedded or {}).get(Path(path).name, {})} if is_tags else "" for path in paths)

    if answers:
        Path("answers.csv").write_text("\n".join(["song,category,tag,answer", *map(",".join, answers)]))
        settings["answers"] = "."
    work = Work(Settings(**{"songs": songs, "min_songs": 1} | settings), read_only=True)
    work.workers.map = outcomes
    corpus = read_corpus(work, Feedback.read(work.settings))
    corpus.require_labels()
    return corpus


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
