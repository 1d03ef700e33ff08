"""The page: one file that needs no network, with everything in it but the audio."""

import base64
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from earmark._util.types import Doubles
from earmark.corpus.songs import Skipped
from earmark.evaluation.assessment import METRICS, Assessment
from earmark.evaluation.experiment import Experiment
from earmark.evaluation.metrics import defined_mean
from earmark.report import inspection, text, typeset
from earmark.report.figures import Rendering

# Bounds on what grows with the corpus. The CSV files hold everything.
MOST_SKIPPED = 200
MOST_DUPLICATES = 100
MOST_CLASSES = 24
MOST_NOTES = 50
OPTION_GROUPS = ("features.", "learners.", "services.")


class Track(NamedTuple):
    title: str
    artist: str
    url: str  # empty for a song without usable audio


class Confusion(NamedTuple):
    category: str
    system: str
    accuracy: float
    classes: int
    names: list[str]  # of the largest classes
    counts: NDArray[np.intp]  # (names, names)
    totals: NDArray[np.intp]  # (names,): songs of each true class, whatever was predicted


def render(assessment: Assessment, figure: Rendering) -> str:
    experiment, leader = assessment.experiment, assessment.leader
    tests = {each[:3]: each for each in assessment.comparisons}
    settings = list(_flattened(experiment.settings))
    return (
        _environment()
        .get_template("report.html")
        .render(
            assessment=assessment,
            experiment=experiment,
            systems=assessment.performances,
            leader=leader and leader.performance,
            left_out=typeset.left_out(assessment),
            design=typeset.design(experiment),
            recipes=typeset.recipes(experiment),
            metrics=list(METRICS),
            tests=tests,
            figure=figure,
            tags=inspection.tag_details(assessment),
            confusions=list(_confusions(assessment)),
            suspects=leader and inspection.suspects(assessment, leader),
            track=partial(_track, experiment),
            stages=Counter(each.stage for each in experiment.skipped),
            skipped=_some_of_each_stage(experiment.skipped),
            settings=[pair for pair in settings if not pair[0].startswith(OPTION_GROUPS)],
            options=[pair for pair in settings if pair[0].startswith(OPTION_GROUPS)],
            most_duplicates=MOST_DUPLICATES,
            most_notes=MOST_NOTES,
        )
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.filters |= {
        "percent": text.percent,
        "interval": text.interval,
        "counted": text.count,
        "shorten": text.shorten,
        "breakable": _breakable,
        "mean": lambda values: float(defined_mean(values)),
        "svg_url": lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}",
        "code_spans": _code_spans,
        "signed": _signed,
        "p_value": _p_value,
        "polyline": _polyline,
    }
    environment.tests["nan"] = math.isnan
    return environment


def _printable(value: Any) -> Any:
    return text.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _breakable(name: str) -> Markup:
    """Let a narrow screen break `lyrics_topics16` or `Calm/Peaceful` at the joint."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/])(?=\w{4})", name))


def _code_spans(note: str) -> Markup:
    """Notes name settings in backticks, as on the terminal."""
    return Markup(re.sub(r"`([a-z_]+)`", r"<code>\1</code>", Markup.escape(note)))


def _signed(value: float) -> str:
    return "-" if math.isnan(value) else f"{round(value, 1) + 0:+.1f}".replace("-", "−")


def _p_value(p: float) -> str:
    return "-" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def _polyline(values: Doubles) -> str:
    """Return the points of a curve in a square of 200 whose y axis points down."""
    return " ".join(f"{200 * x:.0f},{200 * (1 - y):.0f}" for x, y in zip(inspection.CURVE_GRID, values, strict=True))


def _track(experiment: Experiment, row: int) -> Track:
    song, start = experiment.songs[row], float(experiment.excerpt_starts[row])
    playable = song.path and not math.isnan(start)
    url = f"{Path(song.path).absolute().as_uri()}#t={start:.2f}" if playable else ""
    return Track(text.shorten(song.title or song.id, 100), text.shorten(song.artist, 60), url)


def _confusions(assessment: Assessment) -> Iterator[Confusion]:
    """Yield each class category's matrix for the system that is most accurate there."""
    labels = assessment.experiment.labels
    for category, columns in labels.categories.items():
        if category in labels.classes and assessment.performances:
            best = assessment.performances[np.argmax([each.accuracy(category) for each in assessment.performances])]
            counts = best.confusions[category]
            totals = counts.sum(axis=1)
            shown = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
            names = [labels.tags[column].name for column in columns[shown]]
            matrix = counts[np.ix_(shown, shown)]
            yield Confusion(category, best.name, best.accuracy(category), len(columns), names, matrix, totals[shown])


def _some_of_each_stage(skipped: list[Skipped]) -> list[Skipped]:
    """Thousands of songs without lyrics must not crowd out the one system or broken file that was skipped."""
    stages: dict[str, list[Skipped]] = {"system": [], "tag": []}
    for each in skipped:
        stages.setdefault(each.stage, []).append(each)
    in_turn = chain.from_iterable(zip_longest(*(rows[:MOST_SKIPPED] for rows in stages.values())))
    order = list(stages)
    return sorted(list(filter(None, in_turn))[:MOST_SKIPPED], key=lambda each: order.index(each.stage))


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value not in (None, []):
            yield (
                f"{prefix}{key}",
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str),
            )
