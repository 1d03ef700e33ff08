"""What `earmark learn` knows of a library, in one file that opens fast. It can always be made again."""

import os
import zipfile
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark._util import arrays
from earmark._util.text import name_key
from earmark._util.types import Floats
from earmark.corpus.matching import SongFinder
from earmark.corpus.songs import Song
from earmark.corpus.tags import Category, Labels, Tag
from earmark.errors import UserError
from earmark.labels.predictions import Predictions
from earmark.labels.standings import Evidence, Standing, Standings
from earmark.search import stock
from earmark.search.quality import TagQuality
from earmark.search.similarity import SimilaritySpace
from earmark.settings.sources import short_path
from earmark.workspace.results import INDEX

VERSION = 4
ARRAYS, PREDICTIONS = ("own_truth", "logits", "vectors"), ("learned", "held_out", "stock")
SONG_FIELDS = ("id", "path", "title", "artist", "album", "lyrics", "cover", "fingerprint")  # the first of `Song`


@dataclass(frozen=True)
class Index:
    """Every list and array has a row for each of `songs`. A score or a vector is NaN for a song that has none."""

    songs: list[Song]
    signatures: dict[str, list[str]]  # of the files' fields, by the `name_key` of a category: see `FileState`
    evidence: Evidence
    labels: Labels  # the learned tags, and what the model was trained on
    own_truth: NDArray[np.int8]  # `labels.truth` by the files, the table and the playlists, without any answer
    learned: Predictions  # by the model, which has seen the labelled songs
    held_out: Predictions  # for a sample of the songs, while their artist was hidden from the model
    stock: Predictions
    qualities: list[TagQuality]  # for each of `labels.tags`
    logits: Floats  # (songs, `stock.OUTPUTS`)
    vectors: Floats  # their dot products say how alike songs sound
    space: SimilaritySpace
    settings: dict[str, Any]  # those under which it was made

    @cached_property
    def finder(self) -> SongFinder:
        return SongFinder(self.songs)

    def guesses(self, standings: Standings) -> Predictions:
        """Return the user's model's predictions where it has been taught, and the stock tags everywhere else."""
        learned, from_stock = self.guessed_tags(standings)
        return self.learned.beside(self.stock).renamed([*learned, *from_stock])

    def guessed_tags(self, standings: Standings) -> tuple[list[Tag | None], list[Tag | None]]:
        """Return what each learned tag and each stock tag is now called, or None for one that gives no guesses.

        A category is taught once the model has learned one of its tags from the user's own labels. Answers alone
        replace only the stock tag that they are about.
        """
        learned = list(map(standings.current_of_written, self.labels.tags))
        has_labels = (self.own_truth == 1).any(axis=0)
        taught = {name_key(tag.category) for tag, has in zip(self.labels.tags, has_labels, strict=True) if has}
        current = (None if tag.category in taught else standings.current(tag) for tag in self.stock.tags)
        has_audio = not np.isnan(self.logits).all()
        return learned, [tag if has_audio and tag not in learned else None for tag in current]

    def to_bytes(self, results: Path) -> bytes:
        """Return the content of the file that is to lie in the folder `results`."""
        here, is_inside = str(Path.cwd()), not Path(short_path(str(results.absolute()))).is_absolute()
        header = {
            "version": VERSION,
            "songs": {name: [getattr(song, name) for song in self.songs] for name in SONG_FIELDS},
            "working_folder": [here, os.path.relpath(here, results)] if is_inside else None,
            "signatures": self.signatures,
            "evidence": _evidence_json(self.evidence),
            "vocabulary": [self.labels.tags, self.labels.classes, self.labels.positive_only],
            "qualities": list(map(astuple, self.qualities)),
            "settings": self.settings,
        }
        stored = {name: getattr(self, name) for name in ARRAYS} | {"truth": self.labels.truth}
        for name in PREDICTIONS:
            _, stored[f"{name}/scores"], stored[f"{name}/decisions"] = getattr(self, name)
        stored |= {f"space/{name}": array for name, array in self.space._asdict().items()}
        return arrays.pack(header, stored)


def read_index(results: str | Path) -> Index:
    """Open the index in a results folder, or raise `UserError` with what to run."""
    file = Path(results).expanduser() / INDEX
    if not file.exists():
        raise UserError(
            f"`earmark learn` has not listened to a library here: there is no {file}. "
            "Run `earmark learn LIBRARY`, or just `earmark learn` if config.yaml names the songs."
        )
    try:
        return _unpack(file)
    except (zipfile.BadZipFile, EOFError, AttributeError, LookupError, TypeError, ValueError):
        raise UserError(f"{file} is damaged, or from another version of earmark. Run `earmark learn` again.") from None


def _unpack(file: Path) -> Index:
    header, stored = arrays.unpack(file)
    if header["version"] != VERSION:
        raise ValueError("another version")

    tags, classes, positive_only = header["vocabulary"]
    if header["working_folder"]:  # What lay in it has moved with it, or has been copied with it.
        old, from_results = header["working_folder"]
        if (new := os.path.normpath(file.parent.absolute() / from_results)) != old:
            for name in ("path", "lyrics", "cover"):
                paths = header["songs"][name]
                paths[:] = (new + path[len(old) :] if path.startswith(old + os.sep) else path for path in paths)
    labels = Labels([Tag(*tag) for tag in tags], stored["truth"], tuple(classes), tuple(positive_only))
    parts: dict[str, Any] = {name: stored[name] for name in ARRAYS}
    for name, own in zip(PREDICTIONS, (labels.tags, labels.tags, stock.TAGS), strict=True):
        parts[name] = Predictions(own, stored[f"{name}/scores"], stored[f"{name}/decisions"])
    columns = (header["songs"][name] for name in SONG_FIELDS)
    return Index(
        songs=list(map(Song, *columns)),
        signatures=header["signatures"],
        evidence=_evidence(header["evidence"]),
        labels=labels,
        qualities=[TagQuality(*counts) for counts in header["qualities"]],
        space=SimilaritySpace(*(stored[f"space/{name}"] for name in SimilaritySpace._fields)),
        settings=header["settings"],
        **parts,
    )


def _evidence_json(evidence: Evidence) -> dict[str, Any]:
    def plain(categories: list[Category]) -> list[Any]:
        return [
            [
                each.name,
                each.tags,
                [rows.tolist() for rows in each.members],
                each.known.nonzero()[0].tolist(),
                each.is_class,
            ]
            for each in categories
        ]

    return vars(evidence) | {"learned": plain(evidence.learned), "unlearned": plain(evidence.unlearned)}


def _evidence(stored: dict[str, Any]) -> Evidence:
    def category(name: str, tags: list[str], members: list[list[int]], known: list[int], is_class: bool) -> Category:
        mask = np.zeros(stored["songs"], dtype=bool)
        mask[known] = True
        return Category(name, tags, [np.array(rows, dtype=np.intp) for rows in members], mask, is_class)

    return replace(
        Evidence(**stored),
        learned=[category(*each) for each in stored["learned"]],
        unlearned=[category(*each) for each in stored["unlearned"]],
        playlists=[(Tag(*tag), rows) for tag, rows in stored["playlists"]],
        marked=[(Tag(*tag), row, Standing(standing)) for tag, row, standing in stored["marked"]],
    )
