"""What the per-song steps gave: its encoding, the file of each shard, and the view of all shards together."""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from earmark._util.digests import digest
from earmark._util.files import atomic
from earmark.errors import Missing
from earmark.features.base import Value

ARRAY, BAG, MISSING = b"A", b"B", b"M"


def encode(value: Value | Missing) -> bytes:
    if isinstance(value, Missing):
        return MISSING + json.dumps(str(value)).encode()
    if isinstance(value, dict):
        return BAG + json.dumps(value).encode()
    return ARRAY + struct.pack(f"<{value.ndim + 1}I", value.ndim, *value.shape) + value.astype("<f4").tobytes()


def decode(blob: bytes) -> Any:
    if blob[:1] == ARRAY:
        shape = struct.unpack_from(f"<{blob[1]}I", blob, 5)
        return np.frombuffer(blob, "<f4", offset=5 + 4 * len(shape)).reshape(shape).copy()
    return json.loads(blob[1:]) if blob[:1] == BAG else Missing(json.loads(blob[1:]))


class Row(NamedTuple):
    """One song in a shard."""

    id: str
    key: str = ""  # of the content
    problem: str = ""  # why its source could not be read
    is_title: bool = False  # the title stands in for lyrics
    blobs: Mapping[str, bytes] = {}  # by step


def write_shard(path: Path, rows: Sequence[Row], steps: Sequence[str]) -> None:
    columns = {"rows": pa.array([json.dumps(row[:4]) for row in rows], pa.string())}
    columns |= {f"step {step}": pa.array([row.blobs.get(step) for row in rows], pa.large_binary()) for step in steps}
    batch = pa.record_batch(columns)
    with atomic(path) as partial, pa.ipc.new_file(partial, batch.schema) as writer:
        writer.write(batch)


class SourceValues:
    """The shards of one source, mapped into memory and addressed by a song's place in the corpus."""

    def __init__(self, shards: Sequence[str], ids: Sequence[str]) -> None:
        self._batches = [pa.ipc.open_file(pa.memory_map(shard)).get_batch(0) for shard in shards]
        found = {}
        for shard, batch in enumerate(self._batches):
            for index, text in enumerate(batch["rows"].to_pylist()):
                row = Row(*json.loads(text))
                found[row.id] = row, (shard, index)
        self.rows = [found[song][0] if song in found else Row(song) for song in ids]
        self._places = [found[song][1] if song in found else None for song in ids]

    def step(self, name: str, songs: NDArray[np.intp]) -> "StepValues":
        columns = [batch[f"step {name}"] for batch in self._batches]
        return StepValues(columns, [self._places[song] for song in songs])


class StepValues(Sequence[Any]):
    """One step's values for some songs, decoded on access: a value, a `Missing`, or None where it did not run."""

    def __init__(self, columns: list[pa.Array], places: list[tuple[int, int] | None]) -> None:
        self._columns = columns
        self._places = places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        blob = self._blob(self._places[index])
        return decode(blob) if blob else None

    def take(self, rows: NDArray[np.intp]) -> "StepValues":
        return StepValues(self._columns, [self._places[row] for row in rows])

    def present(self) -> NDArray[np.bool_]:
        return np.array([blob[:1] in (ARRAY, BAG) for blob in self._blobs()], dtype=bool)

    def reasons(self) -> dict[int, str]:
        return {row: str(decode(blob)) for row, blob in enumerate(self._blobs()) if blob[:1] == MISSING}

    def digest(self) -> str:
        return digest([digest(blob) for blob in self._blobs()])

    def _blobs(self) -> Iterator[bytes]:
        return map(self._blob, self._places)

    def _blob(self, place: tuple[int, int] | None) -> bytes:
        return (place and self._columns[place[0]][place[1]].as_py()) or b""
