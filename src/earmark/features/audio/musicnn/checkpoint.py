"""TensorFlow checkpoints without TensorFlow, and the layers that they describe."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.features.audio.musicnn.assets import DATA, INDEX, read

Tensors = dict[str, Floats]

# Weight decay has driven most filters to nothing. One whose absolute weights sum to less than this gives a constant.
DEAD = 1e-4


def read_tensors(weights: Path, model: str) -> Tensors:
    """Return the variables of a checkpoint, less the optimiser's.

    The index is a LevelDB table of one block. Each entry is a name, coded against the one before, and a protobuf
    record with the shape (field 2), offset (4) and size (5) of little-endian floats in the data file.
    """
    index = read(weights, f"{model}/{INDEX}")
    data = read(weights, f"{model}/{DATA}")
    stream, name = iter(index), b""
    tensors: Tensors = {}
    while True:
        kept, added, length = _varint(stream), _varint(stream), _varint(stream)
        if not length:
            return tensors
        name = name[:kept] + _take(stream, added)
        record = dict(_fields(_take(stream, length)))
        if b"/" in name and b"Adam" not in name:
            shape = [dict(_fields(axis))[1] for _, axis in _fields(record[2])]
            values = np.frombuffer(data, "<f4", record[5] // 4, record.get(4, 0)).reshape(shape)
            # Products of the decayed weights would be subnormal, which many processors handle a hundred times slower.
            tensors[name.decode()] = np.where(abs(values) < 1e-12, np.float32(0), values)


def _take(stream: Iterator[int], count: int) -> bytes:
    return bytes(next(stream) for _ in range(count))


def _varint(stream: Iterator[int]) -> int:
    byte = next(stream)
    return byte if byte < 128 else byte - 128 + (_varint(stream) << 7)


def _fields(record: bytes) -> Iterator[tuple[int, Any]]:
    stream = iter(record)
    for key in stream:
        if key & 7 == 0:
            yield key >> 3, _varint(stream)
        else:
            yield key >> 3, _take(stream, _varint(stream) if key & 7 == 2 else 4)


def batch_norm(tensors: Tensors, number: int) -> tuple[Floats, Floats]:
    """Return the scale and the shift of a batch normalisation."""
    name = f"batch_normalization_{number}".removesuffix("_0")
    scale = tensors[f"{name}/gamma"] / np.sqrt(tensors[f"{name}/moving_variance"] + np.float32(0.001))
    return scale, tensors[f"{name}/beta"] - scale * tensors[f"{name}/moving_mean"]


class Layer(NamedTuple):
    """The live filters of a layer that ends in a ReLU and a batch normalisation.

    A filter whose normalisation has a negative scale is stored negated. `activate` then never falls as its input
    rises, so a maximum can be taken before it, and it runs on far fewer numbers.
    """

    kernel: Floats  # (..., live filters)
    bias: Floats
    low: Floats  # the ReLU's bounds: (0, inf), or (-inf, 0) for a negated filter
    high: Floats
    scale: Floats
    shift: Floats
    live: NDArray[np.bool_]  # (all filters,)
    resting: Floats  # (all filters,): the output of each dead filter, and 0 for the live ones

    @classmethod
    def read(cls, tensors: Tensors, name: str, norm: int, dead: float = DEAD) -> "Layer":
        """Read the layer `name` and the batch normalisation numbered `norm`, keeping the live filters."""
        kernel, bias = tensors[f"{name}/kernel"], tensors[f"{name}/bias"]
        scale, shift = batch_norm(tensors, norm)
        live = abs(kernel).reshape(-1, len(bias)).sum(axis=0) > dead
        resting = np.where(live, 0, np.maximum(bias, 0) * scale + shift)
        sign = np.copysign(np.float32(1), scale[live])
        low, high = np.minimum(sign * np.inf, 0), np.maximum(sign * np.inf, 0)
        kernel = np.ascontiguousarray(kernel[..., live] * sign)
        return cls(kernel, bias[live] * sign, low, high, abs(scale[live]), shift[live], live, resting)

    def activate(self, responses: Floats) -> Floats:
        """Return the outputs for (..., live filters) products with `kernel`."""
        return np.minimum(np.maximum(responses + self.bias, self.low), self.high) * self.scale + self.shift

    def widen(self, outputs: Floats) -> Floats:
        """Return (..., all filters), with the dead filters' constants in their places."""
        wide = np.tile(self.resting, (*outputs.shape[:-1], 1))
        wide[..., self.live] = outputs
        return wide
