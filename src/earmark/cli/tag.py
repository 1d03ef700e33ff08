"""`earmark tag`."""

import argparse
import json
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from earmark._util.progress import ProgressBar
from earmark._util.text import printable
from earmark.cli.arguments import positive, probability, setting
from earmark.cli.output import warn
from earmark.corpus.cells import write_csv
from earmark.corpus.folder import expand, is_audio, is_side_file
from earmark.errors import UserError
from earmark.pipeline.tagger import Tagger, load
from earmark.workspace import Workspace
from earmark.workspace.prediction_table import PredictionRow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "earmark tag [options] [MODEL] PATH [PATH ...]"
    parser.add_argument("paths", metavar="[MODEL] PATH", nargs="+", help="a model.earmark; files, or folders to search")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--top", type=positive, metavar="N", help="the N likeliest tags of each category")
    which.add_argument("--all", action="store_true", help="every tag")
    parser.add_argument("--min-probability", type=probability, default=0, metavar="P", help="leave out tags under P")
    parser.add_argument("--format", choices=("csv", "json"), default="csv")
    parser.add_argument("--cores", type=positive, metavar="N", help="default: all")
    parser.add_argument("--musicnn-weights", metavar="FOLDER", help="where the musicnn checkpoints are")
    parser.add_argument("--feature-file", action="append", default=[], metavar="FILE", help="a feature of your own")
    parser.add_argument(
        "--network", type=setting, action="append", default=[], metavar="NAME=FOLDER", help="a network of your own"
    )


def main(options: argparse.Namespace) -> int:

    warnings.showwarning = lambda message, *_, **__: warn(str(message))
    model, paths = (options.paths[0], options.paths[1:]) if _starts_with_model(options.paths) else (None, options.paths)
    if not paths:
        raise UserError(f"name the files or folders to tag with {model}")
    if not (files := expand(paths)):
        raise UserError(f"there are no audio files in {', '.join(paths)}")
    given = {
        "musicnn_weights": options.musicnn_weights,
        "feature_files": options.feature_file,
        "networks": dict(options.network),
    }
    workspace = Workspace.for_any_files({key: value for key, value in given.items() if value})
    tagger, counts = load(model, **workspace.given) if model else Tagger(None, workspace.settings), Counter[str]()
    feedback, top = workspace.answers.feedback(), sys.maxsize if options.all else options.top

    def predicted() -> Iterator[PredictionRow]:
        with ProgressBar(lines=False) as progress:
            for file in tagger.tag_files(files, feedback, top, options.min_probability, options.cores, progress):
                is_untagged = file.is_usable and not any(row.tag for row in file.rows)
                counts.update(usable=int(file.is_usable), untagged=int(is_untagged))
                progress.clear()
                if file.problem:
                    warn(file.problem)
                yield from (row._replace(category=printable(row.category), tag=printable(row.tag)) for row in file.rows)

    rows = predicted()
    if options.format == "json":
        print(json.dumps([dict(zip(row._fields[:4], row, strict=False)) for row in rows], ensure_ascii=False, indent=1))
    else:
        write_csv(sys.stdout, PredictionRow._fields, rows)
    if counts["untagged"]:
        warn(f"no tag fits {counts['untagged']} of {counts['usable']} songs; `--top 1` shows the likeliest")
    return 0 if counts["usable"] else 1


def _starts_with_model(paths: list[str]) -> bool:
    """A model may have any name but that of a folder, or of a file that could be tagged."""

    could_be_tagged = len(paths) == 1 or is_audio(paths[0]) or is_side_file(paths[0])
    return not Path(paths[0]).expanduser().is_dir() and (paths[0].endswith(".earmark") or not could_be_tagged)
