"""The saved model: a zip archive of a JSON header and NumPy arrays. It holds no code, pickle, lyrics or path."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

import earmark
from earmark._util import arrays
from earmark._util.code import code_digest
from earmark._util.digests import content_digest
from earmark.audio.decode import Span
from earmark.corpus.tags import Labels, Tag
from earmark.errors import UserError
from earmark.features.base import Arrays
from earmark.features.reading import reader_versions
from earmark.features.registry import Feature
from earmark.labels.predictions import Predictions
from earmark.learning import fusion
from earmark.learning.base import Blocks

FORMAT, VERSION = "earmark model", 2
MAX_BYTES = 2 << 30  # unpacked


class _FeatureEntry(BaseModel):
    """An entry of the header's `features`. The defaults are what format 1 means by leaving a key out."""

    name: str
    file: str
    options: dict[str, Any]
    fit_options: dict[str, Any]
    version: int = 1
    code: str = ""  # the digest of its own code
    own_code: str = ""  # of a user's file: format 1 has the digest of its syntax tree, format 2 of its tokens
    is_network: bool = False
    folders: list[str] = []  # the options that name a folder
    listed_files: list[str] = []  # the digests of its `FILES`
    reader: dict[str, Any] = {"decoder": 1, "tag reader": 1}


class _Header(BaseModel):
    version: int
    made_by: str
    tags: list[Tag]
    classes: list[str]
    excerpt: Span
    features: list[_FeatureEntry]
    columns: dict[str, list[str]]
    learner: dict[str, Any]


@dataclass(frozen=True)
class Model:
    """A trained tagger. docs/model.md lists what `header` and `stored` hold."""

    header: dict[str, Any]
    stored: Arrays

    @classmethod
    def from_fit(
        cls,
        *,
        labels: Labels,
        excerpt: Span,
        features: Sequence[Feature],
        states: Mapping[str, Arrays],
        columns: Mapping[str, list[str]],
        learner_options: Mapping[str, Any],
        learner_state: Arrays,
    ) -> "Model":
        """`columns` names every block that the learner uses: the features, and any of the user's tables."""
        stored = {f"learner/{name}": array for name, array in learner_state.items()}
        for feature in features:
            stored |= {f"steps/{feature.name}/{name}": array for name, array in states.get(feature.name, {}).items()}
            for option, path in feature.saved_files.items():
                names = {file: file.relative_to(path).as_posix() for file in sorted(path.rglob("*"))}
                for file, name in (names if path.is_dir() else {path: path.suffix}).items():
                    if file.is_file():
                        stored[f"files/{feature.name}/{option}/{name}"] = np.fromfile(file, np.uint8)
        specs = [_entry(feature).model_dump() for feature in features]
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
        """Open a model of any format up to `VERSION`, or raise `UserError`."""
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
            model = cls({**header, **_Header.model_validate(header).model_dump()}, dict(stored))
            model.predict({}, 1)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
        ) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"{file} is damaged, or is not an earmark model ({cause})") from None
        return model

    def to_bytes(self) -> bytes:
        """Return the file's content, which is the same for the same model."""
        return arrays.pack(self.header, self.stored, compress=True)

    @cached_property
    def labels(self) -> Labels:
        """The vocabulary, with no songs."""
        tags = [Tag(*tag) for tag in self.header["tags"]]
        return Labels(tags, np.zeros((0, len(tags)), dtype=np.int8), tuple(self.header["classes"]))

    @property
    def columns(self) -> dict[str, list[str]]:
        """The columns of each block that the learner uses."""
        return self.header["columns"]

    def part(self, prefix: str) -> Arrays:
        """Return the stored arrays whose names start with `prefix`, without it."""
        return {name.removeprefix(prefix): array for name, array in self.stored.items() if name.startswith(prefix)}

    @cached_property
    def _learner(self) -> fusion.Learner:
        return fusion.Learner(fusion.Options(**self.header["learner"]), 0).restore(self.part("learner/"))

    def predict(self, blocks: Blocks, songs: int) -> Predictions:
        """Score songs. A block that is not given is missing for all of them."""
        absent = {name: np.full((songs, len(names)), np.nan, np.float32) for name, names in self.columns.items()}
        return self._learner.predict({**absent, **blocks})


def _entry(feature: Feature) -> _FeatureEntry:
    return _FeatureEntry(
        name=feature.name,
        file=feature.step,
        options=feature.options.model_dump(mode="json", exclude=set(feature.option_files)),
        fit_options=feature.fit_options.model_dump(mode="json"),
        version=feature.module.VERSION if feature.definition.is_built_in else 1,
        code=feature.definition.code,
        own_code="" if feature.definition.is_built_in else code_digest(feature.definition.path),
        is_network=feature.definition.is_network,
        folders=[option for option, path in feature.saved_files.items() if path.is_dir()],
        listed_files=list(map(content_digest, feature.listed_files)),
        reader=reader_versions(feature.source),
    )
