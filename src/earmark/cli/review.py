"""`earmark review`."""

import argparse
import signal
import threading
import webbrowser

from earmark.cli.arguments import positive
from earmark.review.server import serve
from earmark.review.state import Session, index_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It shows the library that `earmark learn` has heard in this folder, to this computer only."
    parser.add_argument("--port", type=_port, default=0, metavar="N", help="default: any that is free")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def _port(text: str) -> int:
    if text != "0" and positive(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def main(options: argparse.Namespace) -> int:

    session = Session()

    def ready(address: str) -> None:
        print(f"Open {address}\nAnswers are saved as you give them. Ctrl-C ends the server.", flush=True)
        if not index_file(session.workspace).exists():
            advice = (
                "The page offers to, or run `earmark learn`"
                if session.workspace.settings.songs
                else "Run `earmark learn LIBRARY`"
            )
            print(f"Nothing has been learned in this folder yet. {advice}.", flush=True)
        if not options.no_browser:  # A browser in the terminal would not return.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the converted songs are removed
    serve(session, options.port, ready)
    return 0
