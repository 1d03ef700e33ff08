"""What several commands share: types of arguments, and their use of threads."""

import argparse
import os
from contextlib import suppress
from typing import Any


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
    import yaml

    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not key=value. Name the library before --config")
    try:
        return key, yaml.load(value, yaml.BaseLoader) if value.startswith(("[", "{")) else value or None
    except yaml.YAMLError:
        raise argparse.ArgumentTypeError(f"the value in {text!r} is not valid YAML") from None


def one_thread() -> None:
    """Call before NumPy is imported: the commands use a process for each core, and idle threads would only spin."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
