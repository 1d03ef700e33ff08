"""The ways in which input goes wrong."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(Exception):
    """A mistake that stops the work. Its message names the cause, and is shown without a traceback."""


class Missing(Exception):
    """One song cannot give one thing. The message is the reason in `skipped.csv`, and the work goes on."""


class Failed(Missing):
    """A step broke on one song in a way that may not repeat, so the outcome is not cached."""


def nearest(name: str, known: Iterable[str]) -> str:
    """Return a question that names the known word closest to a mistyped one, or nothing if none is known."""
    matches = get_close_matches(name, list(known), n=1, cutoff=0)
    return f" Did you mean {matches[0]!r}?" if matches else ""


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """End the process with one line for a user's mistake, or for a fault of their system such as a full disk."""
    try:
        yield
    except (UserError, OSError) as error:
        print(f"earmark: error: {error}", file=sys.stderr, flush=True)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
