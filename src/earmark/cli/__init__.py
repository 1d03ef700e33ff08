"""The `earmark` command.

Each subcommand is a module here, whose docstring is its help, with `add_arguments(parser)` and `main(options)`.
It imports the library only in `main`, so that none pays for the others.
"""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import earmark
from earmark.cli import run
from earmark.errors import exit_on_user_error

COMMANDS = ("learn", "review", "find", "tag", "write", "undo", "cache")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command, and exit with its status."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    with exit_on_user_error():
        if arguments[:1] == ["run"]:
            run.main(arguments[1:])
        options = parse(arguments)
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
        try:
            status = options.command(options)
            sys.stdout.flush()
        except BrokenPipeError:  # as after `| head`
            os._exit(128 + signal.SIGPIPE)
    sys.exit(status)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """Parse a command line, whose options may stand anywhere between the subcommand and a `--`."""
    parser = argparse.ArgumentParser(prog="earmark", description=earmark.__doc__)
    parser.add_argument("--version", action="version", version=f"earmark {earmark.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"earmark.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(command=module.main)
    commands.add_parser("run", help=run.__doc__)
    if not arguments or arguments[0] not in COMMANDS:
        return parser.parse_args(arguments)
    command = commands.choices[arguments[0]]
    # The intermixed parser alone will not do: it may drop a `--` that has no positional argument before it.
    options, left_over = command.parse_known_args(arguments[1:])
    return command.parse_intermixed_args(arguments[1:]) if left_over else options
