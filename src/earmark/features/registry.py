"""Features by name: ours, and those in users' own files."""

import importlib
import importlib.util
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from earmark._util.digests import content_digest, digest
from earmark.errors import Failed, Missing, UserError
from earmark.features.base import FittedStep, Value
from earmark.fingerprints import code_fingerprint
from earmark.options import BaseOptions, validate

SOURCES = ("audio", "lyrics", "cover", "social_tags")


@dataclass(frozen=True)
class Feature:
    """A feature with its options. The variants of one file share their per-song `step`."""

    name: str
    module: ModuleType
    options: BaseOptions
    fit_options: BaseOptions

    @property
    def file(self) -> Path:
        return Path(str(self.module.__file__))

    @property
    def step(self) -> str:
        return _stem(self.module)

    @property
    def source(self) -> str:
        return self.module.SOURCE

    @property
    def is_ours(self) -> bool:
        return self.module.__name__.startswith("earmark.")

    @property
    def is_fitted(self) -> bool:
        return hasattr(self.module, "Fitted")

    @property
    def is_savable(self) -> bool:
        return not self.is_fitted or hasattr(self.module.Fitted, "restore")

    @property
    def takes_titles(self) -> bool:
        return getattr(self.module, "TITLES", False)

    @cached_property
    def columns(self) -> list[str]:
        """The columns of a feature that has no fitted step."""
        return list(self.module.COLUMNS if hasattr(self.module, "COLUMNS") else self.module.columns(self.options))

    @property
    def option_files(self) -> dict[str, Path]:
        return {key: value for key, value in self.options if isinstance(value, Path)}

    @property
    def data_files(self) -> list[Path]:
        return [*self.option_files.values(), *map(Path, getattr(self.module, "FILES", ()))]

    @cached_property
    def fingerprint(self) -> str:
        """Stands for the per-song step: its code, its options and the content of its data files."""
        options = self.options.model_dump(mode="json", exclude=set(self.option_files))
        return digest(code_fingerprint(self.file), options, [content_digest(file) for file in self.data_files])

    def extract(self, source: object) -> Value | Missing:
        """Run the per-song step, and return its value or the reason why there is none."""
        try:
            value = self.module.extract(source, self.options)
            if isinstance(value, dict) and self.is_fitted:
                return {str(key): float(number) for key, number in value.items()}
            value = np.asarray(value, dtype=np.float32)
        except Missing as missing:
            return Missing(str(missing))
        except MemoryError:
            raise
        except Exception as error:
            return Failed(f"{self.file.name} raised {type(error).__name__}: {error}")
        if not self.is_fitted and value.shape != (len(self.columns),):
            return Failed(f"{self.file.name} names {len(self.columns)} columns but returned shape {value.shape}")
        return value if np.isfinite(value).all() else Missing("its values are not finite")

    def with_files(self, **files: Path) -> "Feature":
        return replace(self, options=self.options.model_copy(update=files))

    def new_step(self, seed: int) -> FittedStep:
        return self.module.Fitted(self.fit_options, seed)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "file": self.step if self.is_ours else str(self.file),
            "options": self.options.model_dump(mode="json"),
            "fit_options": self.fit_options.model_dump(mode="json"),
        }


def from_json(spec: Mapping[str, Any]) -> Feature:
    module = load_file(Path(spec["file"])) if spec["file"].endswith(".py") else _ours(spec["file"])
    return build(spec["name"], module, spec["options"], spec["fit_options"])


def find(name: str, own_files: Iterable[Path] = ()) -> ModuleType | None:
    """Return the module of a feature or of one of its variants."""
    for module in map(load_file, own_files):
        if name in (*names(module), _stem(module)):
            return module
    for stem in (name, name.rstrip("0123456789")):
        if re.fullmatch(r"[a-z]\w*", stem) and _place(stem):
            module = _ours(stem)
            if hasattr(module, "SOURCE") and name in (stem, *names(module)):
                return module
    return None


def names(module: ModuleType) -> list[str]:
    return list(getattr(module, "VARIANTS", [_stem(module)]))


def configure(name: str, module: ModuleType, settings: Mapping[str, Mapping[str, Any]]) -> Feature:
    """Apply the `features` settings: those under the file's name to all its variants, then the variant's own."""
    stem = _stem(module)
    given = settings.get(stem, {})
    fit_keys = getattr(module, "FitOptions", BaseOptions).model_fields
    options = {key: value for key, value in given.items() if key not in fit_keys}
    fit_options = {key: value for key, value in given.items() if key in fit_keys}
    if name != stem:
        fit_options |= {**module.VARIANTS[name], **settings.get(name, {})}
    return build(name, module, options, fit_options)


@cache
def load_file(file: Path) -> ModuleType:
    """Import a user's own feature file, and check that it has a feature's form."""
    spec = importlib.util.spec_from_file_location(f"earmark_feature_{file.stem}", file)
    if spec is None or not file.is_file():
        raise UserError(f"feature_files: {file} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        # Not through the loader, whose bytecode cache misses an edit of the same size within the same second.
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except Exception as error:
        raise UserError(f"{file} cannot be imported: {type(error).__name__}: {error}") from None
    if getattr(module, "SOURCE", None) not in SOURCES or not hasattr(module, "extract"):
        raise UserError(f"{file} must define extract(source, options), and SOURCE as one of {', '.join(SOURCES)}")
    if not any(hasattr(module, name) for name in ("COLUMNS", "columns", "Fitted")):
        raise UserError(f"{file} must define COLUMNS, the names of what extract returns")
    return module


def _ours(stem: str) -> ModuleType:
    return importlib.import_module(f"earmark.features.{_place(stem)}.{stem}")


def _place(stem: str) -> str:
    here = Path(__file__).parent
    return next((path.parent.name for path in (*here.glob(f"*/{stem}.py"), *here.glob(f"*/{stem}/"))), "")


def _stem(module: ModuleType) -> str:
    file = Path(str(module.__file__))
    return file.parent.name if file.stem == "__init__" else file.stem


def build(name: str, module: ModuleType, options: Mapping[str, Any], fit_options: Mapping[str, Any]) -> Feature:
    return Feature(
        name,
        module,
        validate(getattr(module, "Options", BaseOptions), options, where=f"features.{name}"),
        validate(getattr(module, "FitOptions", BaseOptions), fit_options, where=f"features.{name}"),
    )
