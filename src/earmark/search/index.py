"""What `earmark learn` knows of a library, in one file that opens fast. It can always be made again."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark._util import arrays
from earmark._util.types import Floats
from earmark.corpus.songs import Song
from earmark.corpus.tags import Category, Labels, Tag
from earmark.errors import UserError
from earmark.labels.standings import Evidence, Standing
from earmark.learning.base import Prediction
from earmark.search.quality import TagQuality
from earmark.search.similarity import Space
from earmark.search.stock import predict_stock
from earmark.settings.sources import short_path
from earmark.workspace.prediction_table import FileStates
from earmark.workspace.results import INDEX

VERSION = 3
SONG_FIELDS = (
    "id",
    "path",
    "title",
    "artist",
    "album",
    "lyrics",
    "cover",
    "fold",
    "group",
)  # the first of `Song`, in order


@dataclass(frozen=True)
class Index:
    """Every list and array has a row for each of `songs`. A score or a vector is NaN for a song that has none."""

    songs: list[Song]
    keys: list[str]  # of the audio that was listened to, which outlasts a move or a retagging; empty without audio
    states: FileStates
    evidence: Evidence
    labels: Labels  # the learned tags, and what the user's labels say of them
    learned: Prediction  # by the model, which has seen the labelled songs
    held_out: Prediction  # for a sample of the songs, while their artist was hidden from the model
    qualities: list[TagQuality]  # for each of `labels.tags`
    logits: Floats  # (songs, `stock.OUTPUTS`)
    vectors: Floats  # their dot products say how alike songs sound
    space: Space
    settings: dict[str, Any]  # those under which it was made
    truth_before_answers: NDArray[np.int8] | None = None  # `labels.truth` without them, if there were answers

    @property
    def own_truth(self) -> NDArray[np.int8]:
        """What the files, the table and the playlists say of the learned tags, without any answer."""
        return self.labels.truth if self.truth_before_answers is None else self.truth_before_answers

    @cached_property
    def stock(self) -> Prediction:
        """The scores and decisions for `stock.TAGS`."""
        return predict_stock(self.logits)

    def identify(self, paths: Sequence[str]) -> list[str]:
        """Return the fingerprints that the songs' files had."""
        return [self._fingerprints.get(path, "") for path in paths]

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        return {song.path: audio for song, audio in zip(self.songs, self.states.fingerprints, strict=True)}

    def to_bytes(self, results: Path) -> bytes:
        """Return the content of the file that is to lie in the folder `results`."""
        here, is_inside = str(Path.cwd()), not Path(short_path(str(results.absolute()))).is_absolute()
        header = {
            "version": VERSION,
            "songs": {name: [getattr(song, name) for song in self.songs] for name in SONG_FIELDS},
            "keys": self.keys,
            "working_folder": [here, os.path.relpath(here, results)] if is_inside else None,
            "states": [self.states.fingerprints, self.states.signatures],
            "evidence": _evidence_json(self.evidence),
            "vocabulary": [self.labels.tags, self.labels.classes, self.labels.positive_only],
            "qualities": list(map(astuple, self.qualities)),
            "settings": self.settings,
        }
        stored: dict[str, Any] = {"truth": self.labels.truth, "logits": self.logits, "vectors": self.vectors}
        if self.truth_before_answers is not None:
            stored["truth_before_answers"] = self.truth_before_answers
        for prefix, part in (("learned", self.learned), ("held_out", self.held_out), ("space", self.space)):
            stored |= {f"{prefix}/{name}": array for name, array in part._asdict().items()}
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

    def part(prefix: str, kind: Any) -> Any:
        return kind(*(stored[f"{prefix}/{name}"] for name in kind._fields))

    tags, classes, positive_only = header["vocabulary"]
    if header["working_folder"]:  # What lay in it has moved with it, or has been copied with it.
        old, from_results = header["working_folder"]
        if (new := os.path.normpath(file.parent.absolute() / from_results)) != old:
            for name in ("path", "lyrics", "cover"):
                paths = header["songs"][name]
                paths[:] = (new + path[len(old) :] if path.startswith(old + os.sep) else path for path in paths)
    columns = (header["songs"][name] for name in SONG_FIELDS)
    return Index(
        songs=list(map(Song, *columns)),
        keys=header["keys"],
        states=FileStates(*header["states"]),
        evidence=_evidence(header["evidence"]),
        labels=Labels([Tag(*tag) for tag in tags], stored["truth"], tuple(classes), tuple(positive_only)),
        learned=part("learned", Prediction),
        held_out=part("held_out", Prediction),
        qualities=[TagQuality(*counts) for counts in header["qualities"]],
        logits=stored["logits"],
        vectors=stored["vectors"],
        space=part("space", Space),
        settings=header["settings"],
        truth_before_answers=stored.get("truth_before_answers"),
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
