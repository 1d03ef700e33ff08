"""`earmark write`."""

import argparse
import sys

from earmark._util.progress import ProgressBar
from earmark._util.text import count
from earmark.cli.arguments import probability
from earmark.cli.changes import complain, show
from earmark.cli.output import say, warn
from earmark.errors import UserError
from earmark.workspace import Workspace
from earmark.workspace.prediction_table import read_predictions
from earmark.writes.plan import WritePlan, apply
from earmark.writes.planner import plan_write
from earmark.writes.request import WriteRequest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions",
        metavar="TABLE",
        nargs="?",
        help="predictions.csv, the output of `earmark tag`, or - for standard input; default: the library as it stands",
    )
    parser.add_argument("--apply", action="store_true", help="make the changes; `earmark undo` takes them back")
    parser.add_argument(
        "--field", metavar="FIELD[=CATEGORY,...]", help="add to this field, such as genre, in place of earmark's own"
    )
    parser.add_argument("--min-probability", type=probability, metavar="P", help="leave out the guesses under P")
    parser.add_argument(
        "--confirmed", action="store_true", help="you have checked the table: with --field, its rows become your labels"
    )
    parser.add_argument("--clear", action="store_true", help="take every guess out of the library's files")


def main(options: argparse.Namespace) -> int:

    plan = _plan(options)
    for fault in plan.faults:
        complain(fault)
    for fault in plan.stale:
        complain(fault._replace(reason=f"skipped, as {fault.reason}; predict again"))
    if plan.unchecked:
        files = count(plan.unchecked, "file")
        warn(f"the table has no `file_state` for {files}, so changes since the prediction go unnoticed")
    with ProgressBar() as progress:
        failures = apply(plan, progress) if options.apply else []
    show(plan.changes, failures)
    done, failed = len(plan.changes) - len(failures), len(plan.faults) + len(failures)
    if plan.unused_categories:
        say(f"Categories that do not go to this field: {', '.join(plan.unused_categories)}.")
    if plan.barred:
        say(f"Rows that are left out, as you have rejected, dismissed or deleted their tag: {plan.barred}.")
    if plan.kept:
        say(f"Guesses that stay, as another program has since changed their field on their album: {plan.kept}.")
    counts = [f"{'Changed' if options.apply else 'Would change'} {count(done, 'file')}"]
    counts += [f"{plan.unchanged} already up to date"] if plan.unchanged else []
    counts += [f"{len(plan.stale)} skipped"] if plan.stale else []
    counts += [f"{failed} cannot be written"] if failed else []
    advice = " `earmark undo` takes this back." if options.apply else " Add --apply to write."
    say(f"{'; '.join(counts)}.{advice if done else ''}")
    return 1 if failed or plan.stale else 0


def _plan(options: argparse.Namespace) -> WritePlan:

    table, least = options.predictions, options.min_probability
    workspace = Workspace.open() if table is None else Workspace.for_any_files()
    field, _, listed = (part.strip() for part in (options.field or "").partition("="))
    categories = [category.strip() for category in listed.split(",") if category.strip()]
    if options.field is not None and not field:
        raise UserError("--field needs the name of a field, such as genre")
    if options.confirmed and table is None:
        raise UserError("--confirmed says that you have checked a table, so name that table")
    if options.clear and (table is not None or categories or least is not None):
        raise UserError("--clear takes no table, no categories and no probability; --field may name one field to clear")
    with ProgressBar() as progress:
        source = sys.stdin.buffer if table == "-" else table
        rows = None if table is None else read_predictions(source, needs_probabilities=least is not None)
        is_published = table not in (None, "-") and workspace.answers.published.is_at(table)
        request = WriteRequest(
            rows, is_published, field, categories, least or 0, confirmed=options.confirmed, clears=options.clear
        )
        return plan_write(workspace, request, progress)
