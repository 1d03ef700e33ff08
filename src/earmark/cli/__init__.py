"""The `earmark` command.

Each of `COMMANDS` is a module here, with `add_arguments(parser)` and `main(options)`.
Only the one that is run is imported.
"""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import earmark
from earmark.errors import exit_on_user_error

COMMANDS = {
    "learn": "listen to a library, learn your tags from it, and suggest tags for the rest",
    "review": "listen to suggestions in your browser, answer them, and write the tags",
    "find": "rank the library by words, by example songs, or by both",
    "tag": "print the tags of files or folders: a model's, or else the stock tags",
    "write": "show how your yeses and earmark's guesses would change the files' own tags",
    "undo": "show how the last write would be taken back",
    "cache": "show the cache's size, or prune it",
}


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command, and exit with its status."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    with exit_on_user_error():
        if arguments[:1] == ["run"]:
            import_module("earmark.cli.run").main(arguments[1:])
        # Before NumPy is imported: the commands use a process for each core, and idle threads would only spin.
        os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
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
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose, description=purpose)
    commands.add_parser("run", help="run the workflow in this folder; takes any snakemake arguments")
    if not arguments or arguments[0] not in COMMANDS:
        return parser.parse_args(arguments)
    command, module = commands.choices[arguments[0]], import_module(f"earmark.cli.{arguments[0]}")
    module.add_arguments(command)
    command.set_defaults(command=module.main)
    # The intermixed parser alone will not do: it may drop a `--` that has no positional argument before it.
    options, left_over = command.parse_known_args(arguments[1:])
    return command.parse_intermixed_args(arguments[1:]) if left_over else options
