"""show how predictions would change the files' own tags"""

import argparse
import sys

from earmark.cli.arguments import probability
from earmark.cli.changes import complain, files, say, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions", metavar="TABLE", help="predictions.csv, the output of `earmark tag`, or - for standard input"
    )
    parser.add_argument("--apply", action="store_true", help="make the changes; `earmark undo` takes them back")
    parser.add_argument(
        "--field", metavar="FIELD[=CATEGORY,...]", help="add to this field, such as genre, in place of earmark's own"
    )
    parser.add_argument("--min-probability", type=probability, metavar="P", help="leave out the rows under P")
    parser.add_argument(
        "--confirmed", action="store_true", help="you have checked the rows: with --field, they become your own labels"
    )


def main(options: argparse.Namespace) -> int:
    from earmark.library.predictions import read_predictions
    from earmark.library.writing import apply, plan_changes

    table = sys.stdin.buffer if options.predictions == "-" else options.predictions
    rows = read_predictions(table, min_probability=options.min_probability)
    plan = plan_changes((row._replace(confirmed=options.confirmed) for row in rows), field=options.field)
    for fault in plan.faults:
        complain(fault)
    for fault in plan.stale:
        complain(fault._replace(reason=f"skipped, as {fault.reason}; predict again"))
    if not options.apply:
        for change in plan.changes:
            show(change)
    failures = apply(plan, progress=show) if options.apply else []
    done, failed = len(plan.changes) - len(failures), len(plan.faults) + len(failures)
    if plan.unused_categories:
        say(f"Categories that do not go to this field: {', '.join(plan.unused_categories)}.")
    counts = [f"{'Changed' if options.apply else 'Would change'} {files(done)}"]
    counts += [f"{plan.unchanged} already up to date"] if plan.unchanged else []
    counts += [f"{len(plan.stale)} skipped"] if plan.stale else []
    counts += [f"{failed} cannot be written"] if failed else []
    advice = " `earmark undo` takes this back." if options.apply else " Add --apply to write."
    say(f"{'; '.join(counts)}.{advice if done else ''}")
    return 1 if failed or plan.stale else 0
