"""No number of a feature, a learner or the decoder moves unless its `VERSION` rises.

The cache and saved models go by those versions. After raising one, run this file as a script to store its numbers.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from earmark.audio import decode
from earmark.audio.encode import write_audio
from earmark.audio.excerpt import Excerpt
from earmark.corpus.tags import Labels, Tag
from earmark.features import registry
from earmark.features.assets import attach_assets
from earmark.pipeline.learners import LEARNERS, learner_module
from earmark.pipeline.systems import System
from earmark.resources import EXAMPLE
from earmark.settings import Settings

STORED = Path(__file__).with_name("stored")
FILE = STORED / "outputs.json"
KEPT = 48  # numbers of each output
WORDS = ["sunshine", "sorrow", "loving", "rain", "fire", "dancing", "road", "night", "baby", "home", "river", "stone"]


def music(seed, rate=44100):
    """Two channels of decaying notes and drum-like bursts."""
    random, time = np.random.default_rng(seed), np.arange(rate // 4) / rate
    harmonics = np.arange(1, 9)[:, None]
    notes = [(np.sin(2 * np.pi * hz * harmonics * time) / harmonics).sum(axis=0) for hz in random.uniform(100, 700, 48)]
    tones = np.concatenate(notes * np.exp(-6 * time))
    drums = np.concatenate([random.normal(0, beat % 2 + 0.1, len(time)) * np.exp(-30 * time) for beat in range(48)])
    return 0.1 * np.stack([tones + drums, 0.5 * tones + drums])


def source(kind, seed):
    random = np.random.default_rng(seed)
    if kind == "audio":
        return Excerpt(music(seed), 44100)
    if kind == "cover":
        return (STORED / "model_v1/made-up.png").read_bytes()
    words = random.choice(WORDS, 30, p=random.dirichlet(np.ones(len(WORDS)))).tolist()
    return " ".join(words) if kind == "lyrics" else {word: words.count(word) / 30 for word in words}


def feature_output(step, folder):
    (folder / "norms.csv").write_text("word,valence,arousal,dominance\nsunshine,8,6,7\nlove,9,5,6\nrain,3,2,4\n")
    feature = registry.configure(registry.built_in()[step].names[0], Settings())
    feature = attach_assets(feature, Settings(lexicon=folder / "norms.csv"))
    songs = 1 if not feature.is_fitted else 3 if feature.source == "audio" else 40
    values = feature.extract([source(feature.source, seed) for seed in range(songs)])
    # Which state a frame falls in turns on rounding, so the HMM is held to what it is given.
    if not feature.is_fitted or step == "mfcc_hmm":
        return feature.module.VERSION, values[0]
    return feature.module.VERSION, feature.new_step(0).fit(values).transform(values[:2])


def learner_output(learner, folder):
    random = np.random.default_rng(0)
    values = random.standard_normal((130, 6), dtype=np.float32)
    truth = (values[:120, :3] + random.standard_normal((120, 3)) > 0.5).astype(np.int8)
    labels = Labels([Tag("genre", name) for name in "abc"], truth)
    fitted = System("", (), learner).new_learner({}, 0).fit({"x": values[:120]}, labels, np.arange(120) // 2)
    return learner_module(learner).VERSION, fitted.predict({"x": values[120:]}).scores


def decoder_output(kind, folder):
    lossless = write_audio(folder / "song.flac", music(0), 44100)
    excerpt = decode.decode(lossless if kind == "flac" else min(EXAMPLE.rglob("*.opus")), (3, 8))
    return decode.VERSION, excerpt.mono(22050)


OUTPUTS = {
    **{f"feature {step}": partial(feature_output, step) for step in registry.built_in()},
    **{f"learner {learner}": partial(learner_output, learner) for learner in (*LEARNERS, "sklearn.svm.LinearSVC")},
    **{f"decoder {kind}": partial(decoder_output, kind) for kind in ("flac", "opus")},
}
# The fixtures that skip a test while a download is out of reach. Anything else that is missing is a failure.
DOWNLOADS = {"feature musicnn": "weights", "feature musicnn_mtt": "weights", "feature lyrics_embedding": "encoder"}


def summary(output):
    """Means of runs of the numbers, each compressed so that large ones do not hide small ones."""
    numbers = np.arcsinh(10 * np.ravel(output).astype(np.float64))
    return [float(f"{part.mean():.5g}") for part in np.array_split(numbers, min(KEPT, len(numbers)))]


def agree(found, stored):
    return len(found) == len(stored) and np.allclose(found, stored, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("name", OUTPUTS)
def test_numbers_move_only_with_the_version(name, tmp_path, request):
    if name in DOWNLOADS:
        request.getfixturevalue(DOWNLOADS[name])
    version, output = OUTPUTS[name](tmp_path)
    stored_version, stored = json.loads(FILE.read_text()).get(name, (None, []))
    assert version == stored_version, f"store this version's numbers: python {__file__}"
    assert agree(summary(output), stored), "the numbers have moved: mend that, or raise VERSION"


if __name__ == "__main__":
    outputs = json.loads(FILE.read_text()) if FILE.exists() else {}
    for name, compute in OUTPUTS.items():
        with tempfile.TemporaryDirectory() as folder:
            version, output = compute(Path(folder))
        if name not in outputs or version > outputs[name][0]:
            outputs[name] = version, summary(output)
    FILE.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(outputs[name])}' for name in OUTPUTS) + "\n}\n")
