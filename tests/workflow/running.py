"""Running the workflow as a user does, on small libraries made for the purpose."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import requests
import yaml

from earmark.audio.encode import write_audio

EARMARK = [sys.executable, "-m", "earmark"]
RATE = 22050


def earmark(folder, *arguments, status=0, **options):
    """Run the command in a folder, and check its exit status unless that is None. It never shows a traceback."""
    done = subprocess.run(
        [*EARMARK, *map(str, arguments)], cwd=folder, capture_output=True, text=True, errors="replace", **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def run(folder, *arguments, **options):
    """Run the workflow. The result's `computed` counts what its jobs computed, and `jobs` counts the jobs by rule."""
    logs = Path(folder, "results", "logs")
    shutil.rmtree(logs, ignore_errors=True)
    done = earmark(folder, "run", *arguments, **options)
    records = {log: json.loads(log.read_text()) for log in logs.glob("*/*.log")}
    done.jobs = Counter(log.parent.name for log in records)
    done.computed = sum((Counter(record.get("computed", {})) for record in records.values()), Counter())
    return done


def configure(folder, **settings):
    Path(folder, "config.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(settings, default=str))))


def result(folder, name):
    file = Path(folder, "results", name)
    return pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file, keep_default_na=False)


def tune(seed, *, bright, seconds=4.0):
    """Random notes with few or many harmonics, over a little noise."""
    random = np.random.default_rng(seed)
    time = np.arange(RATE // 4) / RATE
    harmonics = np.arange(1, 20 if bright else 3)[:, None]
    notes = [
        random.uniform(0.02, 0.3) * (np.sin(2 * np.pi * pitch * harmonics * time) / harmonics).sum(axis=0)
        for pitch in random.uniform(150, 500, int(np.ceil(seconds * 4)))
    ]
    signal = np.concatenate([note * np.exp(-6 * time) for note in notes])[: int(seconds * RATE)]
    return signal + random.normal(0, 0.003, len(signal))


def make_library(folder, songs=24):
    """Write audio and `songs.csv`, and return the table. Odd songs are bright, and an artist has two songs."""
    rows = []
    for song in range(songs):
        write_audio(Path(folder, "music", f"{song:02}.flac"), tune(song, bright=song % 2), RATE)
        genre = "bright" if song % 2 else "dark"
        rows.append({"id": f"{song:03}", "path": f"music/{song:02}.flac", "artist": f"a{song // 2}", "genre": genre})
    table = pd.DataFrame(rows)
    table.to_csv(Path(folder, "songs.csv"), index=False)
    return table


def first_screen(folder, program=EARMARK):
    """Start the review app, and return its page."""
    command = [*program, "review", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://127\.0\.0\.1:\S+", line)))
            with requests.Session() as session:
                session.trust_env = False
                (page := session.get(address, timeout=30)).raise_for_status()
            return page.text
        finally:
            server.terminate()
