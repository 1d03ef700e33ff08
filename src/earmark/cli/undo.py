"""`earmark undo`."""

import argparse

from earmark._util.progress import ProgressBar
from earmark._util.text import count
from earmark.cli.changes import complain, show
from earmark.cli.output import say
from earmark.workspace import Workspace
from earmark.writes.undo import apply_undo, plan_undo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="take it back; run again for the write before")


def main(options: argparse.Namespace) -> int:

    if (plan := plan_undo(Workspace.for_any_files())) is None:
        say("Nothing to undo: no write from this folder is left to take back.")
        return 0
    for fault in [*plan.faults, *plan.left_alone]:
        complain(fault)
    with ProgressBar() as progress:
        failures = apply_undo(plan, progress) if options.apply else []
    show(plan.changes, failures)
    done, failed = len(plan.changes) - len(failures), len(plan.faults) + len(failures)
    counts, advice = ["No other write is left to take back"], ""
    if plan.journal:
        time = plan.journal.time[:19].replace("T", " ")
        counts = [f"{'Restored' if options.apply else 'Would restore'} {count(done, 'file')} from the write of {time}"]
        advice = "" if options.apply else " Add --apply to undo it."
    counts += [f"{len({fault.path for fault in plan.left_alone})} changed since"] if plan.left_alone else []
    counts += [f"{failed} cannot be restored now"] if failed else []
    say(f"{'; '.join(counts)}.{advice}")
    return 1 if failed else 0
