"""`earmark cache`."""

import argparse

from earmark.cache import pruning
from earmark.errors import UserError
from earmark.settings.sources import load_settings
from earmark.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=("show", "prune"),
        default="show",
        help="`prune` drops what no existing result uses",
    )
    parser.add_argument("--cache", metavar="FOLDER", help="default: the `cache` of config.yaml, or .earmark-cache")


def main(options: argparse.Namespace) -> int:

    folder = load_settings({"cache": options.cache} if options.cache else Workspace.open().given).cache
    if not folder.is_dir():
        raise UserError(f"there is no cache at {folder}")
    before = pruning.sizes(folder)
    if pruned := options.action == "prune":
        pruning.prune(folder)
    sizes = pruning.sizes(folder)
    print(folder)
    for part, size in (*sizes.items(), ("total", sum(sizes.values()))):
        print(f"  {part:<12}{size / 1e6:10.1f} MB")
    if pruned:
        print(f"Freed {(sum(before.values()) - sum(sizes.values())) / 1e6:.1f} MB.")
    return 0
