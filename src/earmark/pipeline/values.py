"""What the per-song steps gave, encoded: in memory, or in the file of a shard."""

import json
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earmark._util.digests import digest
from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.songs import Song
from earmark.errors import Missing
from earmark.features.base import Value
from earmark.features.registry import Feature

ARRAY, BAG, MISSING = b"A", b"B", b"M"
VECTOR_HEADER_BYTES = 9
BATCH_SONGS = 4096


def encode(value: Value | Missing) -> bytes:
    """Return a step's value, or the reason why it has none, as bytes."""
    if isinstance(value, Missing):
        return MISSING + json.dumps(str(value)).encode()
    if isinstance(value, dict):
        return BAG + json.dumps(value).encode()
    return ARRAY + struct.pack(f"<{value.ndim + 1}I", value.ndim, *value.shape) + value.astype("<f4").tobytes()


def decode(blob: bytes) -> Any:
    """Undo `encode`."""
    if blob[:1] == ARRAY:
        shape = struct.unpack_from(f"<{blob[1]}I", blob, 5)
        return np.frombuffer(blob, "<f4", offset=5 + 4 * len(shape)).reshape(shape).copy()
    return json.loads(blob[1:]) if blob[:1] == BAG else Missing(json.loads(blob[1:]))


class SongValues(NamedTuple):
    """What came of one source of one song."""

    key: str = ""  # of the content
    problem: str = ""  # why the source could not be read
    is_title: bool = False  # the title stands in for lyrics
    blob: Callable[[str], bytes | None] = lambda step: None  # the encoded value of a step


def values_name(song: Song, source: str) -> str:
    """Audio goes by its path, so that it can be described before the corpus is read."""
    return song.path if source == "audio" else song.id


def write_shard(path: Path, rows: Mapping[str, SongValues], features: Iterable[Feature]) -> None:
    """Write rows by their names, with the values of some features, as an Arrow file."""
    import pyarrow as pa

    steps = dict.fromkeys(feature.step for feature in features)
    columns = {"": pa.array([json.dumps([name, *row[:3]]) for name, row in rows.items()], pa.string())}
    columns |= {step: pa.array([row.blob(step) for row in rows.values()], pa.large_binary()) for step in steps}
    batch = pa.record_batch(columns)
    with pa.ipc.new_file(path, batch.schema) as writer:
        writer.write(batch)


def read_shard(path: str | Path) -> dict[str, SongValues]:
    """Return the rows of `write_shard`. Their values stay in the file, which is mapped into memory."""
    import pyarrow as pa

    batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
    columns = dict(zip(batch.column_names, batch.columns, strict=True))

    def blobs(index: int) -> Callable[[str], bytes | None]:
        return lambda step: columns[step][index].as_py() if step in columns else None

    described = enumerate(map(json.loads, columns[""].to_pylist()))
    return {
        name: SongValues(key, problem, is_title, blobs(index)) for index, (name, key, problem, is_title) in described
    }


class StepValues(Sequence[Any]):
    """One step's values for some songs, decoded on access: a value, a `Missing`, or None where it did not run."""

    def __init__(self, step: str, rows: Sequence[SongValues]) -> None:
        self._step = step
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(StepValues(self._step, self._rows[index]))
        blob = self._rows[index].blob(self._step)
        return decode(blob) if blob else None

    def take(self, indices: Indices) -> "StepValues":
        """Return the values of some of the songs."""
        return StepValues(self._step, [self._rows[index] for index in indices.tolist()])

    def blobs(self) -> Iterator[bytes]:
        """Yield each song's encoded value, which is empty where the step did not run."""
        return (row.blob(self._step) or b"" for row in self._rows)

    def present(self) -> Mask:
        """Return which songs have a value."""
        return np.array([blob[:1] in (ARRAY, BAG) for blob in self.blobs()], dtype=bool)

    def reasons(self) -> dict[int, str]:
        """Return why the step gave nothing, by song."""
        return {row: str(decode(blob)) for row, blob in enumerate(self.blobs()) if blob[:1] == MISSING}

    def digest(self) -> str:
        """Return a digest of all the values."""
        return digest([digest(blob) for blob in self.blobs()])

    def matrix(self, width: int, transform: Callable[[Any], Any] | None = None) -> Floats:
        """Return (songs, width), with NaN for a song that has no value. Without `transform`, values are vectors."""
        matrix = np.full((len(self), width), np.nan, dtype=np.float32)
        if transform is None:
            for row, blob in enumerate(self.blobs()):
                if blob[:1] == ARRAY:
                    matrix[row] = np.frombuffer(blob, "<f4", offset=VECTOR_HEADER_BYTES)
            return matrix
        present = np.flatnonzero(self.present())
        for first in range(0, len(present), BATCH_SONGS):
            batch = present[first : first + BATCH_SONGS]
            matrix[batch] = transform(list(self.take(batch)))
        return matrix
