"""`earmark learn`."""

import argparse

from earmark._util.progress import ProgressBar
from earmark.cli.arguments import positive, setting
from earmark.cli.output import say
from earmark.cli.summary import summary
from earmark.pipeline.learn import learn
from earmark.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Tags come from the files' genres and from playlists; with neither, you get stock tags. The arguments are "
        "remembered in earmark-data/settings.yaml, so that next time `earmark learn` is enough. No song is changed."
    )
    parser.add_argument("library", metavar="LIBRARY", nargs="?", help="a folder of music, or a table of songs")
    parser.add_argument(
        "--playlist",
        action="append",
        default=[],
        metavar="FILE",
        help="an m3u, m3u8 or pls file, or a folder of them; each teaches a tag of its name",
    )
    parser.add_argument(
        "--config",
        action="extend",
        nargs="+",
        type=setting,
        default=[],
        metavar="KEY=VALUE",
        help="any setting, such as tags=genre,mood",
    )
    parser.add_argument("--start-over", action="store_true", help="forget the library and settings of this folder")
    parser.add_argument("--cores", type=positive, metavar="N", help="default: all")


def main(options: argparse.Namespace) -> int:

    workspace = Workspace.to_learn(
        options.library, options.playlist, dict(options.config), start_over=options.start_over
    )
    with ProgressBar() as progress:
        learned = learn(workspace, cores=options.cores, progress=progress)
    for line in summary(learned):
        say(line)
    return 0
