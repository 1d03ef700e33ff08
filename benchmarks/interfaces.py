"""Whole commands, as users call them. Each part works in its own folder under --folder, and starts cold."""

from timing import ROOT, SHARED, compare  # isort: skip

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import corpora
import pandas as pd
import yaml
from peers import essentia_seconds

import earmark
from earmark.pipeline.systems import PAPERS

BIN = Path(sys.executable).parent


class Cost(NamedTuple):
    cpu: float
    wall: float

    def __str__(self) -> str:
        return f"{self.cpu:.2f} s CPU, {self.wall:.2f} s wall"


def cost(folder: Path, program: str, *arguments: object, repeats: int = 1, cores: int | None = None) -> Cost:
    """Return the median cost of a command, with all its child processes, held to some of the cores if asked."""
    costs = []
    pin = (lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])) if cores else None
    environment = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    for _ in range(repeats):
        before, start = sum(os.times()[2:4]), time.perf_counter()
        command = [BIN / program, *map(str, arguments)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=pin, env=environment)
        assert done.returncode == 0, done.stderr
        costs.append(Cost(sum(os.times()[2:4]) - before, time.perf_counter() - start))
    return sorted(costs)[repeats // 2]


def run(name: str, folder: Path, settings: dict | None = None, *, cores: int = 2) -> Cost:
    """Run the workflow, cold if settings are given, and print its cost by stage."""
    if settings:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "config.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(settings, default=str))))
    shutil.rmtree(folder / "results/logs", ignore_errors=True)
    spent = cost(folder, "earmark", "run", "--cores", cores, cores=cores)
    stages, peak, decoded = Counter(), 0, 0
    for log in folder.glob("results/logs/*/*.log"):
        record = json.loads(log.read_text())
        stages[log.parent.name] += record["cpu_seconds"]
        peak, decoded = max(peak, record["peak_mb"]), decoded + record["computed"].get("read audio", 0)
    by_stage = ", ".join(f"{stage} {seconds:.0f}" for stage, seconds in stages.most_common())
    print(f"{name}: {spent}; {decoded} decoded; largest job {peak} MB; CPU s by stage: {by_stage}", flush=True)
    return spent


def tags_settings(corpus: Path, songs: str = "songs.csv") -> dict:
    labels = {"tags": ["genre", "mood"], "empty_means": "negative"}
    return {"songs": corpus / songs, "social_tags": corpus / "social_tags.csv", **labels}


def idle(name: str, folder: Path, *arguments: str) -> None:
    """Compare a run with nothing to do with Snakemake on an empty workflow."""
    (folder / "empty.smk").write_text("rule all:\n    input: []\n")
    commands = {
        "snakemake": ("snakemake", "--snakefile", ROOT / "Snakefile", "--cores", 2, *arguments),
        "earmark run": ("earmark", "run", *arguments),
    }
    empty = cost(folder, "snakemake", "--snakefile", "empty.smk", "--cores", 2, repeats=5)
    for interface, command in commands.items():
        spent = cost(folder, *command, repeats=5)
        print(
            f"nothing to do, {name}, {interface}: {spent}; {spent.cpu / empty.cpu:.2f} times an empty start ({empty})"
        )


def cold(folder: Path, corpus: Path) -> None:
    """Every system and the papers' alone, beside Essentia's extraction."""
    everything = run("every system, 2 cores", folder / "all", tags_settings(corpus))
    papers = run(
        "the papers' systems", folder / "papers", {**tags_settings(corpus), "systems": [s.name for s in PAPERS]}
    )
    # Its time hardly varies between clips of one length, so every fifth stands for all.
    theirs = 5 * essentia_seconds(corpus / path for path in pd.read_csv(corpus / "songs.csv").path[::5])
    compare("every system", everything.cpu, "Essentia's extraction alone", theirs)
    compare("the papers' systems", papers.cpu, "Essentia's extraction alone", theirs)


def warm(folder: Path, corpus: Path) -> None:
    """Nothing to do, one song added, and tagging. Goes on from the folder that `cold` left."""
    folder = folder / "all"
    idle("500 songs", folder)
    clips = sorted((corpus.parent / "moods/audio").iterdir())
    songs = pd.read_csv(corpus / "songs.csv", dtype=str)
    songs["path"] = [corpus / path for path in songs.path]
    songs.loc[len(songs)] = {**songs.loc[0], "id": "added", "path": clips[0], "artist": "added"}
    songs.to_csv(folder / "more.csv", index=False)
    (folder / "config.yaml").write_text(
        (folder / "config.yaml").read_text().replace(str(corpus / "songs.csv"), "more.csv")
    )
    run("one song added", folder)
    with (folder / "config.yaml").open("a") as settings:
        settings.write("learners: {svm: {C: 5}}\n")
    run("the SVMs' option changed", folder)
    print(
        "fitted:",
        sorted(
            {what for log in folder.glob("results/logs/*/*.log") for what in json.loads(log.read_text())["computed"]}
        ),
    )

    model = folder / "results/model.earmark"
    for song in (clips[0], *corpora.full_length(clips, folder)):
        print(f"earmark tag, one {song.suffix[1:]}: {cost(folder, 'earmark', 'tag', model, song, repeats=3)}")
    print(f"earmark tag, 100 clips: {cost(folder, 'earmark', 'tag', model, *clips[:100])}")
    tagger = earmark.load(model)
    for count in (1, 100):
        start = time.perf_counter()
        tagger.tag(clips[:count])
        print(f"earmark.load(model).tag, {count} clips: {time.perf_counter() - start:.2f} s wall")


def tenfold(folder: Path, corpus: Path) -> None:
    """5,000 songs against 500. Writes about 10 GB of audio."""
    if not (folder / "versions/social_tags.csv").exists():
        corpora.transformed(corpus, folder / "versions")
    small = run("500 songs", folder / "small", tags_settings(folder / "versions", "small.csv"))
    large = run("5,000 songs", folder / "large", tags_settings(folder / "versions", "large.csv"))
    print(f"5,000 against 500: {large.cpu / small.cpu:.2f} times the CPU time")


def huge(folder: Path, corpus: Path) -> None:
    """Training and report at 100,000 songs x 200 tags, from a generated table of 26 columns."""
    tables = folder / "tables"
    tables.mkdir(exist_ok=True)
    corpora.generated_tables(tables, 100_000, 200, 26)
    settings = {"songs": tables / "songs.csv", "tables": {"generated": tables / "features.parquet"}}
    run("100,000 songs x 200 tags", folder / "huge", {**settings, "empty_means": "negative"})
    idle("100,000 rows", folder / "huge")


def many_files(folder: Path, corpus: Path) -> None:
    """Nothing to do at 100,000 audio files. They are empty, and learning is from a table, to get there quickly."""
    library = folder / "files"
    library.mkdir(exist_ok=True)
    corpora.generated_tables(library, 100_000, 2, 2)
    songs = pd.read_csv(library / "songs.csv", dtype=str)
    songs["path"] = songs.artist.str[:-1] + "/" + songs.id + ".mp3"
    for path in songs.path:
        (library / path).parent.mkdir(exist_ok=True)
        (library / path).touch()
    songs.to_csv(library / "songs.csv", index=False)
    settings = {"songs": library / "songs.csv", "tables": {"generated": library / "features.parquet"}}
    run(
        "100,000 empty files",
        folder / "many",
        {**settings, "empty_means": "negative", "systems": ["mfcc", "generated"]},
    )
    idle("100,000 files", folder / "many")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cold, warm, tenfold, huge, many_files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--corpus", type=Path, default=SHARED / "data/tags")
    parser.add_argument("--folder", type=Path, help="where to keep the runs; a temporary folder by default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.folder or Path(temporary)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for part in options.parts:
            parts[part](folder, options.corpus.absolute())
