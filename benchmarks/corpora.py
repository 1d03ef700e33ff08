"""Inputs for the benchmarks, made from real clips or generated."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from earmark._util.digests import digest
from earmark._util.workers import Workers, available_cores
from earmark.audio.decode import decode
from earmark.audio.encode import write_audio
from earmark.features.audio.recording import CONTOUR
from earmark.pipeline.stages.extract import extract
from earmark.pipeline.stages.read import read
from earmark.pipeline.systems import wanted_features
from earmark.settings import Settings
from earmark.work import Work


def full_length(clips: list[Path], folder: Path) -> list[Path]:
    """Join eight clips into one four-minute song at 44.1 kHz, as mp3, FLAC and m4a."""
    samples = np.hstack([decode(clip).channels(44100)[[0, -1]] for clip in clips[:8]])
    rates = {".mp3": {"b": "192000"}, ".flac": {}, ".m4a": {"b": "192000", "aac_coder": "fast"}}
    return [write_audio(folder / f"song{suffix}", samples, 44100, options=options) for suffix, options in rates.items()]


def transformed(corpus: Path, folder: Path) -> None:
    """Write ten versions of each clip, listed in `large.csv`, and list one version of each in `small.csv`.

    A version has its own start, speed and pitch, and spectral tilt. Labels, artist and social tags stay the clip's.
    """
    songs = pd.read_csv(corpus / "songs.csv", dtype=str)

    def write_versions(row: int) -> None:
        samples, random = decode(corpus / songs.path[row]).channels(32000), np.random.default_rng(row)
        for version in range(10):
            part = samples[:, random.integers(32000 * 3) :]
            part = 0.5 * (part[:, 1:] + random.uniform(-0.6, 0.6) * part[:, :-1])
            rate = 10 * round(3200 * 2 ** ((version - 6) / 24))
            write_audio(folder / f"{songs.id[row]}-{version}.flac", part, rate, options={"compression_level": "0"})

    with ThreadPoolExecutor(available_cores()) as threads:
        list(threads.map(write_versions, songs.index))
    versions = pd.DataFrame({"version": range(10)})
    large = songs.reset_index().merge(versions, how="cross")
    social = pd.read_csv(corpus / "social_tags.csv", dtype=str).merge(versions, how="cross")
    for table in (large, social):
        table["id"] += "-" + table.version.astype(str)
    large["path"] = large.id + ".flac"
    large.to_csv(folder / "large.csv", index=False)
    large[large["index"] % 10 == large.version].to_csv(folder / "small.csv", index=False)
    social[["id", "tag", "relevance"]].to_csv(folder / "social_tags.csv", index=False)


def generated(songs: int, tags: int, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Return features, and labels on 1% to 20% of songs that depend on them through noise."""
    random = np.random.default_rng(0)
    values = random.standard_normal((songs, dimensions), dtype=np.float32)
    latent = np.tanh(values) @ random.standard_normal((dimensions, tags), dtype=np.float32) / dimensions**0.5
    latent += 0.6 * random.standard_normal((songs, tags), dtype=np.float32)
    cuts = [
        np.quantile(column, 1 - share) for column, share in zip(latent.T, np.geomspace(0.01, 0.2, tags), strict=True)
    ]
    return values, latent > cuts


def generated_tables(folder: Path, songs: int, tags: int, dimensions: int) -> None:
    """Write `songs.csv`, with five songs to an artist, and the feature table `features.parquet`."""
    values, truth = generated(songs, tags, dimensions)
    ids, names = [f"song{song}" for song in range(songs)], np.array([f"tag{tag}" for tag in range(tags)])
    columns = {
        "artist": [f"artist{song // 5}" for song in range(songs)],
        "genre": [";".join(names[row]) for row in truth],
    }
    pd.DataFrame({"id": ids, **columns}).to_csv(folder / "songs.csv", index=False)
    pd.DataFrame(values).add_prefix("x").assign(id=ids).to_parquet(folder / "features.parquet")


class _Inventor(Workers):
    """Answers in place of the workers, so that the cache is filled by earmark's own code without any audio."""

    def __init__(self, outcome: Callable[[Any], Any]) -> None:
        super().__init__(1)
        self._outcome = outcome

    def map(self, work: Any, items: Sequence[Any], **_: int) -> Iterator[tuple[int, Any]]:
        return enumerate(map(self._outcome, items))


def generated_library(folder: Path, songs: int, *, like: Path, tags: int = 50) -> None:
    """Make `music/` of tiny tagged files, and a cache in which `earmark learn music` finds all of them heard.

    A song's features are a blend of two of the library that was learned in the working folder `like`. An artist has
    two albums of ten songs, and four fifths of the albums have a genre, which depends on the features.
    """
    given = {"excerpt": "spread", "systems": ["best"]}
    settings = Settings(songs=like / "music", cache=like / ".earmark-cache", **given)
    names = [name for name, source in wanted_features(settings).items() if source == "audio"] + ["musicnn_mtt"]
    with Work(settings) as work:
        data = extract(read(work), dict.fromkeys(names, "audio"), work)
    real = {name: data.block(name, data.everyone).matrix for name in names}
    random = np.random.default_rng(0)
    first, second = random.integers(len(data.everyone), size=(2, songs))
    first = first[np.arange(songs) // 10]
    blocks = {name: 0.6 * matrix[first] + 0.4 * matrix[second] for name, matrix in real.items()}
    # No two are the same recording.
    blocks["recording"][:, CONTOUR] = random.normal(0, 90, blocks["recording"][:, CONTOUR].shape)
    layer = blocks["musicnn"] - blocks["musicnn"].mean(axis=0)
    genres = (layer @ random.standard_normal((layer.shape[1], min(tags, songs // 25)))).argmax(axis=1)
    for song in range(songs):
        file = folder / "music" / f"Artist {song // 20}" / f"Album {song // 10}" / f"{song}.flac"
        fields = {"title": f"Song {song}", "artist": f"Artist {song // 20}", "album": f"Album {song // 10}"}
        fields |= {"genre": f"Genre {genres[song]}"} if song // 10 % 5 else {}
        write_audio(file, random.uniform(-0.3, 0.3, 4000), 8000, metadata=fields)

    def invent(item: Any) -> Any:
        if isinstance(item, list):  # a batch of songs to describe
            return [
                {each.step: blocks[each.name][int(Path(one.song.path).stem)] for each in wanted} for one, wanted in item
            ]
        return digest(item.path)

    settings = Settings(songs=folder.resolve() / "music", cache=folder / ".earmark-cache", **given)
    with Work(settings) as work:
        corpus = read(work)
    work.workers = _Inventor(invent)
    extract(corpus, dict.fromkeys(names, "audio"), work)
