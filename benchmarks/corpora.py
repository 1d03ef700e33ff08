"""Inputs for the benchmarks, made from real clips or generated."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from earmark._util.workers import available_cores
from earmark.audio.decode import decode
from earmark.audio.encode import write_audio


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
