import csv

import numpy as np
import pytest
from scipy.signal import correlate

from earmark.audio.decode import decode
from earmark.audio.excerpt import Excerpt
from earmark.errors import Failed, Missing
from earmark.features.audio import musicnn
from earmark.features.audio.musicnn.assets import fetch
from earmark.features.audio.musicnn.checkpoint import Layer
from earmark.features.audio.musicnn.network import Temporal, Timbral


@pytest.fixture(scope="module")
def options():
    try:
        return musicnn.Options(weights=fetch(None))
    except Failed as download:
        pytest.skip(str(download))


@pytest.mark.parametrize(("block", "shape"), [(Timbral, (7, 38)), (Timbral, (7, 67)), (Temporal, (32, 1))])
def test_a_front_end_block_equals_the_plain_convolution(block, shape):
    rng = np.random.default_rng(0)
    kernel = rng.normal(size=(*shape, 1, 4)) * [1, 1, 0, 1] / 10
    # The second filter's scale is negative, and the third is dead.
    bias, gamma, beta, mean, variance = np.array(
        [[-1, 5, 0.5, 0], [1, -2, 3, 1], [0, 1, 2, 3], [1, 0, 1, 0], [1, 2, 0, 4]]
    )
    norm = {"gamma": gamma, "beta": beta, "moving_mean": mean, "moving_variance": variance}
    tensors = {"c/kernel": kernel, "c/bias": bias} | {f"batch_normalization_1/{key}": norm[key] for key in norm}
    layer = Layer.read(tensors, "c", 1)
    patch = rng.normal(size=(50, 96)).astype(np.float32)
    padded = np.pad(patch, (((shape[0] - 1) // 2, shape[0] // 2), (0, 0)))
    plain = np.dstack([correlate(padded, kernel[..., 0, index], "valid") for index in range(4)])
    plain = ((np.maximum(plain + bias, 0) - mean) / np.sqrt(variance + 0.001) * gamma + beta).max(axis=1)
    np.testing.assert_allclose(layer.widen(block(layer)(patch[None]))[0], plain, atol=1e-4)


def test_without_weights_a_song_is_missing():
    with pytest.raises(Missing, match="weights"):
        musicnn.extract(Excerpt(np.zeros(16000), 16000), musicnn.Options())


def test_a_click_is_too_short(tmp_path):
    with pytest.raises(Missing, match="shorter than"):
        musicnn.extract(Excerpt(np.ones(10), 48000), musicnn.Options(weights=tmp_path))


@pytest.mark.slow
def test_outputs_match_the_makers_model(shared, options):
    with (shared / "reference" / "musicnn_msd_outputs.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    assert len(rows) == 12
    for song, *values in rows:
        ours = musicnn.extract(decode(shared / "data" / "tags" / "audio" / f"{song}.opus"), options)
        for layer in (slice(200), slice(200, None)):
            first, second = ours[layer], np.array(values[layer], float)
            assert first @ second / np.linalg.norm(first) / np.linalg.norm(second) > 0.999


@pytest.mark.slow
@pytest.mark.parametrize(("seconds", "rate"), [(0.1, 48000), (0.5, 8000), (2.9, 16000), (3.1, 96000)])
@pytest.mark.parametrize("level", [0, 0.3])
def test_short_and_silent_clips_have_an_embedding(options, seconds, rate, level):
    noise = level * np.random.default_rng(0).normal(size=(2, round(seconds * rate)))
    embedding = musicnn.extract(Excerpt(noise, rate), options)
    assert embedding.shape == (len(musicnn.COLUMNS),)
    assert np.isfinite(embedding).all()
