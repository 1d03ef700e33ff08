"""`earmark run`, which hands its arguments to Snakemake."""

import argparse
import os
import re
import shlex
import sys
from pathlib import Path
from typing import NoReturn

from earmark.errors import UserError
from earmark.resources import PROFILES, SNAKEFILE
from earmark.settings.sources import REMEMBERED
from earmark.workflow import BRIEF

HELP = """\
usage: earmark run [--config KEY=VALUE ...] [--configfile FILE] [TARGET ...] [snakemake options]

Compare feature sets on labelled songs by cross-validation, train the model, and write results/report.html.
To tag a library of your own, `earmark learn FOLDER` is much quicker.

Settings come from --config, over --configfile, over config.yaml, over what `earmark learn` remembered.
With none, it runs on a bundled example.

  earmark run --config songs=songs.csv tags=genre,mood     a table of songs, or a folder of music
  earmark run --config systems=mfcc,best folds=5           fewer systems and folds
  earmark run results/features/mfcc.parquet                one file of the results
  earmark run --dry-run                                    show what would be done
  earmark run --cores 2                                    default: all
  earmark run --profile slurm                              on a cluster

Any other option is Snakemake's: see `snakemake --help`."""


def main(arguments: list[str]) -> NoReturn:
    """Become Snakemake. Its default profile lies beside the Snakefile, and asks for all cores."""
    if {"-h", "--help"} & set(arguments):
        print(HELP)
        sys.exit(0)
    _check_config(arguments)
    for place, argument in enumerate(arguments):
        flag, equals, name = argument.partition("=")
        if flag == "--profile" and equals:
            arguments[place] = f"--profile={_profile(name)}"
        elif arguments[place - 1 : place] == ["--profile"]:
            arguments[place] = _profile(argument)
    if REMEMBERED.exists():
        print(f"earmark: {REMEMBERED} has the settings for the library of `earmark learn`", file=sys.stderr, flush=True)
    os.environ[BRIEF] = "1"
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", str(SNAKEFILE), *arguments])


def _check_config(arguments: list[str]) -> None:
    """Refuse the common slips that Snakemake answers with a traceback, or with nothing to do."""
    if arguments and Path(arguments[0]).is_dir():
        folder = shlex.quote(arguments[0])
        raise UserError(
            f"`run` takes no folder. To tag the music in it: `earmark learn {folder}`. "
            f"To compare systems on it: `earmark run --config songs={folder}`."
        )
    parser = argparse.ArgumentParser(prog="earmark run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", default=[])
    parser.add_argument("--config", "-C", nargs="*", default=[])
    given = parser.parse_known_args(arguments)[0]
    for file in given.configfile:
        if not Path(file).is_file():
            raise UserError(f"--configfile: there is no file at {file}")
    for entry in given.config:
        if not re.match(r"[a-zA-Z_][\w-]*\w=", entry):
            raise UserError(f"--config takes key=value, not {entry!r}. Put a value with spaces in quotes.")


def _profile(name: str) -> str:
    """Let `slurm` and `profiles/slurm` mean the shipped profile, unless the working folder has its own."""
    shipped = PROFILES / name.removeprefix("profiles/")
    return str(shipped) if shipped.is_dir() and not Path(name).exists() else name
