"""Entries by key, in immutable Parquet packs.

A pack appears by an atomic rename and is never changed, so that any number of jobs, on any hosts, can share the
cache without locks. Its name holds the digest of its bytes: a damaged pack is noticed, deleted and recomputed.
Files of other names are not earmark's, and are left alone.
"""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from earmark._util.digests import digest
from earmark._util.files import write_atomically

SUFFIX = ".earmark.parquet"
FLUSH_SECONDS = 10  # the most work that a killed job loses


class Packs:
    """Writes packs under `prefix`. Reads those first, then, unless `own_only`, all others for what is still lacking.

    Every key that is asked for or stored is added to `used`.
    """

    def __init__(
        self, folder: Path, prefix: str, used: set[str], *, own_only: bool, recompute: bool, read_only: bool
    ) -> None:
        self.folder = folder
        self.prefix = prefix
        self.used = used
        self.recompute = recompute
        self.read_only = read_only
        self._pattern = f"{prefix}-*{SUFFIX}" if own_only else f"*{SUFFIX}"
        self._unwritten: dict[str, bytes] = {}
        self._distrusted: dict[str, bytes] = {}
        self._flushed_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return what is stored of `keys`."""
        lacking = set(keys)
        self.used |= lacking
        found: dict[str, bytes] = {}
        for pack in sorted(self._packs(), key=lambda pack: not pack.name.startswith(f"{self.prefix}-")):
            if lacking and _may_hold(pack, lacking):
                entries = {key: value for key, value in read_pack(pack).items() if key in lacking}
                found |= entries
                lacking -= entries.keys()
        if self.recompute:
            self._distrusted |= found
        return {} if self.recompute else found

    def put(self, key: str, value: bytes) -> None:
        """Store an entry, at the latest when the block ends."""
        self.used.add(key)
        if self._distrusted.get(key) != value:
            self._unwritten[key] = value
        if time.monotonic() - self._flushed_at > FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        """Write what is new, in place of any entries that were recomputed to other values."""
        if superseded := self._unwritten.keys() & self._distrusted.keys():
            for pack in self._packs():
                if _may_hold(pack, superseded):
                    filter_pack(pack, lambda key: key not in superseded)
        if self._unwritten and not self.read_only:
            write_pack(self.folder, self.prefix, self._unwritten)
        self._unwritten, self._flushed_at = {}, time.monotonic()

    def _packs(self) -> list[Path]:
        return list(self.folder.glob(self._pattern))


def write_pack(folder: Path, prefix: str, entries: dict[str, bytes]) -> None:
    """Write entries as a new pack."""
    import pyarrow as pa  # here and below, so that tagging without a cache is spared the import
    import pyarrow.parquet as pq

    table = pa.table({"key": list(entries), "value": pa.array(entries.values(), pa.large_binary())})
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=False, write_statistics=False, write_page_checksum=True)
    content = sink.getvalue().to_pybytes()
    write_atomically(folder / f"{prefix}-{digest(content)}{SUFFIX}", content)


def read_pack(pack: Path) -> dict[str, bytes]:
    """Return a pack's entries: none if it was pruned meanwhile, or is damaged."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        content = pack.read_bytes()
    except FileNotFoundError:
        return {}
    if not pack.name.endswith(digest(content) + SUFFIX):
        pack.unlink(missing_ok=True)
        return {}
    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    return dict(zip(table["key"].to_pylist(), table["value"].to_pylist(), strict=True))


def filter_pack(pack: Path, keep: Callable[[str], bool]) -> None:
    """Replace a pack by one with only some of its entries."""
    entries = read_pack(pack)
    kept = {key: value for key, value in entries.items() if keep(key)}
    if len(kept) < len(entries):
        if kept:
            write_pack(pack.parent, pack.name.rpartition("-")[0], kept)
        pack.unlink(missing_ok=True)


def _may_hold(pack: Path, wanted: set[str]) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(pack, page_checksum_verification=True) as file:
            return not wanted.isdisjoint(file.read(["key"], use_threads=False)["key"].to_pylist())
    except (OSError, KeyError, ValueError, pa.ArrowException):
        return True  # `read_pack` tells what is wrong
