"""Arrays: with named columns, as groups of rows, and in an `.npz` with a JSON header and no pickle."""

import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats

HEADER = "header.json"
Key = TypeVar("Key")


class Block(NamedTuple):
    """A feature's (songs, columns) matrix, with NaN for what is missing. `state` is that of its fitted step."""

    matrix: Floats
    columns: list[str]
    state: dict[str, NDArray[Any]]


def rows_by(keys: Iterable[Key]) -> dict[Key, list[int]]:
    """Return the places at which each key occurs."""
    rows: dict[Key, list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return rows


def pack(header: object, arrays: Mapping[str, NDArray[Any]], *, compress: bool = False) -> bytes:
    """Return the bytes of the archive, which are the same for the same content."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header), method)
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = method
            with archive.open(entry, "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    return content.getvalue()


def unpack(source: bytes | str | Path) -> tuple[Any, Mapping[str, NDArray[Any]]]:
    """Return the header, and the arrays, each of which is read when asked for."""
    archive = np.load(io.BytesIO(source) if isinstance(source, bytes) else source, allow_pickle=False)
    archive.files.remove(HEADER)
    return json.loads(archive.zip.read(HEADER)), archive
