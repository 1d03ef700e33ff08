"""What `earmark learn` knows of a library, in one file that opens fast. It can always be made again."""

import zipfile
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark._util import arrays
from earmark._util.text import name_key, split_values
from earmark._util.types import Floats
from earmark.corpus.labels import Category, from_values
from earmark.corpus.songs import Labels, Song, Tag
from earmark.corpus.spellings import respell
from earmark.errors import UserError
from earmark.learning.base import Prediction
from earmark.library.likeness import Space
from earmark.library.quality import TagQuality
from earmark.library.results_folder import INDEX
from earmark.library.stock import predict_stock

VERSION = 2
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
    fields: list[dict[str, list[str]]]  # each file's own genre, mood and label fields, as written, less any guesses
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
        """What the files, the table and the playlists say of the learned tags."""
        return self.labels.truth if self.truth_before_answers is None else self.truth_before_answers

    @cached_property
    def stock(self) -> Prediction:
        """The scores and decisions for `stock.TAGS`."""
        return predict_stock(self.logits)

    @cached_property
    def field_categories(self) -> dict[str, Category]:
        """The values of `fields`, spelled as labels are and without placeholders, by the `name_key` of the field."""
        categories, aliases = {}, self.settings.get("aliases", {})
        for name in sorted(set().union(*self.fields)):
            values = [[value for text in own.get(name, ()) for value in split_values(text)] for own in self.fields]
            categories[name_key(name)], _ = respell(from_values(name, values), aliases, typed=True)
        return categories

    def own_tags(self, row: int) -> list[Tag]:
        """Return the learned tags that the user's labels give a song. `fields` also has those too rare to learn."""
        return [self.labels.tags[column] for column in np.flatnonzero(self.labels.truth[row] == 1)]

    def to_bytes(self) -> bytes:
        """Return the content of the file."""
        header = {
            "version": VERSION,
            "songs": {name: [getattr(song, name) for song in self.songs] for name in SONG_FIELDS},
            "keys": self.keys,
            "fields": self.fields,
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
    columns = (header["songs"][name] for name in SONG_FIELDS)
    return Index(
        songs=list(map(Song, *columns)),
        keys=header["keys"],
        fields=header["fields"],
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
