"""AROC by category (Figure 1 of Foucard et al. 2013).

It has a panel per category and a named row per system, so that 18 systems need no legend and no telling of colours.
"""

import io
import math
import warnings
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.ticker import MaxNLocator

from earmark._util.text import count
from earmark._util.types import Doubles
from earmark.evaluation.assessment import ALL_TAGS, Assessment, Columns
from earmark.report.ranking import ranked
from earmark.report.text import percent, shorten, width

MOST_CATEGORIES, MOST_COLUMNS = 23, 4
FONT = "DejaVu Sans"  # ships with matplotlib
BLUE, VERMILION, GREY, BAND = "#0072b2", "#d55e00", "#5b6470", "#f2f4f7"  # the first two are Okabe and Ito's
GRID = "#dde1e6"
# On a dark page. Text is black where it names no colour.
DARK = {"#ffffff": "#1c1b22", BAND: "#27252e", GRID: "#3a3844", GREY: "#aaa4b4", BLUE: "#56b4e9", VERMILION: "#ff8a66"}
DARK_TEXT = "#f3f0f5"
STYLE = {
    "font.size": 8,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "earmark",
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "xtick.color": GREY,
    "xtick.labelsize": 7,
    "xtick.major.size": 2.5,
    "xtick.major.width": 0.6,
}
# Without dates, the same results give the same bytes.
METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Rendering(NamedTuple):
    files: dict[str, bytes]  # by suffix
    width_inches: float
    phone_svg: bytes  # the panels in one column
    notes: list[str]


class Panel(NamedTuple):
    title: str
    tags: int
    estimates: Doubles  # (systems, 3): mean, low and high


