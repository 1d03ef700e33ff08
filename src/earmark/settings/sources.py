"""Where settings come from, and the one loader that lays them over each other."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from earmark.errors import UserError
from earmark.options import validate
from earmark.settings import Settings

CONFIG = Path("config.yaml")
# Where the working folder keeps what a user made. Unlike results and the cache, none of it can be made again.
USER_DATA = Path("earmark-data")
REMEMBERED = USER_DATA / "settings.yaml"
STORED_TABLES = "answers.csv", "tag-edits.csv", "playlist-songs.csv"
ANSWERS_FILE, TAG_EDITS_FILE, PLAYLIST_SONGS_FILE = STORED_TABLES


def read_settings_file(file: Path) -> dict[str, Any]:
    """Return the settings in a file, if there is one.

    Snakemake's own `configfile:` would answer a typing mistake with a traceback, and refuse a file of comments.
    """
    try:
        config = (yaml.safe_load(file.read_bytes()) if file.is_file() else None) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(config, dict):
        raise UserError(f"{file} must hold lines of `key: value`")
    return config


def songs_key(songs: Any) -> str:
    """Return the real path that stands for a value of `songs`: of several tables, that of the training songs."""
    return os.path.realpath(Path(str(songs.get("train") if isinstance(songs, Mapping) else songs)).expanduser())


def short_path(path: str) -> str:
    """Return an absolute path, from the working folder if it lies there, so that the two can move together."""
    here = os.getcwd().rstrip(os.sep) + os.sep  # noqa: PTH109 (called for each song)
    return os.path.normpath(path[len(here) :]) if f"{path}{os.sep}".startswith(here) and path else path


def load_settings(*layers: Mapping[str, Any]) -> Settings:
    """Return the `merged` layers as settings, or raise `UserError`."""
    return validate(Settings, merged(*layers))


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Lay each layer over those before it, key by key at every depth."""
    result: dict[str, Any] = {}
    for key, value in (entry for layer in layers for entry in layer.items()):
        nested = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if nested else value
    return result
