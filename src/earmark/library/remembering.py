"""The settings of `earmark learn`: choosing them, and remembering them for later commands."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from earmark._util.files import write_atomically
from earmark.config import CONFIG, REMEMBERED, found_answers, merged, read_settings_file, short_path, songs_key
from earmark.corpus.listing import absolute
from earmark.errors import UserError
from earmark.library.results_folder import ResultsFolder
from earmark.options import validate
from earmark.settings import Settings

DEFAULTS = {"excerpt": "spread", "min_songs": 3, "genre_folders": False, "systems": ["best"]}
HEADING = (
    "# What `earmark learn` was told, for later commands. You may edit it. config.yaml and --config override it.\n"
)


@dataclass(frozen=True)
class Choice:
    """The settings to learn with, and those of them to remember."""

    settings: Settings
    remembered: dict[str, Any]
    notes: list[str]

    def remember(self) -> None:
        """Save what is to be remembered, unless the file says that already: it may have the user's comments."""
        if self.remembered != read_settings_file(REMEMBERED):
            text = yaml.safe_dump(self.remembered, allow_unicode=True, sort_keys=False)
            write_atomically(REMEMBERED, (HEADING + text).encode())


def choose_settings(
    library: str | Path | None = None,
    playlists: Sequence[str | Path] = (),
    overrides: Mapping[str, Any] = {},
    *,
    start_over: bool = False,
) -> Choice:
    """Lay the arguments over `config.yaml`, over what was remembered, over `DEFAULTS`. `playlists` are added.

    An override of None forgets that setting. Raises `UserError` if this folder belongs to another library, unless
    asked to `start_over`, which forgets that one.
    """
    config = {key: value for key, value in read_settings_file(CONFIG).items() if value is not None}
    before = {} if start_over else read_settings_file(REMEMBERED)
    given = {**overrides} | ({} if library is None else {"songs": _short(library)})
    base = merged(DEFAULTS, before)
    for key in [key for key, value in given.items() if value is None and key in Settings.model_fields]:
        del given[key]
        base = DEFAULTS | {other: value for other, value in base.items() if other != key}
    settings = validate(Settings, merged(merged(base, config), given))
    if playlists:
        given["playlists"] = list(dict.fromkeys(map(_short, [*settings.playlists, *playlists])))
    if "songs" in config and songs_key(config["songs"]) == songs_key(given.get("songs")):
        del given["songs"]
    effective = found_answers() | merged(merged(base, config), given)
    settings = validate(Settings, effective)
    if settings.songs is None:
        raise UserError("name your folder of music, as in `earmark learn ~/Music`")
    notes = [
        f"{CONFIG} sets `{key}` too, and will override this value next time. To keep it, put it there."
        for key in given
        if key in config and getattr(settings, key) != getattr(validate(Settings, effective | {key: config[key]}), key)
    ]
    if not start_over:
        known = [songs_key(before["songs"])] if before.get("songs") else []
        notes += _check_library(songs_key(effective["songs"]), known, ResultsFolder(settings.results))
    remembered = merged(base, given) | {"songs": effective["songs"]}
    return Choice(settings, remembered, notes)


def _short(path: str | Path) -> str:
    return short_path(absolute(os.fspath(path), str(Path.cwd())))


def _check_library(songs: str, known: list[str], results: ResultsFolder) -> list[str]:
    """Refuse to replace the results or the settings of a library that still exists, and is no part of this one."""
    advice = "Learn in another working folder, or add --start-over to replace its model and remembered settings."
    if noted := results.noted_songs():
        known = [*known, noted]
    elif not known and results.holds_own_songs() and songs != songs_key(read_settings_file(CONFIG).get("songs")):
        raise UserError(f"{results.path} holds the results of an earlier run, perhaps of other songs. {advice}")
    notes = []
    for other in dict.fromkeys(known):
        if not Path(other).is_relative_to(songs):
            if os.path.lexists(other):
                raise UserError(f"this folder belongs to the library {other}. {advice}")
            notes.append(f"The library {other} is gone, so {songs} takes its place, with the same settings.")
    return notes
