"""The saved model: a zip archive of a JSON header and NumPy arrays. It holds no code, pickle, lyrics or path."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import earmark
from earmark._util import arrays
from earmark.corpus.songs import Labels, Tag
from earmark.errors import UserError
from earmark.features.base import Arrays
from earmark.features.registry import Feature
from earmark.fingerprints import own_code_fingerprint
from earmark.learning import fusion
from earmark.learning.base import Blocks, Prediction

FORMAT, VERSION = "earmark model", 1
MAX_BYTES = 2 << 30  # unpacked
COLUMNS = ("path", "category", "tag", "probability")


@dataclass(frozen=True)
class Model:
    """`stored` holds `learner/<array>`, `steps/<feature>/<array>`, and `files/<feature>/<option>/<suffix>` as bytes."""

    header: dict[str, Any]
    stored: Arrays

    @classmethod
    def from_fit(
        cls,
        *,
        labels: Labels,
        excerpt: Sequence[float],
        features: Sequence[Feature],
        states: Mapping[str, Arrays],
        columns: Mapping[str, list[str]],
        learner_options: Mapping[str, Any],
        learner_state: Arrays,
    ) -> "Model":
        """`columns` names every block that the learner uses: the features, and any of the user's tables."""
        stored = {f"learner/{name}": array for name, array in learner_state.items()}
        specs = []
        for feature in features:
            stored |= {f"steps/{feature.name}/{name}": array for name, array in states.get(feature.name, {}).items()}
            for option, file in feature.option_files.items():
                if feature.name != "musicnn" and file.is_file():
                    stored[f"files/{feature.name}/{option}/{file.suffix}"] = np.fromfile(file, np.uint8)
            spec = {**feature.to_json(), "file": feature.step}
            spec["options"] = {key: value for key, value in spec["options"].items() if key not in feature.option_files}
            specs.append(spec if feature.is_ours else {**spec, "own_code": own_code_fingerprint(feature.file)})
        header = {
            "format": FORMAT,
            "version": VERSION,
            "made_by": earmark.__version__,
            "tags": labels.tags,
            "classes": labels.classes,
            "excerpt": excerpt,
            "features": specs,
            "columns": columns,
            "learner": learner_options,
        }
        return cls(header, stored)

    @classmethod
    def read(cls, file: Path) -> "Model":
        if not file.is_file():
            raise UserError(f"there is no model file at {file}")
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                    raise UserError(f"{file} unpacks to more than the limit of {MAX_BYTES >> 30} GB for a model")
                if archive.testzip():
                    raise ValueError("a checksum is wrong")
            header, stored = arrays.unpack(file)
            if header["format"] != FORMAT:
                raise ValueError("its header names another format")
            if header["version"] > VERSION:
                raise UserError(
                    f"{file} has model format {header['version']}, which is newer than this earmark reads "
                    f"({VERSION}). Upgrade earmark."
                )
            model = cls(header, dict(stored))
            model.predict({}, 1)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            LookupError,
            TypeError,
            ValueError,
        ) as error:
            raise UserError(f"{file} is damaged, or is not an earmark model ({error})") from None
        return model

    def to_bytes(self) -> bytes:
        return arrays.pack(self.header, self.stored, compress=True)

    @cached_property
    def labels(self) -> Labels:
        """The vocabulary, with no songs."""
        tags = [Tag(*tag) for tag in self.header["tags"]]
        return Labels(tags, np.zeros((0, len(tags)), dtype=np.int8), tuple(self.header["classes"]))

    @property
    def columns(self) -> dict[str, list[str]]:
        return self.header["columns"]

    def part(self, prefix: str) -> Arrays:
        return {name.removeprefix(prefix): array for name, array in self.stored.items() if name.startswith(prefix)}

    @cached_property
    def _learner(self) -> fusion.Learner:
        return fusion.Learner(fusion.Options(**self.header["learner"]), 0).restore(self.part("learner/"))

    def predict(self, blocks: Blocks, songs: int) -> Prediction:
        """Score songs. A block that is not given is missing for all of them."""
        absent = {name: np.full((songs, len(names)), np.nan, np.float32) for name, names in self.columns.items()}
        return self._learner.predict({**absent, **blocks})


def tag_rows(
    paths: Sequence[str],
    labels: Labels,
    prediction: Prediction,
    *,
    top: int | None = None,
    asked: NDArray[np.bool_] | None = None,
) -> Iterator[tuple[str, str, str, float]]:
    """Yield rows of `COLUMNS`, the likeliest first within a category.

    They are each category's `top` tags if that is given, and else those over their threshold, or its likeliest if
    none is. `asked` is (songs, tags), and leaves out the categories in which it is false.
    """
    categories = labels.categories
    for song, path in enumerate(paths):
        scores, decisions = prediction.scores[song], prediction.decisions[song]
        for category, columns in categories.items():
            if asked is None or asked[song, columns[0]]:
                ranked = columns[np.argsort(-scores[columns], kind="stable")]
                chosen = ranked[:top] if top else ranked[decisions[ranked]]
                for column in chosen if len(chosen) else ranked[:1]:
                    yield path, category, labels.tags[column].name, round(float(scores[column]), 6)
