"""Named arrays and a JSON header in one `.npz`, with no pickle, and the same bytes for the same content."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HEADER = "header.json"


def pack(header: object, arrays: Mapping[str, NDArray[Any]], *, compress: bool = False) -> bytes:
    """Return the bytes of the archive."""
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
