"""One run of look-ups: the store first, then the service, and each question once."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from earmark.errors import Missing
from earmark.online.http import MAX_IMAGE_BYTES, Client, Service, body_of
from earmark.online.names import Question
from earmark.online.store import LookupResult, Store
from earmark.online.transport import Failure, Reply
from earmark.settings.services import Services

MAX_LYRICS_CHARACTERS = 100_000


class NotStored(Exception):
    """Only a request could answer, and this run makes none."""


class LookupRun:
    """The store and the services' clients, for one run."""

    def __init__(
        self,
        services: Services,
        folder: Path,
        *,
        describe_cover: Callable[[bytes], list[float]],
        descriptor_version: str,
        online: bool,
    ) -> None:
        self.services = services
        self.store = Store(folder)
        self.describe_cover = describe_cover
        self.descriptor_version = descriptor_version
        self.online = online
        self.clients: dict[Service, Client] = {}
        self._results: dict[tuple[str, ...], LookupResult] = {}
        self._failures: dict[tuple[str, ...], str] = {}
        self._described: dict[str, LookupResult] = {}

    def close(self) -> None:
        """Close every client's connections."""
        for client in self.clients.values():
            client.close()

    def client(self, service: Service) -> Client:
        """Return the service's client, or raise `NotStored` in a run that is not online."""
        if not self.online:
            raise NotStored
        if service not in self.clients:
            self.clients[service] = Client(service, self.services, self.store.folder / "pace")
        return self.clients[service]

    def recall(self, topic: str, question: Question, ask: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Return the stored entry, or else ask and store. A `Failure` is remembered for this run only."""
        key = _key(topic, question)
        if key in self._failures:
            raise Failure(self._failures[key])
        entry = self._stored(topic, question.names)
        if not _is_found(entry) and question.former and _is_found(former := self._stored(topic, question.former)):
            entry = former
        if entry is None:
            try:
                entry = ask()
            except Failure as failure:
                self._failures[key] = str(failure)
                raise
            self.store.write(topic, question.names, entry)
        return entry

    def _stored(self, topic: str, names: Sequence[str]) -> dict[str, Any] | None:
        """Return an entry, unless it holds the descriptors of another version of the cover feature."""
        entry = self.store.read(topic, names)
        if entry is None or "descriptor_version" not in entry:
            return entry
        # The first release stored a hash of its code in place of the version, which was 1.
        version = re.sub(r"\A[0-9a-f]{32}\Z", "1", entry["descriptor_version"])
        return entry if version == self.descriptor_version else None

    def result(self, topic: str, question: Question, ask: Callable[[], LookupResult]) -> LookupResult:
        """`recall` for a `LookupResult`, which all the songs of an album can share."""

        def as_entry() -> dict[str, Any]:
            entry = {field: value for field, value in asdict(ask()).items() if value}
            return entry | {"descriptor_version": self.descriptor_version} if "descriptors" in entry else entry

        key = _key(topic, question)
        if key not in self._results:
            entry = self.recall(topic, question, as_entry)
            fields = {name: entry[name] for name in LookupResult.__annotations__ if name in entry}
            self._results[key] = LookupResult(**fields)
        return self._results[key]

    def keep_lyrics(self, text: str) -> LookupResult:
        """Store lyrics as a file, unless they are too long to be a song's."""
        if len(text) > MAX_LYRICS_CHARACTERS:
            return LookupResult("not_found", f"the lyrics have more than {MAX_LYRICS_CHARACTERS:,} characters")
        return LookupResult("found", file=self.store.keep(text.encode(), ".txt"))

    def picture(self, service: Service, url: str) -> tuple[bytes, list[float]] | None:
        """Return an image and its descriptors, or nothing if the service has none there. The bytes decide its type."""

        def read(reply: Reply) -> tuple[bytes, list[float]] | None:
            # An archive's original can be a scanned booklet, and will still be one on the next run.
            if reply.status == 404 or body_of(reply).startswith(b"%PDF"):
                return None
            with suppress(Missing):
                return reply.body, [float(value) for value in self.describe_cover(reply.body)]
            raise Failure("a reply that is not a usable picture")

        return self.client(service).get(url, read=read, limit=MAX_IMAGE_BYTES)

    def describe(self, service: Service, url: str) -> LookupResult:
        """Describe an image that may not be kept. Neither it nor its address reaches the disk."""
        if url not in self._described:
            picture = self.picture(service, url)
            gone = LookupResult("not_found", f"{service.name} has no such picture")
            self._described[url] = LookupResult("found", descriptors=picture[1]) if picture else gone
        return self._described[url]


def _is_found(entry: dict[str, Any] | None) -> bool:
    return entry is not None and (entry.get("status") == "found" or bool(entry.get("recordings")))


def _key(topic: str, question: Question) -> tuple[str, ...]:
    return topic, *map(str.casefold, [*question.names, *question.former])
