"""Tagging files with a saved model."""

import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from earmark._util.digests import digest
from earmark._util.types import Floats
from earmark._util.workers import available_cores, isolated_map, time_limit
from earmark.corpus.cells import path_text
from earmark.corpus.folder import find_audio, song_from_file
from earmark.corpus.songs import Song
from earmark.errors import Missing, UserError
from earmark.features import registry
from earmark.features.audio.musicnn import weights
from earmark.features.describe import DECODE_SECONDS, Reader, describe
from earmark.features.registry import Feature
from earmark.fingerprints import own_code_fingerprint
from earmark.learning.model import COLUMNS, Model, tag_rows

if TYPE_CHECKING:
    import pandas as pd

AnyPath = str | os.PathLike[str]
Row = tuple[str, str, str, float]
NOT_AUDIO = {".txt": "lyrics", ".lrc": "lyrics", ".jpg": "cover", ".jpeg": "cover", ".png": "cover"}


class Tagger:
    """A model with the features that it needs. Made by `earmark.load`."""

    def __init__(self, model: AnyPath, *, musicnn_weights: AnyPath | None, feature_files: Iterable[AnyPath]) -> None:
        self.model = Model.read(Path(model).expanduser())
        self._folder = tempfile.TemporaryDirectory(prefix="earmark-")
        self._weights = Path(musicnn_weights).expanduser() if musicnn_weights else None
        self._own_files = {Path(file).stem: Path(file).expanduser().absolute() for file in feature_files}
        features = map(self._feature, self.model.header["features"])
        self._features = [feature for feature in features if feature.source != "social_tags"]
        if not self._features:
            used = ", ".join(self.model.columns) or "no feature at all"
            raise UserError(f"{model} cannot tag files, as it uses nothing that a file holds (it uses {used})")
        self._steps = {
            feature.name: feature.new_step(0).restore(self.model.part(f"steps/{feature.name}/"))  # type: ignore[attr-defined]
            for feature in self._features
            if feature.is_fitted
        }

    def tag(
        self, paths: AnyPath | Iterable[AnyPath], *, top: int | None = None, all: bool = False, cores: int | None = None
    ) -> "pd.DataFrame":
        """Return `path, category, tag, probability` for files and folders, with a warning for each bad file.

        The rows are the tags over their threshold (at least one per category), or each category's `top`, or `all`.
        """
        import pandas as pd

        by_file = self.tag_files(expand(paths), top=top, all=all, cores=cores, complain=warnings.warn)
        return pd.DataFrame([row for rows in by_file for row in rows], columns=list(COLUMNS))

    def tag_files(
        self, files: list[str], *, top: int | None, all: bool, cores: int | None, complain: Callable[[str], object]
    ) -> Iterator[list[Row]]:
        """Yield the rows of each file, in order, as soon as they are known."""
        if top is not None and top < 1:
            raise UserError("top must be 1 or more")
        labels, ready, due = self.model.labels, {}, 0
        with threadpool_limits(1):
            for index, outcome in isolated_map(self._describe, files, processes=cores or available_cores()):
                ready[index] = ({}, [str(outcome)]) if isinstance(outcome, Missing) else outcome
                while due in ready:
                    (blocks, problems), path = ready.pop(due), path_text(files[due])
                    due += 1
                    if problems or not blocks:
                        verdict = "tagged all the same" if blocks else "not tagged"
                        complain(f"{path}: {'; '.join(problems) or 'it has nothing that the model uses'} ({verdict})")
                    prediction = self.model.predict(blocks, 1)
                    yield list(
                        tag_rows([path] if blocks else [], labels, prediction, top=len(labels.tags) if all else top)
                    )

    def _describe(self, file: str) -> tuple[dict[str, Floats], list[str]]:
        """Return one file's blocks, and why any of its sources could not be read."""
        with time_limit(DECODE_SECONDS):
            source = NOT_AUDIO.get(Path(file).suffix.lower())
            song = Song(file, **{source: file}) if source else song_from_file(file)
        blocks, problems = {}, []
        for source in dict.fromkeys(feature.source for feature in self._features):
            reader = Reader(source, tuple(self.model.header["excerpt"]), DECODE_SECONDS)
            features = [feature for feature in self._features if feature.source == source]
            try:
                if reader.file(song):
                    values = describe(reader.read(song), features)
                elif source == "lyrics" and song.title:
                    values = describe(song.title, (feature for feature in features if feature.takes_titles))
                else:
                    continue
            except Missing as missing:
                problems.append(f"{source}: {missing}")
                continue
            for feature in features:
                if not isinstance(value := values.get(feature.step, Missing()), Missing):
                    step = self._steps.get(feature.name)
                    blocks[feature.name] = step.transform([value]) if step else np.asarray(value)[None]
        # A title stands in for a song's lyrics, but not for the song.
        has_source = any(not f.takes_titles or song.lyrics for f in self._features if f.name in blocks)
        return blocks if has_source else {}, problems

    def _feature(self, spec: dict[str, Any]) -> Feature:
        """Build a feature from our own modules or the caller's files, and never from a path in the model."""
        name, options = spec["name"], dict(spec["options"])
        if "own_code" in spec:
            file = self._own_files.get(spec["file"])
            if file is None:
                raise UserError(f"the model needs your feature file {spec['file']}.py: pass it with --feature-file")
            module = registry.load_file(file)
            if own_code_fingerprint(file) != spec["own_code"]:
                raise UserError(f"{file} has changed since the model was trained: train again")
        elif found := registry.find(name):
            module = found
        else:
            raise UserError(f"the model needs the feature {name!r}, which this earmark lacks. Upgrade earmark.")
        for entry, content in self.model.part(f"files/{name}/").items():
            option, _, suffix = entry.partition("/")
            options[option] = Path(self._folder.name, digest(name, option)).with_suffix(Path("_" + suffix).suffix)
            content.tofile(options[option])
        if name == "musicnn":
            try:
                options["weights"] = weights.fetch(self._weights)
            except Missing as missing:
                raise UserError(
                    f"the model needs the musicnn weights, and cannot tag without them: {missing}"
                ) from None
        return registry.build(name, module, options, spec["fit_options"])


def expand(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    """Return files as given, and the audio files in folders, each starting with its folder as given."""
    files = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.path.expanduser(given)  # noqa: PTH111 (pathlib would drop a leading ./)
        if not os.path.lexists(path):
            raise UserError(f"there is no file or folder at {path_text(path)}")
        files += find_audio(path) if Path(path).is_dir() else [path]
    return list(dict.fromkeys(files))
