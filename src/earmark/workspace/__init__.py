"""The working folder: its settings, whose results it holds, and what its user has said."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from earmark._util.files import write_atomically
from earmark.corpus.listing import absolute
from earmark.errors import UserError
from earmark.settings import Settings
from earmark.settings.sources import (
    ANSWERS_FILE,
    CONFIG,
    REMEMBERED,
    TAG_EDITS_FILE,
    USER_DATA,
    load_settings,
    merged,
    read_settings_file,
    short_path,
    songs_key,
)
from earmark.workspace.results import INDEX, ResultsFolder

if TYPE_CHECKING:
    from earmark.workspace.answers import Answers

LEARN_DEFAULTS = {"excerpt": "spread", "min_songs": 3, "genre_folders": False, "systems": ["best"]}
HEADING = (
    "# What `earmark learn` was told, for later commands. You may edit it. config.yaml and --config override it.\n"
)
_OWN_KEY = re.compile(rb"^[^\w\s#]*(songs|answers)\W?:", re.MULTILINE)  # also where the YAML is not valid


@dataclass(frozen=True)
class Workspace:
    """The current folder. Once `earmark learn` has run in it, it belongs to that one library.

    Every command gets its settings here, and asks here before it replaces any result.
    """

    given: dict[str, Any]  # the settings, before validation
    remembered: dict[str, Any] = field(default_factory=dict)  # by `learn`, or to be remembered by it
    notes: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, overrides: Mapping[str, Any] = {}) -> "Workspace":
        """Lay `overrides` over `config.yaml`, over what `learn` remembered.

        What was remembered, the answers and the tag edits belong to one library, and are left out for other `songs`.
        """
        given, remembered = merged(read_settings_file(CONFIG), overrides), read_settings_file(REMEMBERED)
        if given.get("songs") is None:
            given.pop("songs", None)
        elif songs_key(given["songs"]) != songs_key(remembered.get("songs", given["songs"])):
            return cls(given, remembered)
        return cls(_own_answers() | merged(remembered, given), remembered)

    @classmethod
    def for_any_files(cls, overrides: Mapping[str, Any] = {}) -> "Workspace":
        """Open it for a command that needs no settings, and may be run beside another program's `config.yaml`.

        One that names `songs` or `answers` is earmark's. To pass over a slip in it could be to forget every no.
        """
        try:
            workspace = cls.open(overrides)
            load_settings(workspace.given)
        except UserError:
            if REMEMBERED.exists() or (CONFIG.is_file() and _OWN_KEY.search(CONFIG.read_bytes())):
                raise
            return cls(dict(overrides))
        return workspace

    @classmethod
    def to_learn(
        cls,
        library: str | Path | None = None,
        playlists: Sequence[str | Path] = (),
        overrides: Mapping[str, Any] = {},
        *,
        start_over: bool = False,
    ) -> "Workspace":
        """Lay the arguments over `config.yaml`, over what was remembered, over `LEARN_DEFAULTS`.

        `playlists` are added, and an override of None forgets that setting. Raises `UserError` if this folder belongs
        to another library, unless asked to `start_over`, which forgets that one.
        """
        config = {key: value for key, value in read_settings_file(CONFIG).items() if value is not None}
        before = {} if start_over else read_settings_file(REMEMBERED)
        given = {**overrides} | ({} if library is None else {"songs": _short(library)})
        base = merged(LEARN_DEFAULTS, before)
        for key in [key for key, value in given.items() if value is None and key in Settings.model_fields]:
            del given[key]
            base = LEARN_DEFAULTS | {other: value for other, value in base.items() if other != key}
        settings = load_settings(base, config, given)
        if playlists:
            given["playlists"] = list(dict.fromkeys(map(_short, [*settings.playlists, *playlists])))
        if "songs" in config and songs_key(config["songs"]) == songs_key(given.get("songs")):
            del given["songs"]
        effective = _own_answers() | merged(base, config, given)
        settings = load_settings(effective)
        if settings.songs is None:
            raise UserError("name your folder of music, as in `earmark learn ~/Music`")
        notes = [
            f"{CONFIG} sets `{key}` too, and will override this value next time. To keep it, put it there."
            for key in given.keys() & config.keys()
            if getattr(settings, key) != getattr(load_settings(effective | {key: config[key]}), key)
        ]
        notes += [] if start_over else cls(effective, before)._check_learning()
        return cls(effective, merged(base, given) | {"songs": effective["songs"]}, sorted(notes))

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.given)

    @cached_property
    def results(self) -> ResultsFolder:
        return ResultsFolder(self.settings.results)

    @cached_property
    def answers(self) -> "Answers":
        """The user's answers and tag edits. `write` and `tag` obey them for any file."""
        from earmark.workspace.answers import Answers  # here, as each start of the workflow opens a workspace

        return Answers(self.settings, self.results)

    @property
    def library(self) -> str:
        """The songs that `learn` was last given, if the settings still name them."""
        return str(self.settings.songs) if self._learned and self._learned == self._songs else ""

    def remember(self) -> None:
        """Save what is to be remembered, unless the file says that already: it may have the user's comments."""
        if self.remembered != read_settings_file(REMEMBERED):
            text = yaml.safe_dump(self.remembered, allow_unicode=True, sort_keys=False)
            write_atomically(REMEMBERED, (HEADING + text).encode())

    def check_run(self, results: ResultsFolder) -> None:
        """Refuse a run that would replace what `learn` made of other songs, or any results by the example's."""
        if not self._songs and results.holds_own_songs():
            raise UserError(
                f"`songs` is not set, and the bundled example would replace your results in {results.path}. "
                "Set `songs` in config.yaml, or add `--config songs=...`. For the example, set `results` elsewhere."
            )
        if (results.path / INDEX).exists() and (owner := self._owner(results)) not in ("", self._songs):
            raise UserError(
                f"{results.path} holds what `earmark learn` has learned of {owner}. For other songs, choose another "
                "folder, as in `--config results=study`. If the library has moved, tell `earmark learn` first."
            )

    def _check_learning(self) -> list[str]:
        """Refuse to replace the results or the settings of songs that still exist, and are no part of this library."""
        advice = "Learn in another working folder, or add --start-over to replace its model and remembered settings."
        owners = dict.fromkeys(filter(None, [self._learned, self._owner(self.results)]))
        in_config = self._songs == songs_key(read_settings_file(CONFIG).get("songs"))
        if not (owners or in_config) and self.results.holds_own_songs():
            raise UserError(
                f"{self.results.path} holds the results of an earlier run, perhaps of other songs. {advice}"
            )
        notes = []
        for other in owners:
            if not Path(other).is_relative_to(self._songs):
                if os.path.lexists(other):
                    raise UserError(f"this folder belongs to the library {other}. {advice}")
                notes.append(f"The library {other} is gone, so {self._songs} takes its place, with the same settings.")
        return notes

    def _owner(self, results: ResultsFolder) -> str:
        """Return the `songs_key` of the songs that a results folder belongs to, if any."""
        learns_here = results.path == ResultsFolder(self.remembered.get("results", "results")).path
        return (learns_here and (results.path / INDEX).exists() and self._learned) or results.noted_songs()

    @property
    def _songs(self) -> str:
        return songs_key(songs) if (songs := self.given.get("songs")) else ""

    @property
    def _learned(self) -> str:
        return songs_key(songs) if (songs := self.remembered.get("songs")) else ""


def _own_answers() -> dict[str, Any]:
    """Return the setting that names this folder's answers, if it has any or has learned a library."""
    files = REMEMBERED, USER_DATA / ANSWERS_FILE, USER_DATA / TAG_EDITS_FILE
    return {"answers": str(USER_DATA)} if any(map(Path.exists, files)) else {}


def _short(path: str | Path) -> str:
    return short_path(absolute(os.fspath(path), str(Path.cwd())))
