"""The user's paths as a page may show them: relative to the page, so that it can be published or moved."""

import os
import re
from pathlib import Path
from urllib.parse import quote

PATH_START = r"""(?<![^\s"'`(\[=])(?:file://)?"""
ANY_HOME = r"(?:/home/|/Users/|[A-Za-z]:\\Users\\)[^/\\\s\"]+"  # as in a playlist from another computer


class RelativePaths:
    """Rewrites paths for a page in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = Path(os.path.abspath(folder))  # noqa: PTH100 - a browser also resolves `..` by the text alone
        ancestors = [self._folder, *self._folder.parents]
        self._steps = {f"{each.as_posix().rstrip('/')}/": "../" * up for up, each in enumerate(ancestors)}
        homes = [ANY_HOME, *(re.escape(str(home)) + r"(?![\w.-])" for home in [Path.home()] if home.name)]
        # The nearest ancestor wins; but the way down from those above the home folders would spell out their names.
        above = [each for each in self._steps if each in ("/", "/home/", "/Users/") or _is_above_home(each)]
        near = [re.escape(each) for each in self._steps if each not in above]
        far = [re.escape(each) + r"(?=[^\s/])" for each in above]
        self._pattern = re.compile(f"{PATH_START}({'|'.join([*near, *reversed(homes), *far])})")

    def link(self, path: str) -> str:
        """Return a file's relative URL. It may be nearer under its real name, as when the home folder is a link."""
        routes = (os.path.relpath(each, self._folder) for each in (path, os.path.realpath(path)))
        return quote(os.fsencode(min(routes, key=lambda route: route.split(os.sep).count(os.pardir))))  # noqa: PTH206

    def in_text(self, text: str) -> str:
        """Return text in which each absolute path starts from the page instead, or from `~`."""
        return self._pattern.sub(lambda match: self._steps.get(match[1], "~"), text)


def _is_above_home(folder: str) -> bool:
    return Path(folder) in Path.home().parents
