"""Write the tables, the figure and the page of a run."""

from pathlib import Path

from earmark._util.files import write_atomically
from earmark.corpus.cells import save_csv
from earmark.evaluation.assessment import assess
from earmark.evaluation.experiment import Experiment
from earmark.report import figures, page, tables, typeset

TABLES = {
    "summary.csv": tables.summary,
    "per_tag.csv": tables.per_tag,
    "per_category.csv": tables.per_category,
    "significance.csv": tables.significance,
    "confusion.csv": tables.confusion,
    "duplicates.csv": tables.duplicates,
}
TYPESET = {"summary.txt": typeset.plain, "summary.md": typeset.markdown, "summary.tex": typeset.latex}


def write_results(experiment: Experiment, folder: Path) -> None:
    """Write each file atomically. The same experiment gives the same bytes."""
    assessment = assess(experiment)
    for name, tabulate in TABLES.items():
        save_csv(folder / name, *tabulate(assessment))
    for name, compose in TYPESET.items():
        write_atomically(folder / name, compose(assessment).encode())
    figure = figures.aroc_by_category(assessment)
    for suffix, content in figure.files.items():
        write_atomically(folder / "figures" / f"aroc_by_category.{suffix}", content)
    write_atomically(folder / "report.html", page.render(assessment, figure).encode())