def aroc_by_category(assessment: Assessment) -> Rendering:
    """Draw the systems in the order of their AROC over all tags."""
    performances, categories = ranked(assessment), assessment.experiment.labels.categories
    largest = sorted(categories, key=lambda name: -len(categories[name]))[:MOST_CATEGORIES]
    groups: list[tuple[str, Columns]] = [(name, columns) for name, columns in categories.items() if name in largest]
    if len(categories) != 1:
        groups.insert(0, ("All tags", ALL_TAGS))
    panels = [
        Panel(
            shorten(name, 22),
            int(assessment.scorable[:, columns].any(axis=0).sum()),
            np.array([each.aroc(columns) for each in performances]).reshape(-1, 3),
        )
        for name, columns in groups
    ]
    systems = [shorten(each.name, 28) for each in performances]
    fallbacks, missing = _fallback_fonts("".join([*systems, *(panel.title for panel in panels)]))

    notes = []
    if len(categories) > MOST_CATEGORIES:
        notes.append(f"Only the {MOST_CATEGORIES} largest categories are drawn; per_category.csv has all.")
    if missing:
        notes.append(f"No installed font has {missing}, so the PNG and PDF show boxes there. The SVG keeps the text.")

    # Publishers ask for Type 42, but it cannot hold the PostScript outlines of fonts such as Noto Sans CJK.
    fonts = {"font.family": [FONT, *fallbacks, "sans-serif"], "pdf.fonttype": 3 if fallbacks else 42}
    with matplotlib.style.context(["default", STYLE | fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        columns = math.ceil(len(panels) / math.ceil(len(panels) / MOST_COLUMNS))
        figure = _draw(systems, panels, columns=columns, panel_width={1: 3.9, 2: 2.4}.get(columns, 1.55))
        files = {suffix: _encode(figure, suffix) for suffix in METADATA}
        phone_svg = _encode(_draw(systems, panels, columns=1, panel_width=2.1), "svg")
    return Rendering(files, figure.get_figwidth(), phone_svg, notes)


def themed(svg: bytes) -> bytes:
    """Return the figure with a style that makes it dark on a dark screen."""
    rules = "".join(
        f'[style*="{part}: {light}"]{{{part}:{dark}!important}}'
        for light, dark in DARK.items()
        for part in ("fill", "stroke")
    )
    style = f"<style>@media screen and (prefers-color-scheme: dark){{text{{fill:{DARK_TEXT}}}{rules}}}</style>"
    return svg.replace(b"</svg>", f"{style}</svg>".encode())


def _encode(figure: Figure, suffix: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=suffix, dpi=200, metadata=METADATA[suffix])
    return content.getvalue()


def _fallback_fonts(text: str) -> tuple[list[str], str]:
    """Return the font families that `text` needs besides `FONT`, and the characters that no installed font has."""

    def lacking(font: FT2Font, characters: set[str]) -> set[str]:
        return {char for char in characters if not font.get_char_index(ord(char))}

    families = []
    missing = lacking(FT2Font(font_manager.findfont(FONT)), set(filter(str.isprintable, text)))
    # Not matplotlib's own list of fonts, which is cached and misses one that was installed to mend this figure.
    for path in sorted(font_manager.findSystemFonts()) if missing else ():
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        upright = font.style_name in ("Regular", "Book")
        if upright and font.scalable and (rest := lacking(font, missing)) != missing:
            font_manager.fontManager.addfont(path)
            families.append(font.family_name)
            if not (missing := rest):
                break
    return families, "".join(sorted(missing))


def _draw(systems: list[str], panels: list[Panel], *, columns: int, panel_width: float) -> Figure:
    """Lay the panels out in inches: a layout engine would draw everything twice for each format."""
    rows = math.ceil(len(panels) / columns)
    left = 0.2 + 0.072 * max(map(width, systems), default=0)
    panel_height = 0.185 * max(len(systems), 1)
    gap, above, below, footer = 0.48, 0.42, 0.3, 0.36
    size = (left + columns * (panel_width + gap), rows * (above + panel_height + below) + footer)
    figure = Figure(figsize=size)

    known = 100 * np.concatenate([panel.estimates.ravel() for panel in panels])
    limits = (np.nanmin(known, initial=50) - 2, np.nanmax(known, initial=60) + 2)
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        x, y = left + column * (panel_width + gap), size[1] - (row + 1) * (above + panel_height + below) + below
        axes = figure.add_axes((x / size[0], y / size[1], panel_width / size[0], panel_height / size[1]))
        axes.set(xlim=limits, ylim=(max(len(systems), 1) - 0.5, -0.5), yticks=[])
        _draw_panel(axes, panel, systems if column == 0 else [])

    key = "Bars: 95% interval. Dashed: chance." + (" Diamond: highest." if len(systems) > 1 else "")
    centre = min((left + size[0] - gap) / 2, size[0] - 1.45) / size[0]  # the key is under 2.9 inches wide
    figure.text(centre, 0.27 / size[1], "AROC (%)", ha="center")
    figure.text(centre, 0.1 / size[1], key, ha="center", color=GREY, size=7)
    return figure


def _draw_panel(axes: Axes, panel: Panel, names: list[str]) -> None:
    means, lows, highs = 100 * panel.estimates.T
    rows = np.arange(len(means))
    top = (means == np.nanmax(means, initial=0)) & (len(means) > 1)
    beside = axes.get_yaxis_transform()

    for row in rows[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color=BAND, linewidth=0, zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.grid(axis="x", color=GRID, linewidth=0.5)
    axes.axvline(50, color=GREY, linewidth=0.8, linestyle=(0, (3, 2)))
    for chosen, colour, marker in ((~top, BLUE, "o"), (top, VERMILION, "D")):
        axes.hlines(rows[chosen], lows[chosen], highs[chosen], color=colour, linewidth=1.1, zorder=3)
        axes.plot(means[chosen], rows[chosen], marker, color=colour, markersize=4, zorder=4)

    for row, name in enumerate(names):
        axes.annotate(name, (0, row), (-5, 0), beside, "offset points", ha="right", va="center_baseline")
    for row, mean in enumerate(panel.estimates[:, 0]):
        style: dict[str, Any] = {"weight": "bold", "family": FONT} if top[row] else {"color": GREY}
        axes.annotate(percent(mean), (1, row), (3, 0), beside, "offset points", va="center_baseline", size=7, **style)
    axes.annotate(panel.title, (0, 1), (0, 14), "axes fraction", "offset points", size=9)
    scored = count(panel.tags, "tag") if panel.tags else "not scorable"
    axes.annotate(scored, (0, 1), (0, 4), "axes fraction", "offset points", size=7, color=GREY)
