"""One HTTP exchange, bounded in time and in size. No error or log line from here holds a URL's query."""

import http.client
import io
import logging
import re
import socket
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import requests
import urllib3
from requests.adapters import HTTPAdapter

from earmark import __version__

PRODUCT = f"earmark/{__version__}"
USER_AGENT = f"{PRODUCT} (music tagging pipeline; python-requests/{requests.__version__})"


class Failure(Exception):
    """No answer was had. Such a result is never stored."""


class Transient(Failure):
    """The same request may work a little later."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def _hide_key(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if "api_key=" in message:
        record.msg, record.args = re.sub(r"api_key=[\w%.~-]+", "api_key=...", message), ()
    return True


# Last.fm takes its key in the URL, which these two log.
for _logger in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_logger).addFilter(_hide_key)


class _DeadlineReader(io.RawIOBase):
    """Spends the socket's timeout over all reads together."""

    def __init__(self, stream: Any, connection: socket.socket) -> None:
        self.stream = stream
        self.connection = connection
        self.deadline = time.monotonic() + (connection.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self.connection.settimeout(left)
        return self.stream.readinto(buffer)

    def close(self) -> None:
        self.stream.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    def __init__(self, connection: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(connection, *args, **kwargs)
        self.fp = io.BufferedReader(_DeadlineReader(self.fp.detach(), connection))


class _DeadlineAdapter(HTTPAdapter):
    """requests' timeout starts again with each byte, so a server that dribbles headers or body would never end."""

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        connection = pool.ConnectionCls
        if connection.response_class is not _DeadlineResponse:
            pool.ConnectionCls = type(connection.__name__, (connection,), {"response_class": _DeadlineResponse})
        return pool


class Transport(requests.Session):
    """Keeps connections open, honours the usual proxy and certificate variables, and follows no redirect."""

    def __init__(self) -> None:
        super().__init__()
        self.headers.update({"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"})
        # Any `auth` keeps requests from putting a ~/.netrc login in place of a service's token.
        self.auth = lambda request: request
        for scheme in ("http://", "https://"):
            self.mount(scheme, _DeadlineAdapter())

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Even with `allow_redirects=False`, requests would read the whole body of a redirect, however large."""

    def exchange(self, url: str, headers: Mapping[str, str], *, timeout: float, limit: int) -> Reply:
        """GET `url`. `limit` is in bytes after decompression."""
        try:
            with self.get(url, headers=dict(headers), timeout=timeout, stream=True) as response:
                body = response.raw.read(limit + 1, decode_content=True)
                # Only the read that finds the end checks it against Content-Length.
                if len(body) > limit or response.raw.read(1, decode_content=True):
                    raise Failure(f"a reply of more than {limit:,} bytes")
                return Reply(response.status_code, response.headers, body)
        except (requests.Timeout, urllib3.exceptions.TimeoutError):
            failure: Failure = Transient(f"no whole reply within {timeout:g} s")
        except requests.exceptions.SSLError:
            failure = Failure("no secure connection")
        except requests.ConnectionError:
            failure = Transient("no connection")
        except ValueError:
            failure = Failure("an address that is not a web address")
        except (OSError, urllib3.exceptions.HTTPError):
            failure = Transient("a broken reply")
        # Raised out here so that the library's error, which quotes the URL, is not chained to it.
        raise failure
