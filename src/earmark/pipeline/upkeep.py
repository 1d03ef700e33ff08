"""The cache's size, and pruning.

Each finished job leaves a claim: its output's path and the keys that it used. An entry serves for as long as an
output that claims it exists, in whichever results folder.
"""

import json
import time
from collections.abc import Iterable
from pathlib import Path

from earmark._util.digests import digest
from earmark._util.files import PARTIAL_SUFFIX, write_atomically
from earmark.pipeline.cache import read_pack, write_pack

PACKED = ("tags", "audio", "lyrics", "cover", "social_tags", "fits")
ABANDONED_SECONDS = 3600


def claim(cache: Path, output: Path, keys: Iterable[str]) -> None:
    owner = str(output.absolute())
    write_atomically(cache / "claims" / f"{digest(owner)}.json", json.dumps([owner, sorted(keys)]).encode())


def sizes(cache: Path) -> dict[str, int]:
    """Return the bytes in each part of the cache."""
    parts = (cache / name for name in (*PACKED, "lookups", "claims"))
    return {part.name: sum(file.stat().st_size for file in part.rglob("*") if file.is_file()) for part in parts}


def prune(cache: Path) -> None:
    """Drop the computed entries that no existing result uses. Looked-up lyrics, tags and covers always stay."""
    serving: set[str] = set()
    for file in cache.glob("claims/*.json"):
        owner, keys = json.loads(file.read_bytes())
        if Path(owner).exists():
            serving.update(keys)
        else:
            file.unlink()
    for folder in (cache / name for name in PACKED):
        for partial in folder.glob(f".*{PARTIAL_SUFFIX}"):
            if partial.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                partial.unlink()
        for pack in sorted(folder.glob("*-*.parquet")):
            entries = read_pack(pack)
            kept = {key: value for key, value in entries.items() if key in serving}
            if len(kept) < len(entries):
                if kept:
                    write_pack(folder, pack.stem.rpartition("-")[0], kept)
                pack.unlink()
