"""A store of computed things by key, in immutable Parquet packs.

A pack appears by an atomic rename and is never changed, so that any number of jobs, on any hosts, can share the
cache without locks. Its name is `<prefix>-<digest of its bytes>`: a damaged pack is noticed, deleted and recomputed.
"""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from earmark._util.digests import digest
from earmark._util.files import write_atomically

FLUSH_SECONDS = 30  # the most work that a killed job loses


class Cache:
    """Writes packs under `prefix`. Reads those first, then, unless `own_only`, all others for what is still lacking."""

    def __init__(self, folder: Path, prefix: str, *, own_only: bool = False) -> None:
        self.folder = folder
        self.prefix = prefix
        self.own_only = own_only
        self.used: set[str] = set()
        self._unwritten: dict[str, bytes] = {}
        self._flushed_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return what is stored of `keys`."""
        lacking = set(keys)
        found: dict[str, bytes] = {}
        self.used |= lacking
        if not lacking:
            return {}
        packs = self.folder.glob(f"{self.prefix}-*.parquet" if self.own_only else "*.parquet")
        wanted = pa.array(lacking, pa.string())
        for pack in sorted(packs, key=lambda pack: not pack.name.startswith(f"{self.prefix}-")):
            if _may_hold(pack, wanted):
                entries = {key: value for key, value in read_pack(pack).items() if key in lacking}
                found |= entries
                lacking -= entries.keys()
                if not lacking:
                    break
        return found

    def put(self, key: str, value: bytes) -> None:
        self.used.add(key)
        self._unwritten[key] = value
        if time.monotonic() - self._flushed_at > FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._unwritten:
            write_pack(self.folder, self.prefix, self._unwritten)
        self._unwritten, self._flushed_at = {}, time.monotonic()


def write_pack(folder: Path, prefix: str, entries: dict[str, bytes]) -> None:
    table = pa.table({"key": list(entries), "value": pa.array(entries.values(), pa.large_binary())})
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=False, write_statistics=False, write_page_checksum=True)
    content = sink.getvalue().to_pybytes()
    write_atomically(folder / f"{prefix}-{digest(content)}.parquet", content)


def read_pack(pack: Path) -> dict[str, bytes]:
    """Return a pack's entries: none if it was pruned meanwhile, or is damaged."""
    try:
        content = pack.read_bytes()
    except FileNotFoundError:
        return {}
    if not pack.stem.endswith(digest(content)):
        pack.unlink(missing_ok=True)
        return {}
    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    return dict(zip(table["key"].to_pylist(), table["value"].to_pylist(), strict=True))


def _may_hold(pack: Path, wanted: pa.Array) -> bool:
    try:
        with pq.ParquetFile(pack, page_checksum_verification=True) as file:
            return pc.any(pc.is_in(wanted, file.read(["key"], use_threads=False)["key"])).as_py()
    except (OSError, KeyError, ValueError, pa.ArrowException):
        return True  # `read_pack` tells what is wrong
