"""Decoding and each audio feature, on clips and on full-length songs, beside Essentia's MusicExtractor."""

from earmark.pipeline import systems

from timing import SHARED, compare  # isort: skip

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from corpora import full_length
from peers import essentia_seconds

from earmark.audio.decode import audio_key, decode
from earmark.features import registry
from earmark.features.audio.musicnn.assets import fetch
from earmark.pipeline.systems import PAPERS
from earmark.settings import Settings


def audio_features(names: list[str]) -> dict[str, registry.Feature]:
    settings = Settings(features={"musicnn": {"weights": fetch(None)}})
    features = (registry.configure(name, settings) for name in names)
    return {feature.step: feature for feature in features if feature.source == "audio"}


def seconds_per_song(songs: list[Path], features: dict[str, registry.Feature]) -> dict[str, float]:
    """A spectrum that features share is charged to the first that asks for it."""
    spent = Counter()
    for song in songs:
        start = time.process_time()
        audio_key(song)
        excerpt = decode(song)
        spent["hash and decode"] += time.process_time() - start
        for step, feature in features.items():
            start = time.process_time()
            assert not isinstance(feature.extract([excerpt])[0], Exception)
            spent[step] += time.process_time() - start
    return {step: seconds / len(songs) for step, seconds in spent.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, default=SHARED / "data/moods/audio", help="a folder of 30 s clips")
    clips = sorted(parser.parse_args().clips.iterdir())[-20:]
    papers = audio_features([name for system in PAPERS for name in system.features])
    everything = papers | audio_features([*systems.HANDCRAFTED, *systems.BEST, "recording"])
    seconds_per_song(clips[:1], everything)
    essentia_seconds(clips[:1])
    with tempfile.TemporaryDirectory() as folder:
        inputs = {f"four-minute {song.suffix[1:]}": [song] * 3 for song in full_length(clips, Path(folder))}
        for name, songs in {"30 s clip": clips, **inputs}.items():
            spent = seconds_per_song(songs, everything)
            print(f"{name}, ms: " + ", ".join(f"{step} {1000 * seconds:.0f}" for step, seconds in spent.items()))
            theirs = essentia_seconds(songs, span=None if songs is clips else (30, 60)) / len(songs)
            compare(
                "  the papers' features", sum(spent[step] for step in ("hash and decode", *papers)), "Essentia", theirs
            )
            compare("  every feature", sum(spent.values()), "Essentia", theirs)
