"""The settings as given, before validation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from earmark.errors import UserError


def read_config(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `config.yaml` of the working folder, if there is one, under the settings from the command line.

    Snakemake's own `configfile:` would answer a typing mistake with a traceback, and refuse a file of comments.
    """
    file = Path("config.yaml")
    try:
        config = (yaml.safe_load(file.read_bytes()) if file.is_file() else None) or {}
    except yaml.YAMLError as error:
        raise UserError(f"config.yaml is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(config, dict):
        raise UserError("config.yaml must hold lines of `key: value`")
    return merged(config, overrides)


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings with others laid over them, key by key at every depth."""
    result = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if nested else value
    return result
