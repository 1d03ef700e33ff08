"""The types of arguments that several commands share."""

import argparse
from contextlib import suppress
from typing import Any

import yaml


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def probability(text: str) -> float:
    """Parse a number from 0 to 1."""
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a probability from 0 to 1")


def setting(text: str) -> tuple[str, Any]:
    """Parse `key=value`. A list or a mapping is YAML, and nothing after the sign is None."""
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not key=value. Name the library before --config")
    try:
        return key, yaml.load(value, yaml.BaseLoader) if value.startswith(("[", "{")) else value or None
    except yaml.YAMLError:
        raise argparse.ArgumentTypeError(f"the value in {text!r} is not valid YAML") from None
