"""The comparison table (Table 1 of Foucard et al. 2013) as plain text, Markdown and LaTeX."""

import math
import re
import textwrap
from dataclasses import replace

from earmark._util.text import count
from earmark.evaluation.assessment import Assessment
from earmark.evaluation.experiment import Experiment
from earmark.report.text import interval, one_line, percent, recipe, shorten, width

TERMINAL_COLUMNS = 79
NOTHING_SCORABLE = "No fold holds both a positive and a negative song for any tag, so there is no AROC or MAP."
LATEX = {char: "\\" + char for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    # Braces stop ligatures, and stop the line break before a row from taking a bracket or star as its argument.
    "-": "-{}",
    "[": "{[}",
    "*": "{*}",
}


def escape_latex(text: str) -> str:
    return "".join(LATEX.get(char, char) for char in one_line(text))


def escape_markdown(text: str) -> str:
    """An underscore inside a word, as in `labrosa_v2`, is no emphasis and stays as it is."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def left_out(assessment: Assessment) -> str:
    """Say what the means leave out, or nothing if they leave out nothing."""
    scorable = assessment.scorable
    if not scorable.any():
        return NOTHING_SCORABLE
    if scorable.all():
        return ""
    sentence = f"Left out for lack of a positive or a negative song: {(~scorable).sum():,} of {scorable.size:,}"
    tags = int((~scorable.any(axis=0)).sum())
    return f"{sentence} tag-fold pairs" + (f", including every fold of {count(tags, 'tag')}." if tags else ".")


def design(experiment: Experiment) -> str:
    """Return how the songs were split, such as `10 folds, 5 repeats`."""
    split = "the test part of a fixed split" if experiment.is_fixed_split else count(experiment.fold_count, "fold")
    return split + (f", {count(len(experiment.repeats), 'repeat')}" if experiment.reruns else "")


def _caption(assessment: Assessment) -> str:
    experiment = assessment.experiment
    sizes = f"{count(len(experiment.songs), 'song')}, {count(len(experiment.labels.tags), 'tag')}, {design(experiment)}"
    test = "bootstrap over groups" if experiment.is_bootstrapped else "corrected t-test"
    return (
        f"In percent; {sizes}. Data: songs for which the system had any. "
        f"* Above chance ({test}, Holm-adjusted p below 0.05). {left_out(assessment)}"
    ).strip()


def recipes(experiment: Experiment) -> str:
    """Say each system's features, learner and options. Those that are one learner on their namesake go together."""
    alone: dict[str, list[str]] = {}
    others = []
    for system in experiment.systems:
        if system.features == (system.name,):
            alone.setdefault(recipe(replace(system, features=("the feature of that name",))), []).append(system.name)
        elif recipe(system):
            others.append(f"{system.name}: {recipe(system)}.")
    sentences = [*(f"{', '.join(names)}: {what}." for what, names in alone.items()), *others]
    has_learner = any(system.learner for system in experiment.systems)
    return " ".join([*sentences, *(["Options that are not named have their defaults."] if has_learner else [])])


def _cells(assessment: Assessment) -> list[list[str]]:
    """Return the header, a row per system, and chance. A mean ends in a star or a space, so that its digits align."""
    rows = [["System", "AROC ", "95% CI", "MAP ", "95% CI", "Data", "Acc."]]
    for each in assessment.performances:
        row = [each.name]
        for metric, value in (("aroc", each.aroc()), ("map", each.map())):
            row += [percent(value.mean) + ("*" if assessment.beats_chance(each.name, metric) else " "), interval(value)]
        rows.append([*row, percent(each.system.coverage, 0), percent(each.accuracy())])
    accuracy = assessment.chance_accuracy()
    rows.append(["chance", "50.0 ", "", percent(assessment.chance_map()) + " ", "", "", percent(accuracy)])
    return [row[:-1] for row in rows] if math.isnan(accuracy) else rows


def _aligned(names: list[str], rows: list[list[str]]) -> list[list[str]]:
    columns = list(zip(*rows, strict=True))
    widest = max(map(width, names))
    numbers = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return [[name + " " * (widest - width(name)), *row] for name, *row in zip(names, *numbers, strict=True)]


def plain(assessment: Assessment) -> str:
    cells = _cells(assessment)
    room = TERMINAL_COLUMNS - sum(2 + max(map(len, column)) for column in list(zip(*cells, strict=True))[1:])
    rows = _aligned([shorten(row[0], room) for row in cells], [row[1:] for row in cells])
    lines = ["  ".join(row).rstrip() for row in rows]
    lines.insert(1, "-" * width(lines[0]))
    notes = (one_line(note) for note in (_caption(assessment), recipes(assessment.experiment)) if note)
    return "\n\n".join(["\n".join(lines), *(textwrap.fill(note, TERMINAL_COLUMNS) for note in notes)]) + "\n"


def markdown(assessment: Assessment) -> str:
    cells = _cells(assessment)
    rows = _aligned([escape_markdown(row[0]) for row in cells], [row[1:] for row in cells])
    rows.insert(1, ["-" * width(rows[0][0]), *("-" * (len(cell) - 1) + ":" for cell in rows[0][1:])])
    notes = (escape_markdown(note) for note in (_caption(assessment), recipes(assessment.experiment)) if note)
    return "\n\n".join(["\n".join(f"| {' | '.join(row)} |" for row in rows), *notes]) + "\n"


def latex(assessment: Assessment) -> str:
    cells = _cells(assessment)
    header, *systems, chance = (
        " & ".join([escape_latex(name), *(_latex_number(cell) for cell in numbers)]) + r" \\"
        for name, *numbers in cells
    )
    caption = escape_latex(_caption(assessment)).replace("-{}", "-")
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *systems, r"\midrule", chance, r"\bottomrule"),
            r"\end{tabular}",
            rf"\par\smallskip{{\footnotesize\raggedright {escape_latex(recipes(assessment.experiment))}\par}}",
            r"\end{table}",
            "",
        ]
    )


def _latex_number(cell: str) -> str:
    return "--" if cell.strip() == "-" else cell.strip().replace("%", r"\%").replace("*", r"\rlap{$^*$}")


FORMATS = {"plain": plain, "markdown": markdown, "latex": latex}
