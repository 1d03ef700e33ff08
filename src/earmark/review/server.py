"""Listening on the loopback address until Ctrl-C."""

import os
import secrets
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from earmark.errors import UserError
from earmark.review.app import make_app
from earmark.review.state import Session

HOST = "127.0.0.1"


def serve(session: Session, port: int, ready: Callable[[str], object]) -> None:
    """Serve on `port`, or on any free one if that is 0. `ready` is given the address once it can be opened."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise UserError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another") from None
    # Otherwise the end of each reply would wait 40 ms for the browser to acknowledge its start.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, TemporaryDirectory(prefix="earmark-review-") as scratch:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        config = uvicorn.Config(
            make_app(session, token, port, Path(scratch)),
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,  # A browser keeps a paused song's connection open.
        )
        ready(f"http://{HOST}:{port}/{token}/")
        threading.Thread(target=session.prepare, daemon=True).start()
        uvicorn.Server(config).run([listener])
