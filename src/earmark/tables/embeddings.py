"""Embeddings saved by NumPy: a folder of `<id>.npy`, or one `.npz`."""

import io
import math
import os
import unicodedata
import zipfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import name_key
from earmark._util.types import Floats
from earmark.corpus.cells import path_text
from earmark.corpus.listing import path_id
from earmark.corpus.table import KEY_COLUMNS
from earmark.corpus.table_formats import TableError, check_count, damage_named

_ID_ARRAYS = {name_key(name + plural) for name in (*KEY_COLUMNS, "key", "name") for plural in ("", "s")}
_BLOCK_NUMBERS = 2**20


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]


def npy_files(folder: str | Path) -> list[str]:
    """Return the `.npy` files at any depth, sorted. Hidden names are passed over."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [f"{parent}/{name}" for name in names if name.lower().endswith(".npy") and not name.startswith("._")]
    return sorted(found)


def read_npy_folder(folder: Path) -> tuple[list[str], Floats]:
    """Return the ids, which are the files' paths below the folder without `.npy`, and a row for each."""
    files = npy_files(folder)
    if not files:
        raise TableError(folder, "no .npy file in this folder or below it")
    ids = [path_id(file[:-4], str(folder)) for file in files]
    return ids, _stack(folder, ids, lambda row: open(files[row], "rb"))  # noqa: PTH123 (`_stack` closes it)


def read_npz(path: Path) -> tuple[list[str], Floats]:
    """Read an archive of one vector under each id, or of an array `ids` and one matrix with a row for each."""
    with damage_named(path, "an .npz of arrays"), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.namelist() if member.endswith(".npy")]
        names = [unicodedata.normalize("NFC", member[:-4]) for member in members]
        id_arrays = [member for member in members if name_key(member[:-4]) in _ID_ARRAYS]
        if not id_arrays:
            return names, _stack(path, names, lambda row: archive.open(members[row]))
        with archive.open(id_arrays[0]) as file:
            ids = _read_ids(path, file)
        headers = {}
        for member in members:
            with archive.open(member) as file:
                headers[member] = _read_header(file)
        matrices = [name for name, (shape, _, dtype) in headers.items() if len(shape) == 2 and dtype.kind in "fiub"]
        if len(matrices) != 1 or headers[matrices[0]].shape[0] != len(ids):
            found = ", ".join(f"{name[:-4]} {header.shape}" for name, header in list(headers.items())[:5])
            raise TableError(path, f"expected one matrix with a row for each of the {len(ids)} ids, but found {found}")
        with archive.open(matrices[0]) as file:
            return ids, _checked(path, ids, _read_matrix(path, file))


def _read_ids(path: Path, file: IO[bytes]) -> list[str]:
    shape, _, dtype = _read_header(file)
    if dtype.kind not in "USiu":
        raise TableError(
            path, "its ids are neither plain text nor whole numbers; save them as np.array(ids, dtype=str)"
        )
    check_count(path, math.prod(shape), dtype.itemsize // 4)
    ids = np.frombuffer(file.read(math.prod(shape) * dtype.itemsize), dtype).tolist()
    return [unicodedata.normalize("NFC", id_.decode() if isinstance(id_, bytes) else str(id_)) for id_ in ids]


def _read_matrix(path: Path, file: IO[bytes]) -> Floats:
    """Read a block at a time, so that a matrix of doubles never stands beside its copy."""
    shape, is_fortran, dtype = _read_header(file)
    check_count(path, *shape)
    matrix = np.empty(shape, dtype=np.float32)
    lines = matrix.T if is_fortran else matrix
    step = max(1, _BLOCK_NUMBERS // max(1, lines.shape[1]))
    with np.errstate(over="ignore"):
        for start in range(0, len(lines), step):
            block = lines[start : start + step]
            block[:] = np.frombuffer(file.read(block.size * dtype.itemsize), dtype).reshape(block.shape)
    return matrix


def _stack(path: Path, ids: list[str], open_row: Callable[[int], IO[bytes]]) -> Floats:
    matrix = np.empty((0, 0), dtype=np.float32)
    with np.errstate(over="ignore"):
        for row, id_ in enumerate(ids):
            try:
                with open_row(row) as file:
                    shape, _, dtype = _read_header(file)
                    size = math.prod(shape)
                    if dtype.kind not in "fiub" or size != max(shape, default=1):
                        advice = "save one vector of numbers for each song, such as its mean over time"
                        raise TableError(path, f"{id_!r} is an array of {dtype} with the shape {shape}; {advice}")
                    if row == 0:
                        check_count(path, len(ids), size)
                        matrix = np.empty((len(ids), size), dtype=np.float32)
                    if size != matrix.shape[1]:
                        raise TableError(path, f"{id_!r} has {size} numbers, but {ids[0]!r} has {matrix.shape[1]}")
                    matrix[row] = np.frombuffer(file.read(size * dtype.itemsize), dtype, size)
            except (OSError, ValueError) as error:
                raise TableError(path, f"{id_!r} cannot be read as an array ({path_text(error)})") from None
    return _checked(path, ids, matrix)


def _checked(path: Path, ids: list[str], matrix: NDArray[np.float32]) -> Floats:
    if not matrix.size:
        raise TableError(path, "it holds no numbers")
    largest = np.fmax(np.fmax.reduce(matrix, axis=1), -np.fmin.reduce(matrix, axis=1))
    for row in np.flatnonzero(np.isinf(largest))[:1]:
        raise TableError(path, f"{ids[row]!r} has a number that is not finite; use NaN for what is missing")
    return matrix


def _read_header(file: IO[bytes]) -> _Header:
    version = np.lib.format.read_magic(file)
    length = file.read(2 if version == (1, 0) else 4)
    return _parsed_header(length + file.read(min(int.from_bytes(length, "little"), 2**16)), version)


@lru_cache(maxsize=16)
def _parsed_header(content: bytes, version: tuple[int, int]) -> _Header:
    """Parsing takes most of `np.load`'s time on a small file, and all the files of an embedding share a header."""
    parse = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    return _Header(*parse(io.BytesIO(content)))
