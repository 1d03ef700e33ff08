"""The musicnn network (Pons and Serra 2019) as matrix products, on its live filters alone."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark._util.types import Floats
from earmark.features.audio.musicnn.checkpoint import Layer, Tensors, batch_norm

BANDS = 96
TAPS = 7


class Outputs(NamedTuple):
    """Each has a row per patch."""

    penultimate: Floats  # (patches, 200)
    logits: Floats  # (patches, 50)


class Timbral:
    """Filters of 7 frames by many bands, with the maximum over their positions in frequency.

    Along frequency the convolution is a product of Fourier coefficients, which takes under half the arithmetic and
    spares copying the patch once for each weight.
    """

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        kernel = layer.kernel[:, :, 0]
        spectrum = np.fft.rfft(kernel, BANDS, axis=1).conj().transpose(1, 2, 0)  # (bins, filters, taps)
        self.mix = np.block([[spectrum.real, -spectrum.imag], [spectrum.imag, spectrum.real]]).astype(np.float32)
        basis = np.eye(len(spectrum))[:, None] * np.array([1, 1j])[:, None]
        inverse = np.fft.irfft(basis).reshape(-1, BANDS).T
        self.inverse = np.ascontiguousarray(inverse[: BANDS - kernel.shape[1] + 1], dtype=np.float32)

    def __call__(self, patches: Floats) -> Floats:
        frames = patches.shape[1]
        spectra = np.fft.rfft(_pad_time(patches, TAPS)).transpose(0, 2, 1)
        shifted = sliding_window_view(np.stack([spectra.real, spectra.imag], axis=2), frames, axis=3)
        peaks = []
        for patch in shifted:  # one at a time, which stays in the processor's cache
            products = self.mix @ patch.reshape(len(patch), 2 * TAPS, frames)
            responses = self.inverse @ products.reshape(2 * len(patch), -1)
            peaks.append(responses.max(axis=0).reshape(-1, frames).T)
        return self.layer.activate(np.stack(peaks))


class Temporal:
    """Filters of many frames by one band, with the maximum over bands."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        self.filters = np.ascontiguousarray(layer.kernel[:, 0, 0].T)

    def __call__(self, patches: Floats) -> Floats:
        taps = self.filters.shape[1]
        # Each window of frames is a contiguous (taps, bands) matrix, so nothing is copied.
        windows = sliding_window_view(_pad_time(patches, taps), taps, axis=1).swapaxes(2, 3)
        return self.layer.activate(np.stack([(self.filters @ patch).max(axis=2) for patch in windows]))


class Musicnn:
    def __init__(self, tensors: Tensors) -> None:
        layers = [Layer.read(tensors, f"conv2d_{number}".removesuffix("_0"), number + 1) for number in range(8)]
        self.input_norm, self.pooled_norm = batch_norm(tensors, 0), batch_norm(tensors, 9)
        self.front: list[Timbral | Temporal] = [*map(Timbral, layers[:2]), *map(Temporal, layers[2:5])]
        self.middle = layers[5:]
        self.dense = Layer.read(tensors, "dense", 10)
        self.output = tensors["dense_1/kernel"], tensors["dense_1/bias"]

    def __call__(self, patches: Floats) -> Outputs:
        """Run on (patches, frames, bands) of compressed mel power."""
        patches = patches * self.input_norm[0] + self.input_norm[1]
        maps = [np.concatenate([block.layer.widen(block(patches)) for block in self.front], axis=2)]
        maps.append(_convolve(self.middle[0], maps[0]))
        for layer in self.middle[1:]:
            maps.append(maps[-1] + _convolve(layer, maps[-1]))
        channels = np.concatenate(maps, axis=2)
        pooled = np.stack([channels.max(axis=1), channels.mean(axis=1)], axis=2).reshape(len(patches), -1)
        pooled = pooled * self.pooled_norm[0] + self.pooled_norm[1]
        penultimate = self.dense.widen(self.dense.activate(pooled @ self.dense.kernel))
        return Outputs(penultimate, penultimate @ self.output[0] + self.output[1])


def _pad_time(patches: Floats, taps: int) -> Floats:
    """Pad as TensorFlow does to keep the length: an odd frame goes at the end."""
    return np.pad(patches, ((0, 0), ((taps - 1) // 2, taps // 2), (0, 0)))


def _convolve(layer: Layer, maps: Floats) -> Floats:
    padded, frames = _pad_time(maps, TAPS), maps.shape[1]
    responses = np.sum([padded[:, tap : tap + frames] @ layer.kernel[tap, :, 0] for tap in range(TAPS)], axis=0)
    return layer.widen(layer.activate(responses))
