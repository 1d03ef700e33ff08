"""Features by name: the built-in ones, and those in users' own files."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from earmark._util.code import code_digest
from earmark._util.digests import content_digest, digest, file_stat
from earmark.errors import Failed, Missing, UserError, nearest
from earmark.features.base import Asset, FittedStep, Value
from earmark.options import BaseOptions, validate
from earmark.settings import Settings

FOLDERS = {"audio": "audio", "lyrics": "lyrics", "cover": "covers", "social_tags": "social"}
SOURCES = tuple(FOLDERS)
NETWORK = "earmark.features.network"
MAX_SAVED_BYTES = 1 << 30
# What a feature imports from these counts as its own code.
HELPERS = (*(f"earmark.features.{name}" for name in ("_", *FOLDERS.values())), "earmark.audio.separation")


class Definition(NamedTuple):
    """Where a feature is defined. The variants of one file share their per-song `step`, which has the file's name."""

    step: str
    source: str
    path: Path  # a file, or a package
    package: str = ""  # its module's name; a user's file has none

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickling imports a user's file, so that the options which follow may be of classes that it defines."""
        return (Definition, tuple(self)) if self.package else (own_file, (self.path,))

    @property
    def is_built_in(self) -> bool:
        return bool(self.package)

    @property
    def is_network(self) -> bool:
        return self.package == NETWORK

    @property
    def module(self) -> ModuleType:
        """Import the feature."""
        return importlib.import_module(self.package) if self.package else _load(self.path, file_stat(self.path))

    @property
    def code(self) -> str:
        """The digest of the feature's own code, which holds its `VERSION`."""
        return code_digest(self.path, HELPERS)

    @property
    def names(self) -> list[str]:
        """The names under which the feature appears."""
        return list(getattr(self.module, "VARIANTS", [self.step]))


@dataclass(frozen=True)
class Feature:
    """A feature with its options. `features/base.py` says what its module may define."""

    name: str
    definition: Definition
    options: BaseOptions
    fit_options: BaseOptions

    def __reduce__(self) -> tuple[Any, ...]:
        return build, (self.name, self.definition, dict(self.options), dict(self.fit_options))

    @cached_property
    def module(self) -> ModuleType:
        return self.definition.module

    @property
    def step(self) -> str:
        return self.definition.step

    @property
    def source(self) -> str:
        return self.definition.source

    @property
    def is_fitted(self) -> bool:
        return hasattr(self.module, "Fitted")

    @property
    def is_savable(self) -> bool:
        """Whether a model can hold all that the feature has fitted or was given."""
        files = (file for path in self.saved_files.values() for file in (path, *path.rglob("*")))
        fits = sum(file_stat(file)[0] for file in files) <= MAX_SAVED_BYTES
        return fits and (not self.is_fitted or hasattr(self.module.Fitted, "restore"))

    @property
    def takes_titles(self) -> bool:
        return getattr(self.module, "TITLES", False)

    @property
    def batch_songs(self) -> int:
        if self.definition.is_network:
            return dict(self.options)["batch"]
        return getattr(self.module, "BATCH", 16) if hasattr(self.module, "extract_batch") else 1

    @property
    def assets(self) -> dict[str, Asset]:
        return getattr(self.module, "ASSETS", {})

    @cached_property
    def columns(self) -> list[str]:
        """The columns of a feature that has no fitted step."""
        return list(self.module.COLUMNS if hasattr(self.module, "COLUMNS") else self.module.columns(self.options))

    @property
    def option_files(self) -> dict[str, Path]:
        """The files and folders that its options name."""
        return {key: value for key, value in self.options if isinstance(value, Path)}

    @property
    def saved_files(self) -> dict[str, Path]:
        """Those of `option_files` that a model holds."""
        return {
            key: path for key, path in self.option_files.items() if key not in self.assets or self.assets[key].saved
        }

    @property
    def listed_files(self) -> list[Path]:
        """Its `FILES`, of which a model holds only the digests."""
        return list(map(Path, getattr(self.module, "FILES", ())))

    @property
    def data_files(self) -> list[Path]:
        return [*self.option_files.values(), *self.listed_files]

    @cached_property
    def key(self) -> str:
        """Stands for the per-song step: its version and code, its options and the content of its data files."""
        options = self.options.model_dump(mode="json", exclude=set(self.option_files))
        return digest(self.definition.code, options, [content_digest(file) for file in self.data_files])

    def with_files(self, **files: Path) -> "Feature":
        """Return the feature with other files in some of its options."""
        return replace(self, options=self.options.model_copy(update=files))

    def extract(self, sources: Sequence[object]) -> list[Value | Missing]:
        """Run the per-song step, and return each song's value or the reason why there is none."""
        try:
            if hasattr(self.module, "extract_batch"):
                values = self.module.extract_batch(list(sources), self.options)
                return [self._checked(value) for value, _ in zip(values, sources, strict=True)]
            if len(sources) == 1:
                return [self._checked(self.module.extract(sources[0], self.options))]
        except MemoryError:
            raise
        except Exception as error:
            if len(sources) == 1:
                return [self._reason(error)]
        return [value for source in sources for value in self.extract([source])]

    def _reason(self, error: Exception) -> Missing:
        if isinstance(error, Missing):
            return Failed(str(error)) if isinstance(error, Failed) else Missing(str(error))
        return Failed(f"{self.definition.path.name} raised {type(error).__name__}: {error}")

    def _checked(self, value: Any) -> Value | Missing:
        if isinstance(value, Missing):
            return value
        if isinstance(value, dict) and self.is_fitted:
            return {str(key): float(number) for key, number in value.items()}
        value = np.asarray(value, dtype=np.float32)
        if not self.is_fitted and value.shape != (len(self.columns),):
            name = self.definition.path.name
            return Failed(f"{name} names {len(self.columns)} columns but returned shape {value.shape}")
        return value if np.isfinite(value).all() else Missing("its values are not finite")

    def new_step(self, seed: int) -> FittedStep:
        """Return the step that learns from the training songs, not yet fitted."""
        return self.module.Fitted(self.fit_options, seed)


