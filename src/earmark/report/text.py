"""Numbers and users' text as the tables, figures and page show them."""

import json
import math
import re
import unicodedata

from earmark.evaluation.experiment import SystemResult
from earmark.evaluation.significance import Estimate

# Control characters break XML and terminals. Surrogates stand for the bytes of a file name that is not UTF-8.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def one_line(text: str) -> str:
    """Return text on one line that can be encoded."""
    return UNPRINTABLE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def width(text: str) -> int:
    """Return how many columns of a terminal the text takes."""
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char))


def shorten(text: str, columns: int) -> str:
    """Return printable text, without its middle if it is too wide: names that are alike differ at either end."""
    text = one_line(text)
    if width(text) <= columns:
        return text
    kept = min(columns, len(text)) - 1
    while width(short := f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}") > columns:
        kept -= 1
    return short


def percent(fraction: float, digits: int = 1) -> str:
    return "-" if math.isnan(fraction) else f"{100 * fraction:.{digits}f}"


def interval(estimate: Estimate) -> str:
    return "-" if math.isnan(estimate.low) else f"[{percent(estimate.low)}, {percent(estimate.high)}]"


def recipe(system: SystemResult) -> str:
    """Return a system's features and learner, with the options that differ from their defaults."""
    if system.scores_file:
        return f"scores from {system.scores_file}"
    options = ", ".join(f"{key}={json.dumps(system.options[key], ensure_ascii=False)}" for key in system.changed)
    return system.learner and f"{system.learner}{f' ({options})' if options else ''} on {', '.join(system.features)}"
