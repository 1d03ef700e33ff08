"""The one HTTP policy: pace, redirects, retries, keys, and giving up on a dead service."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

from filelock import FileLock
from pydantic import TypeAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from earmark.errors import Missing
from earmark.online.transport import PRODUCT, Failure, Reply, Transient, Transport
from earmark.settings.services import Services

T = TypeVar("T")

MAX_TEXT_BYTES = 8_000_000
MAX_IMAGE_BYTES = 30_000_000
MAX_REDIRECTS = 5
FAILURES_IN_A_ROW = 3


class Refused(Failure):
    """The service will answer no request of this run."""


class Service(NamedTuple):
    name: str  # as users know it
    pace: float  # seconds between requests to one host
    key_variable: str = ""  # the environment variable that holds its key, if it needs one
    key_parameter: str = ""  # the query parameter for the key, or else:
    key_header: str = ""  # the form of the Authorization header
    wants_contact: bool = False  # its rules ask for a way to reach the user, in the User-Agent


def body_of(reply: Reply) -> bytes:
    """Return the body of a 200 reply, or raise `Failure`."""
    if reply.status != 200:
        raise Failure(f"HTTP {reply.status}")
    return reply.body


def json_as(shape: type[T]) -> Callable[[Reply], T]:
    """Return a `read` for `Client.get` that takes a 200 reply with JSON of this shape."""
    return lambda reply: TypeAdapter(shape).validate_json(body_of(reply))


class Client:
    """Speaks to one service for one run. Processes that share `pace_folder` share each host's pace."""

    def __init__(self, service: Service, options: Services, pace_folder: Path) -> None:
        self.service = service
        self.options = options
        self.pace_folder = pace_folder
        self.pace = service.pace if options.pace is None else options.pace
        self.transport = Transport()
        self.answered = False
        self.failures_in_a_row = 0
        self.last_failure = ""
        self.given_up = False

    def close(self) -> None:
        """Close the connections."""
        self.transport.close()

    @property
    def advice(self) -> str:
        """One line if the service was asked without the contact that it wants, and otherwise nothing."""
        if self.service.wants_contact and not self.options.contact:
            return (
                f"{self.service.name} requires a way to reach whoever calls it, and may block callers without one. "
                "Set `services: {contact: ...}` to your e-mail or web address."
            )
        return ""

    @property
    def trouble(self) -> str:
        """One line if the service was given up or never answered, and otherwise nothing."""
        if self.given_up or (self.last_failure and not self.answered):
            return f"{self.last_failure}. What it left unanswered is asked again on the next run."
        return ""

    def get(
        self,
        url: str,
        query: Mapping[str, str] | None = None,
        *,
        read: Callable[[Reply], T],
        limit: int = MAX_TEXT_BYTES,
    ) -> T:
        """Return what `read` makes of the reply, or raise `Failure` with a reason that quotes neither side.

        `read` never sees a 429 or a 5xx. It raises `Transient` to have the request repeated, `Refused` to give the
        service up, and `Failure` or `ValueError` for a reply that is no answer.
        """
        if self.given_up:
            raise Failure(self.last_failure)
        try:
            answer = self._retry(url, query or {}, read, limit)
        except Failure as failure:
            self.failures_in_a_row += 1
            self.given_up = isinstance(failure, Refused) or self.failures_in_a_row >= FAILURES_IN_A_ROW
            self.last_failure = f"{self.service.name} failed: {failure}"
            raise Failure(self.last_failure) from None
        self.answered, self.failures_in_a_row = True, 0
        return answer

    def _retry(self, url: str, query: Mapping[str, str], read: Callable[[Reply], T], limit: int) -> T:
        url, headers = self._sign(url, query)
        # Mounted on the connection, it would repeat requests out of turn, and miss faults that only the body shows.
        retry = Retry(total=self.options.retries, backoff_factor=2 * self.pace, backoff_max=self.options.max_wait)
        while True:
            try:
                return self._read(self._follow(url, headers, limit), read)
            except Transient:
                if not retry.total:
                    raise
            retry = retry.increment()
            retry.sleep()

    def _sign(self, url: str, query: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        headers = {}
        if self.service.wants_contact and self.options.contact:
            headers["User-Agent"] = f"{PRODUCT} ( {self.options.contact} )"
        if variable := self.service.key_variable:
            key = os.environ.get(variable, "").strip()
            if not key:
                raise Refused(f"it needs a key in the environment variable {variable}")
            if not re.fullmatch(r"[\w.~-]+", key, re.ASCII):
                raise Refused(f"{variable} holds characters that no key has")
            if self.service.key_parameter:
                query = {**query, self.service.key_parameter: key}
            else:
                headers["Authorization"] = self.service.key_header.format(key)
        return (f"{url}?{urlencode(query)}" if query else url), headers

    def _read(self, reply: Reply, read: Callable[[Reply], T]) -> T:
        if reply.status in (408, 429) or reply.status >= 500:
            if (pause := _pause_asked(reply)) > self.options.max_wait:
                raise Refused(f"HTTP {reply.status}, with a request to wait {pause:.0f} s")
            raise Transient(f"HTTP {reply.status}")
        if reply.status == 401 and self.service.key_variable:
            raise Refused(f"it refused the key in {self.service.key_variable}")
        with suppress(ValueError):
            return read(reply)
        raise Failure("a reply in an unknown form" if reply.status == 200 else f"HTTP {reply.status}")

    def _follow(self, url: str, headers: Mapping[str, str], limit: int) -> Reply:
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._send_in_turn(url, headers, limit)
            if reply.status not in (301, 302, 303, 307, 308) or "Location" not in reply.headers:
                return reply
            target = _resolve(url, reply.headers["Location"])
            # The new address may repeat the query, key and all, so dropping the header would not be enough.
            if self.service.key_variable and urlsplit(target)[:2] != urlsplit(url)[:2]:
                raise Failure("a redirect to another host, which must not see the key")
            url = target
        raise Failure(f"more than {MAX_REDIRECTS} redirects")

    def _send_in_turn(self, url: str, headers: Mapping[str, str], limit: int) -> Reply:
        """Hold the host's lock from the wait to the end of the reply. Its file says when the next request may start."""
        host = urlsplit(_resolve(url, "")).netloc.lower()
        turn = self.pace_folder / hashlib.sha256(host.encode()).hexdigest()[:16]
        self.pace_folder.mkdir(parents=True, exist_ok=True)
        with FileLock(turn.with_suffix(".lock")):
            with suppress(FileNotFoundError, ValueError):
                # The bound is for a clock that was set back.
                wait = float(turn.read_bytes()) - time.time()
                time.sleep(max(0, min(wait, max(self.pace, self.options.max_wait))))
            pause = 0.0
            try:
                reply = self.transport.exchange(url, headers, timeout=self.options.timeout, limit=limit)
                pause = _pause_asked(reply)
                return reply
            finally:
                # A pause past `max_wait` is not kept: nobody would wait that long.
                pause = max(self.pace, pause if pause <= self.options.max_wait else 0)
                turn.write_text(repr(time.time() + pause), encoding="ascii")


def _resolve(url: str, location: str) -> str:
    with suppress(ValueError):
        target = urljoin(url, location)
        parts = urlsplit(target)
        if parts.scheme in ("http", "https") and parts.hostname:
            return target
    raise Failure("an address that is not a web address")


def _pause_asked(reply: Reply) -> float:
    """Seconds, from Retry-After or from ListenBrainz's headers once its allowance is spent."""
    spent = reply.headers.get("X-RateLimit-Remaining") == "0"
    asked = reply.headers.get("Retry-After") or (reply.headers.get("X-RateLimit-Reset-In") if spent else None)
    try:
        return Retry().parse_retry_after(asked or "0")
    except (InvalidHeader, ValueError, OverflowError):
        return 0


def download(url: str, limit: int, *, options: Services, pace_folder: Path) -> bytes:
    """Return a file of at most `limit` bytes, or raise `Missing` with one line. A larger limit allows more time."""
    options = options.model_copy(update={"timeout": options.timeout * max(1, limit / 2_000_000)})
    service = Service(f"The download from {urlsplit(url).hostname}", pace=1)
    with closing(Client(service, options, pace_folder)) as client:
        try:
            return client.get(url, read=body_of, limit=limit)
        except Failure as failure:
            raise Missing(str(failure)) from None