@cache
def built_in() -> dict[str, Definition]:
    """Return the built-in features by their files' names, without importing any."""
    return {
        path.stem: Definition(path.stem, source, path, f"earmark.features.{folder}.{path.stem}")
        for source, folder in FOLDERS.items()
        for path in sorted(Path(__file__).with_name(folder).glob("[a-z]*"))
        if path.suffix == ".py" or (path / "__init__.py").is_file()
    }


def own_file(file: Path) -> Definition:
    """Import a user's own feature file, and check that it has a feature's form."""
    return Definition(file.stem, _load(file, file_stat(file)).SOURCE, file)


def network(name: str, source: str) -> Definition:
    """Return the definition of an entry in `networks`."""
    return Definition(name, source, Path(__file__).with_name("network"), NETWORK)


def find(name: str, settings: Settings) -> Definition:
    """Return the definition of a feature or of one of its variants, such as `mfcc_hmm32`."""
    known = built_in() | {other: network(other, entry.source) for other, entry in settings.networks.items()}
    known |= {other: own for own in map(own_file, settings.feature_files) for other in (own.step, *own.names)}
    if definition := known.get(name) or built_in().get(name.rstrip("0123456789")):
        return definition
    raise UserError(f"there is no feature {name!r}.{nearest(name, known)}")


def configure(name: str, settings: Settings) -> Feature:
    """Apply the `features` settings: those under the file's name to all its variants, then the variant's own."""
    definition = find(name, settings)
    if definition.is_network:
        return build(name, definition, dict(settings.networks[name]), {})
    if name not in (definition.step, *definition.names):
        raise UserError(f"there is no feature {name!r}.{nearest(name, definition.names)}")
    given = settings.features.get(definition.step, {})
    fit_keys = getattr(definition.module, "FitOptions", BaseOptions).model_fields
    options = {key: value for key, value in given.items() if key not in fit_keys}
    fit_options = {key: value for key, value in given.items() if key in fit_keys}
    if name != definition.step:
        fit_options |= {**definition.module.VARIANTS[name], **settings.features.get(name, {})}
    return build(name, definition, options, fit_options)


def build(name: str, definition: Definition, options: Mapping[str, Any], fit_options: Mapping[str, Any]) -> Feature:
    """Validate a feature's options. Paths in them start at the working folder."""
    feature = Feature(
        name,
        definition,
        validate(getattr(definition.module, "Options", BaseOptions), options, where=f"features.{name}"),
        validate(getattr(definition.module, "FitOptions", BaseOptions), fit_options, where=f"features.{name}"),
    )
    return feature.with_files(**{key: path.expanduser().absolute() for key, path in feature.option_files.items()})


@lru_cache(maxsize=64)
def _load(file: Path, stat: object) -> ModuleType:
    """`stat` makes a notebook see an edit."""
    spec = spec_from_file_location(f"earmark_feature_{file.stem}", file)
    if spec is None or not file.is_file():
        raise UserError(f"feature_files: {file} is not a Python file")
    module = sys.modules[spec.name] = module_from_spec(spec)  # dataclasses and pydantic look their module up
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # last, so that what lies beside the file hides no library
    try:
        # Not through the loader, whose bytecode cache misses an edit of the same size within the same second.
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except Exception as error:
        raise UserError(f"{file} cannot be imported: {type(error).__name__}: {error}") from None
    if getattr(module, "SOURCE", None) not in SOURCES or not {"extract", "extract_batch"} & vars(module).keys():
        raise UserError(f"{file} must define extract(source, options), and SOURCE as one of {', '.join(SOURCES)}")
    if not any(hasattr(module, name) for name in ("COLUMNS", "columns", "Fitted")):
        raise UserError(f"{file} must define COLUMNS, the names of what extract returns")
    return module
