"""The cache's size, and its garbage collection.

Whatever uses the cache leaves a reference: the path of an owner, such as a job's output, and the keys that it used.
An entry stays for as long as an owner that refers to it exists.
"""

import json
import os
from pathlib import Path

from earmark._util.digests import digest
from earmark._util.files import remove_abandoned, write_atomically
from earmark.cache import Cache
from earmark.cache.packs import SUFFIX, filter_pack, read_pack

SONG_PARTS = ("audio", "lyrics", "cover", "social_tags")
PACKED = ("tags", *SONG_PARTS, "fits")
# In SONG_PARTS, such a key gives a file's content key and path. Any other is `<content key>-<feature's key>`.
FILE_KEY = "file-"


def add_reference(cache: Cache, owner: Path, purpose: object = "") -> None:
    """Keep what `cache` has used for as long as `owner` exists, in place of what it last kept for that purpose."""
    if cache.used:
        # From the cache and from the working folder too, so that the owner is still found once either is renamed.
        paths = [os.path.relpath(owner, cache.folder), os.path.relpath(owner), str(owner.absolute())]
        file = cache.folder / "references" / f"{digest(paths[0], purpose)}.earmark.json"
        write_atomically(file, json.dumps([paths, sorted(cache.used)]).encode())


def sizes(folder: Path) -> dict[str, int]:
    """Return the bytes in each part of the cache."""
    parts = (folder / name for name in (*PACKED, "assets", "lookups", "references"))
    return {part.name: sum(file.stat().st_size for file in part.rglob("*") if file.is_file()) for part in parts}


def prune(folder: Path) -> None:
    """Drop the computed entries that nothing refers to. Look-ups stay, as do the features of songs on absent drives."""
    referred: set[str] = set()
    for file in folder.glob("references/*.earmark.json"):
        (from_cache, *others), keys = json.loads(file.read_bytes())
        if any(map(os.path.exists, [os.path.normpath(folder / from_cache), *others])):
            referred.update(keys)
        else:
            file.unlink()
    referred |= _out_of_reach([pack for name in SONG_PARTS for pack in folder.glob(f"{name}/*{SUFFIX}")])
    remove_abandoned(folder.glob("*/"))
    for part in (folder / name for name in PACKED):
        for pack in sorted(part.glob(f"*{SUFFIX}")):
            filter_pack(pack, lambda key: key in referred or key.partition("-")[0] in referred)


def _out_of_reach(packs: list[Path]) -> set[str]:
    """Return the file and content keys of the songs behind a broken link, or in an empty folder: a bare mount point."""
    keys: set[str] = set()
    for key, value in (entry for pack in packs for entry in read_pack(pack).items() if entry[0].startswith(FILE_KEY)):
        content, path = json.loads(value)
        nearest = next(place for place in (Path(path), *Path(path).parents) if os.path.lexists(place))
        if not os.access(nearest, os.R_OK) or (nearest.is_dir() and not any(nearest.iterdir())):
            keys |= {key, content}
    return keys
