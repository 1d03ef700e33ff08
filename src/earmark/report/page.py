"""The page: one file that needs no network, with everything in it but the audio."""

import base64
import json
import math
import os
import re
import shlex
from collections.abc import Iterator
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from earmark._util.text import count
from earmark._util.types import Doubles
from earmark.corpus.songs import Song
from earmark.evaluation.assessment import MODEL_SYSTEM, Assessment
from earmark.evaluation.metrics import defined_mean
from earmark.report import glossary, inspection, left_out, text, typeset
from earmark.report.figures import Rendering, themed
from earmark.report.paths import RelativePaths
from earmark.report.predicted import Tagging, predicted
from earmark.report.ranking import leaderboard

# Bounds on what grows with the corpus. The CSV files hold everything.
MOST_DUPLICATES = 50
MOST_CLASSES = 24
MOST_NOTES = 50
OPTION_GROUPS = ("features.", "learners.", "services.")


class Track(NamedTuple):
    title: str
    artist: str
    file: str  # or the id of a song without one
    url: str  # empty for a song without usable audio
    start_seconds: float


class Confusion(NamedTuple):
    category: str
    system: str
    accuracy: float
    classes: int
    names: list[str]  # of the largest classes
    counts: NDArray[np.intp]  # (names, names)
    totals: NDArray[np.intp]  # (names,): songs of each true class, whatever was predicted


def render(assessment: Assessment, figure: Rendering, folder: Path, tagging: Tagging) -> str:
    """Return the page, with its paths relative to `folder`."""
    experiment, subject, paths = assessment.experiment, assessment.subject, RelativePaths(folder)
    settings, places, labels = list(_flattened(experiment.settings)), leaderboard(assessment), experiment.labels
    track, songs = partial(_track, paths), {song.id: song for song in tagging.songs}
    return (
        _environment()
        .get_template("report.html")
        .render(
            assessment=assessment,
            experiment=experiment,
            leaderboard=places,
            systems=places.systems,
            subject=subject and subject.performance,
            scores=subject and subject.predictions.scores,
            model=next((each for each in places.systems if each.name == MODEL_SYSTEM), None),
            tagging=tagging,
            predicted=predicted(tagging, experiment.skipped) if tagging.model_features else None,
            predictions_file=shlex.quote(os.path.relpath(folder / "predictions.csv")),
            unscored=typeset.left_out(assessment),
            design=typeset.design(experiment),
            recipes=typeset.recipes(experiment),
            tests={each[:3]: each for each in assessment.comparisons},
            figure=figure,
            tags=inspection.tag_details(assessment),
            confusions=list(_confusions(assessment)),
            label_errors=subject and inspection.shown_errors(assessment, subject),
            own_columns=lambda row, name: [at for at in labels.categories[name] if labels.truth[row, at] == 1],
            track=track,
            scored_track=lambda row: track(experiment.songs[row], float(experiment.excerpt_starts[row])),
            track_by_id=lambda name: track(songs.get(name, Song(name)), tagging.start_seconds),
            relative=paths.in_text,
            left_out=left_out.grouped(experiment.skipped),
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
        "counted": count,
        "shorten": text.shorten,
        "breakable": _breakable,
        "mean": lambda values: float(defined_mean(values)),
        "svg_url": lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(themed(svg)).decode()}",
        "code_spans": _code_spans,
        "described": glossary.describe,
        "in_words": glossary.features,
        "signed": _signed,
        "p_value": _p_value,
        "polyline": _polyline,
    }
    environment.globals["static"] = lambda name: Markup(files(__package__).joinpath("static", name).read_text("utf-8"))
    environment.tests["nan"] = math.isnan
    return environment


def _printable(value: Any) -> Any:
    return text.one_line(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _breakable(name: str) -> Markup:
    """Let a narrow screen break `lyrics_topics16` or `Calm/Peaceful` at the joint."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/])(?=\w{4})", text.one_line(name)))


def _code_spans(note: str) -> Markup:
    """Notes name settings in backticks, as on the terminal."""
    parts = re.split("`([^`]+)`", note)
    return Markup().join(Markup("<code>%s</code>") % part if odd % 2 else part for odd, part in enumerate(parts))


def _signed(value: float) -> str:
    return "-" if math.isnan(value) else f"{round(value, 1) + 0:+.1f}".replace("-", "−")


def _p_value(p: float) -> str:
    return "-" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def _polyline(values: Doubles) -> str:
    """Return the points of a curve in a square of 200 whose y axis points down."""
    return " ".join(f"{200 * x:.0f},{200 * (1 - y):.0f}" for x, y in zip(inspection.CURVE_GRID, values, strict=True))


def _track(paths: RelativePaths, song: Song, start_seconds: float) -> Track:
    title = text.shorten(song.title or paths.in_text(song.id), 100)
    url = paths.link(song.path) if song.path and not math.isnan(start_seconds) else ""
    file = text.shorten(paths.in_text(song.path or song.id), 200)
    return Track(title, text.shorten(song.artist, 60), file, url, start_seconds)


def _confusions(assessment: Assessment) -> Iterator[Confusion]:
    """Yield each class category's matrix for the report's subject, or for the first system if nothing is scorable."""
    labels = assessment.experiment.labels
    for shown in [assessment.subject.performance] if assessment.subject else assessment.performances[:1]:
        for category, counts in shown.confusions.items():
            columns, totals = labels.categories[category], counts.sum(axis=1)
            kept = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
            names = [labels.tags[column].name for column in columns[kept]]
            matrix = counts[np.ix_(kept, kept)]
            yield Confusion(category, shown.name, shown.accuracy(category), len(columns), names, matrix, totals[kept])


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value not in (None, []):
            yield (
                f"{prefix}{key}",
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str),
            )
