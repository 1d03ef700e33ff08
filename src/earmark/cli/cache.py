"""show the cache's size, or prune it"""

import argparse

from earmark.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "prune"), default="show")
    parser.add_argument("--prune", action="store_true", help="the same as `prune`: drop what no existing result uses")
    parser.add_argument("--cache", metavar="FOLDER", help="default: the `cache` of config.yaml, or .earmark-cache")


def main(options: argparse.Namespace) -> int:
    from earmark.cache import pruning
    from earmark.options import validate
    from earmark.settings import Settings
    from earmark.workspace import Workspace

    folder = validate(Settings, {"cache": options.cache} if options.cache else Workspace.open().given).cache
    if not folder.is_dir():
        raise UserError(f"there is no cache at {folder}")
    before = pruning.sizes(folder)
    if pruned := options.prune or options.action == "prune":
        pruning.prune(folder)
    sizes = pruning.sizes(folder)
    print(folder)
    for part, size in (*sizes.items(), ("total", sum(sizes.values()))):
        print(f"  {part:<12}{size / 1e6:10.1f} MB")
    if pruned:
        print(f"Freed {(sum(before.values()) - sum(sizes.values())) / 1e6:.1f} MB.")
    return 0
