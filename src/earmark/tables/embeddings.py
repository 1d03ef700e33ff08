"""Embeddings saved by NumPy: a folder of `<id>.npy`, or one `.npz`."""

import os
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import name_key
from earmark._util.types import Floats
from earmark.corpus.listing import path_id
from earmark.corpus.table import KEY_COLUMNS
from earmark.corpus.table_formats import TableError, check_count, damage_named

_ID_ARRAYS = {name_key(name + plural) for name in (*KEY_COLUMNS, "key", "name") for plural in ("", "s")}
_NUMBER_KINDS = "fiub"  # NumPy's letters for floats, signed and unsigned integers, and booleans


def read_npy_folder(folder: Path) -> tuple[list[str], Floats]:
    """Return the ids, which are the files' paths below the folder without `.npy`, and a row for each."""
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [f"{parent}/{name}" for name in names if name.lower().endswith(".npy") and not name.startswith("._")]
    if not files:
        raise TableError(folder, "no .npy file in this folder or below it")
    files.sort()
    ids = [path_id(file[:-4], str(folder)) for file in files]
    return ids, _stack(folder, ids, lambda row: np.load(files[row], allow_pickle=False))


def read_npz(path: Path) -> tuple[list[str], Floats]:
    """Read an archive of one vector under each id, or of an array `ids` and one matrix with a row for each."""
    with damage_named(path, "an .npz of arrays"), ZipFile(path) as archive:
        members = [member for member in archive.namelist() if member.endswith(".npy")]
        for member in members:
            check_count(path, 1, archive.getinfo(member).file_size // 8)  # A number takes up to 8 bytes.
        id_member = next((member for member in members if name_key(member[:-4]) in _ID_ARRAYS), None)
        if id_member is None:
            ids = [unicodedata.normalize("NFC", member[:-4]) for member in members]
            return ids, _stack(path, ids, lambda row: np.load(BytesIO(archive.read(members[row])), allow_pickle=False))
        ids = _read_ids(path, archive, id_member)
        return ids, _read_matrix(path, archive, members, ids)


def _read_ids(path: Path, archive: ZipFile, member: str) -> list[str]:
    with suppress(ValueError):  # NumPy's refusal to unpickle
        ids = np.load(BytesIO(archive.read(member)), allow_pickle=False)
        if ids.dtype.kind in "USiu":
            texts = (id_.decode() if isinstance(id_, bytes) else str(id_) for id_ in ids.ravel().tolist())
            return [unicodedata.normalize("NFC", text) for text in texts]
    raise TableError(path, "its ids are neither plain text nor whole numbers; save them as np.array(ids, dtype=str)")


def _read_matrix(path: Path, archive: ZipFile, members: list[str], ids: list[str]) -> Floats:
    """Map the arrays from disk, so that a matrix of doubles is not held in memory beside its float32 copy."""
    with TemporaryDirectory() as folder:
        arrays = {}
        for member in members:
            with suppress(ValueError):  # pickled, such as a list of titles
                arrays[member] = np.load(archive.extract(member, folder), mmap_mode="r", allow_pickle=False)
        matrices = [array for array in arrays.values() if array.ndim == 2 and array.dtype.kind in _NUMBER_KINDS]
        if len(matrices) != 1 or len(matrices[0]) != len(ids):
            found = ", ".join(f"{member[:-4]} {array.shape}" for member, array in list(arrays.items())[:5])
            raise TableError(path, f"expected one matrix with a row for each of the {len(ids)} ids, but found {found}")
        check_count(path, *matrices[0].shape)
        with np.errstate(over="ignore"):
            return _checked(path, ids, np.array(matrices[0], dtype=np.float32, order="C"))


def _stack(path: Path, ids: list[str], load_row: Callable[[int], NDArray[Any]]) -> Floats:
    matrix = np.empty((0, 0), dtype=np.float32)
    for row, id_ in enumerate(ids):
        try:
            vector = np.asarray(load_row(row))
        except OSError as error:
            raise TableError(path, f"{id_!r} cannot be read ({error.strerror})") from None
        except (ValueError, EOFError, MemoryError):
            raise TableError(path, f"{id_!r} cannot be read: it is damaged, or a pickled array of objects") from None
        if vector.dtype.kind not in _NUMBER_KINDS or vector.squeeze().ndim > 1:
            advice = "save one vector of numbers for each song, such as its mean over time"
            raise TableError(path, f"{id_!r} is an array of {vector.dtype} with the shape {vector.shape}; {advice}")
        if row == 0:
            check_count(path, len(ids), vector.size)
            matrix = np.empty((len(ids), vector.size), dtype=np.float32)
        if vector.size != matrix.shape[1]:
            raise TableError(path, f"{id_!r} has {vector.size} numbers, but {ids[0]!r} has {matrix.shape[1]}")
        with np.errstate(over="ignore"):
            matrix[row] = vector.ravel()
    return _checked(path, ids, matrix)


def _checked(path: Path, ids: list[str], matrix: Floats) -> Floats:
    """A number too large for float32 has become infinite by now."""
    if not matrix.size:
        raise TableError(path, "it holds no numbers")
    for row in np.flatnonzero(np.isinf(matrix).any(axis=1))[:1]:
        raise TableError(path, f"{ids[row]!r} has a number that is not finite; use NaN for what is missing")
    return matrix
