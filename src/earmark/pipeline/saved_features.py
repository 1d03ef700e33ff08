"""Building the features that a saved model names, from our own modules or the caller's files: never from the model."""

import ast
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import earmark
from earmark._util.code import code_digest
from earmark._util.digests import content_digest, digest
from earmark.errors import Missing, UserError
from earmark.features import registry
from earmark.features.assets import attach_assets
from earmark.features.reading import reader_versions
from earmark.features.registry import Definition, Feature
from earmark.learning.model import Model
from earmark.settings import Settings

Entry = dict[str, Any]


def restore_feature(model: Model, entry: Entry, settings: Settings, scratch: Path) -> Feature:
    """Return the feature of an entry in the header. The files that the model holds for it are written to `scratch`."""
    name, options = entry["name"], dict(entry["options"])
    for option in entry["folders"]:
        options[option] = scratch / digest(name, option)
        options[option].mkdir(exist_ok=True)
    for stored, content in model.part(f"files/{name}/").items():
        option, _, inner = stored.partition("/")
        if PurePosixPath(inner).is_absolute() or ".." in PurePosixPath(inner).parts:
            raise UserError(f"the model is damaged: it names the file {inner!r}")
        if option in entry["folders"]:
            file = options[option] / inner
        else:
            file = options[option] = scratch / (digest(name, option) + Path(f"_{inner}").suffix)
        file.parent.mkdir(parents=True, exist_ok=True)
        content.tofile(file)
    feature = registry.build(name, _definition(model, entry, settings), options, entry["fit_options"])
    try:
        return attach_assets(feature, settings, [option for option, asset in feature.assets.items() if not asset.saved])
    except Missing as missing:
        raise UserError(f"the model needs the data of {name}, and cannot tag without them: {missing}") from None


def _definition(model: Model, entry: Entry, settings: Settings) -> Definition:
    if entry["is_network"]:
        return registry.network(entry["name"], entry["options"].get("source", "audio"))
    if not entry["own_code"]:
        if entry["file"] not in registry.built_in():
            raise UserError(
                f"the model needs the feature {entry['name']!r}, which this earmark lacks. Upgrade earmark."
            )
        return registry.built_in()[entry["file"]]
    file = next((file for file in settings.feature_files if file.stem == entry["file"]), None)
    if file is None:
        raise UserError(f"the model needs your feature file {entry['file']}.py: pass it with --feature-file")
    definition = registry.own_file(file)
    if entry["own_code"] != (_syntax_digest(file) if model.header["version"] == 1 else code_digest(file)):
        raise UserError(f"{file} has changed since the model was trained: train again")
    return definition


def _syntax_digest(file: Path) -> str:
    """Return what model format 1 holds of a user's feature file."""
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return digest(ast.unparse(tree))


def drift(model: Model, feature: Feature) -> Iterator[str]:
    """Yield each reason why a feature may no longer give the numbers on which the model was trained."""
    [entry] = (entry for entry in model.header["features"] if entry["name"] == feature.name)
    for what, now in reader_versions(feature.source).items():
        if entry["reader"].get(what, now) != now:
            yield f"{what} {entry['reader'][what]} (now {now})"
    if feature.definition.is_built_in and entry["version"] != feature.module.VERSION:
        yield f"version {entry['version']} of {feature.step} (now {feature.module.VERSION})"
    elif model.header["made_by"] == earmark.__version__ and entry["code"] != feature.definition.code:
        yield f"other code for {feature.step}"  # between releases, the version tells whether its numbers moved
    for file, before in zip(feature.listed_files, entry["listed_files"], strict=False):  # format 1 has none
        if content_digest(file) != before:
            yield f"another {file.name} for {feature.step}"
    for option in feature.saved_files:
        if not model.part(f"files/{feature.name}/{option}/") and option not in entry["folders"]:
            yield f"a folder for {feature.name}'s option `{option}`, which it does not hold (now the default)"
