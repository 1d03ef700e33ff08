"""print the tags of files or folders"""

import argparse
import json
import os
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import earmark
from earmark.cli.arguments import positive
from earmark.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.earmark")
    parser.add_argument("paths", metavar="PATH", nargs="+", help="files, or folders to search")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--top", type=positive, metavar="N", help="the N likeliest tags of each category")
    which.add_argument("--all", action="store_true", help="every tag")
    parser.add_argument("--format", choices=("csv", "json"), default="csv")
    parser.add_argument("--cores", type=positive, metavar="N", help="default: all")
    parser.add_argument("--musicnn-weights", metavar="FOLDER", help="where the musicnn checkpoints are")
    parser.add_argument("--feature-file", action="append", default=[], metavar="FILE", help="a feature of your own")


def main(options: argparse.Namespace) -> int:
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"  # a process per core
    from tqdm import tqdm

    from earmark.corpus.cells import write_csv
    from earmark.experiment.predicting import COLUMNS
    from earmark.experiment.tagging import expand

    warnings.showwarning = lambda message, *_, **__: print(f"earmark: {message}", file=sys.stderr)
    tagger = earmark.load(options.model, musicnn_weights=options.musicnn_weights, feature_files=options.feature_file)
    files = expand(options.paths)
    if not files:
        raise UserError(f"there are no audio files in {', '.join(options.paths)}")
    tagged = 0

    def complain(line: str) -> None:
        tqdm.write(f"earmark: {line}", file=sys.stderr)

    def rows() -> Iterator[Any]:
        nonlocal tagged
        by_file = tagger.tag_files(files, top=options.top, all=options.all, cores=options.cores, complain=complain)
        for file_rows in tqdm(by_file, total=len(files), unit="song", disable=None, leave=False):
            tagged += bool(file_rows)
            with tqdm.external_write_mode():
                yield from file_rows

    if options.format == "json":
        print(json.dumps([dict(zip(COLUMNS, row, strict=True)) for row in rows()], ensure_ascii=False, indent=1))
    else:
        write_csv(sys.stdout, COLUMNS, rows())
    return 0 if tagged else 1
