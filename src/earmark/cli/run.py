"""run the workflow in this folder; takes any snakemake arguments"""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import NoReturn

from earmark.errors import UserError
from earmark.resources import PROFILES, SNAKEFILE
from earmark.workflow import BRIEF


def main(arguments: list[str]) -> NoReturn:
    """Become Snakemake. Its default profile lies beside the Snakefile, and asks for all cores."""
    _check_config(arguments)
    for place, argument in enumerate(arguments):
        flag, equals, name = argument.partition("=")
        if flag == "--profile" and equals:
            arguments[place] = f"--profile={_profile(name)}"
        elif arguments[place - 1 : place] == ["--profile"]:
            arguments[place] = _profile(argument)
    os.environ[BRIEF] = "1"
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", str(SNAKEFILE), *arguments])


def _check_config(arguments: list[str]) -> None:
    """Refuse the two common slips that Snakemake answers with a traceback."""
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
