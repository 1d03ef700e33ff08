"""Lines for the user."""

import sys
from typing import TextIO

from earmark._util.text import printable


def say(line: str, stream: TextIO | None = None) -> None:
    """Print a line. A terminal will not obey control characters in a name or a tag."""
    print(printable(line), file=stream)


def warn(line: str) -> None:
    """Tell the user something that is no part of a command's output."""
    say(f"earmark: {line}", sys.stderr)
