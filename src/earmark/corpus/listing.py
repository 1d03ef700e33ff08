"""Files found by name, with each folder listed once."""

# Paths are strings here: pathlib would take most of the time on a library of 100,000 songs.
# ruff: noqa: PTH111, PTH118, PTH122

import os
import posixpath
import unicodedata
from functools import cached_property
from operator import attrgetter

from earmark._util.text import folded
from earmark.corpus.cells import path_text, text_path


class Listing:
    """The entries of one folder. If it cannot be listed, it has none and `fault` says why."""

    def __init__(self, folder: str) -> None:
        self.entries: dict[str, os.DirEntry[str]] = {}
        self.fault = ""
        try:
            with os.scandir(folder) as entries:
                self.entries = {entry.name: entry for entry in sorted(entries, key=attrgetter("name"))}
        except (OSError, ValueError) as error:
            self.fault = getattr(error, "strerror", None) or str(error)

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        """The names that each folded name stands for."""
        names: dict[str, list[str]] = {}
        for name in self.entries:
            names.setdefault(folded(name), []).append(name)
        return names

    def match(self, name: str) -> str | None:
        """Return the entry of this name, or the only one that differs from it in case, spacing or Unicode form."""
        if name in self.entries:
            return name
        names = self.spellings.get(folded(name), [])
        if len(names) > 1:
            names = [other for other in names if _composed(other) == _composed(name)]
        return names[0] if len(names) == 1 else None


class Listings(dict[str, Listing]):
    """Every folder looked into so far, by its absolute path."""

    def __missing__(self, folder: str) -> Listing:
        self[folder] = Listing(folder)
        return self[folder]

    def locate(self, text: str, base: str) -> tuple[str, bool]:
        """Return the absolute path that a table's cell means, starting at the folder `base`, and whether it exists."""
        spellings = dict.fromkeys([text_path(text), text, text.replace("\\", "/")])
        for spelling in spellings:
            path = absolute(spelling, base)
            if (found := self._find(path)) is not None:
                return found, True
        return path, False

    def locate_all(
        self, texts: list[str], base: str, other_suffixes: tuple[str, ...] = ()
    ) -> tuple[list[str], set[str]]:
        """Like `locate` for a column. Return a path for each cell, and those among them that do not exist.

        A file that is absent under its own suffix may have one of `other_suffixes`.
        """
        paths, absent = [], set()
        folders: dict[str, tuple[str, Listing]] = {}
        if not any(texts):
            return texts, set()
        for text in texts:
            if not text:
                paths.append("")
                continue
            name = text.rpartition("/")[2].rpartition("\\")[2]
            written = text.removesuffix(name)
            if (known := folders.get(written)) and name in known[1].entries:
                paths.append(known[0] + name)
                continue
            path, exists = self.locate(text, base)
            if not exists:
                others = (self.locate(os.path.splitext(text)[0] + suffix, base) for suffix in other_suffixes)
                path, exists = next((other for other in others if other[1]), (path, exists))
            paths.append(path)
            if not exists:
                absent.add(path)
            elif path.endswith(f"/{name}"):
                folders[written] = path.removesuffix(name), self[os.path.split(path)[0]]
        return paths, absent

    def _find(self, path: str) -> str | None:
        folder, name = os.path.split(path)
        if not name:
            return path
        if self[folder].fault:
            if os.path.lexists(path):
                return path
            if (respelled := self._find(folder)) is None:
                return None
            folder = respelled
        match = self[folder].match(name)
        return None if match is None else os.path.join(folder, match)


def absolute(path: str, base: str) -> str:
    """Return a path that may start at `base` or at `~/` as a normal absolute one."""
    path = os.path.join(base, os.path.expanduser(path) if path.startswith("~/") else path)
    if "/../" in path:  # After a symbolic link, `..` is the parent of its target.
        above, _, below = path.rpartition("/../")
        path = os.path.join(os.path.realpath(f"{above}/.."), below)
    return os.path.normpath(path)


def path_id(path: str, base: str) -> str:
    """Return the id of a song that has only a path: that path from `base`, with `/`, as composed valid Unicode."""
    below = path.removeprefix(base + "/")
    if below[:1] in "./" or below[-1] == "/" or "/." in below or "//" in below:
        below = posixpath.normpath(below).removeprefix(posixpath.normpath(base).rstrip("/") + "/")
    return below if below.isascii() and "\\" not in below else _composed(path_text(below))


def cell_id(text: str, base: str) -> str:
    """Like `path_id`, for a path as a table writes it."""
    return path_id(text_path(text).replace("\\", "/") if "\\" in text else text, base)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
