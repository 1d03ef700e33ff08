"""The musicnn network (Pons and Serra 2019) as matrix products, on its live filters alone."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark._util.types import Floats
from earmark.features.audio.musicnn.checkpoint import DEAD, Layer, Tensors, batch_norm

BANDS = 96
TAPS = 7
BLOCK_FRAMES = 16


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
        """Return (patches, frames, live filters)."""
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
    """Filters of many frames by one band, with the maximum over bands.

    Few filters are live, so a product gives the responses at `BLOCK_FRAMES` frames at once, by a Toeplitz matrix.
    """

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        filters = layer.kernel[:, 0, 0]  # (taps, filters)
        shifts = [np.pad(filters, ((shift, BLOCK_FRAMES - 1 - shift), (0, 0))) for shift in range(BLOCK_FRAMES)]
        self.toeplitz = np.hstack(shifts)

    def __call__(self, patches: Floats) -> Floats:
        """Return (patches, frames, live filters)."""
        frames, width = patches.shape[1], len(self.toeplitz)
        padded = _pad_time(patches, len(self.layer.kernel), extra=-frames % BLOCK_FRAMES)
        by_band = np.ascontiguousarray(padded.swapaxes(1, 2))
        peaks = []
        for blocks in sliding_window_view(by_band, width, axis=2)[:, :, ::BLOCK_FRAMES]:
            responses = np.ascontiguousarray(blocks).reshape(-1, width) @ self.toeplitz
            peaks.append(responses.reshape(BANDS, -1, self.layer.kernel.shape[-1]).max(axis=0)[:frames])
        return self.layer.activate(np.stack(peaks))


class Musicnn:
    """The network, from the tensors of a checkpoint. Filters whose weights sum to under `dead` count as constants."""

    def __init__(self, tensors: Tensors, dead: float = DEAD) -> None:
        layers = [Layer.read(tensors, f"conv2d_{number}".removesuffix("_0"), number + 1, dead) for number in range(8)]
        self.input_norm, self.pooled_norm = batch_norm(tensors, 0), batch_norm(tensors, 9)
        self.front: list[Timbral | Temporal] = [*map(Timbral, layers[:2]), *map(Temporal, layers[2:5])]
        self.live = np.concatenate([layer.live for layer in layers[:5]])
        self.resting = np.concatenate([layer.resting for layer in layers[:5]])
        # The front's dead filters are constant, so together they act as one more input that is always 1.
        kernel = layers[5].kernel
        constant = np.tensordot(self.resting, kernel, (0, 1))[:, None]
        self.middle = [layers[5]._replace(kernel=np.concatenate([kernel[:, self.live], constant], axis=1)), *layers[6:]]
        self.dense = Layer.read(tensors, "dense", 10, dead)
        self.output = tensors["dense_1/kernel"], tensors["dense_1/bias"]

    def __call__(self, patches: Floats) -> Outputs:
        """Run on (patches, frames, bands) of compressed mel power."""
        patches = patches * self.input_norm[0] + self.input_norm[1]
        front = np.concatenate([*(block(patches) for block in self.front), np.ones_like(patches[..., :1])], axis=2)
        maps = [_convolve(self.middle[0], front)]
        for layer in self.middle[1:]:
            maps.append(maps[-1] + _convolve(layer, maps[-1]))
        pooled_front = np.tile(self.resting[:, None], (len(patches), 1, 2))
        pooled_front[:, self.live] = _pool(front[..., :-1])
        pooled = np.concatenate([pooled_front, *map(_pool, maps)], axis=1).reshape(len(patches), -1)
        pooled = pooled * self.pooled_norm[0] + self.pooled_norm[1]
        penultimate = self.dense.widen(self.dense.activate(pooled @ self.dense.kernel))
        return Outputs(penultimate, penultimate @ self.output[0] + self.output[1])


def _pad_time(patches: Floats, taps: int, *, extra: int = 0) -> Floats:
    """Pad as TensorFlow does to keep the length: an odd frame goes at the end, and `extra` more after it."""
    return np.pad(patches, ((0, 0), ((taps - 1) // 2, taps // 2 + extra), (0, 0)))


def _pool(maps: Floats) -> Floats:
    """Return (patches, channels, 2): the maximum and the mean over time."""
    return np.stack([maps.max(axis=1), maps.mean(axis=1)], axis=2)


def _convolve(layer: Layer, maps: Floats) -> Floats:
    padded = _pad_time(maps, TAPS)
    # The frames under the taps lie in a row in memory, so each step of the convolution is one row of a product.
    channels = maps.shape[2]
    rows = sliding_window_view(padded.reshape(len(maps), -1), TAPS * channels, axis=1)[:, ::channels]
    kernel = layer.kernel.reshape(TAPS * channels, -1)
    responses = np.stack([np.ascontiguousarray(patch) @ kernel for patch in rows])
    return layer.widen(layer.activate(responses))
