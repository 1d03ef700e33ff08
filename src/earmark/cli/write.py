"""show how predictions would change the files' own tags"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PREDICTIONS", help="predictions.csv, or the output of `earmark tag`")
    parser.add_argument("--apply", action="store_true", help="make the changes")
    parser.add_argument(
        "--field", metavar="FIELD[=CATEGORY,...]", help="add to this field, such as genre, in place of earmark's own"
    )


def main(options: argparse.Namespace) -> int:
    from earmark.library.writing import run

    return run(options.predictions, field=options.field, apply=options.apply)
