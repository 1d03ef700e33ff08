"""The instrument classifiers on recordings that they have not heard. Accuracy is on single seconds; chance is 0.2."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import ROOT, SHARED, compare, cpu_seconds  # isort: skip

import librosa
import numpy as np
from drums import read_stems

from earmark.audio.decode import decode
from earmark.audio.excerpt import RATE, Excerpt
from earmark.features.audio import instruments
from earmark.features.audio.instruments.solo_descriptors import HOP, LENGTH, ORDER
from earmark.features.audio.instruments.solo_model import INSTRUMENTS
from earmark.features.audio.instruments.solo_training import train

SHIPPED = instruments.Options()


def show(title, summary):
    recall = ", ".join(f"{name} {value:.2f}" for name, value in summary["recall"].items())
    print(
        f"{title}, leaving one source out: balanced accuracy {summary['balanced_accuracy']:.3f} ({recall})", flush=True
    )


def leave_one_source_out(solos, share):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "instruments.npz")
        show("all rows", train(solos, out))
        if not (share / "hydrogen/data/drumkits").is_dir():
            print("the shipped model's rows: skipped; see scripts/build_instruments.py for the packages that they need")
            return
        command = [sys.executable, ROOT / "scripts/build_instruments.py", solos, "--share", share, "--out", out]
        show("the shipped model's rows", json.loads(subprocess.check_output(command)))


def shipped_on_other_sources(solos):
    credits = SHIPPED.parameters.with_name("instruments-credits.md").read_text(encoding="utf-8")
    with solos.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["origin"] not in credits]
    hits = dict.fromkeys(INSTRUMENTS, 0)
    for row in rows:
        guess = instruments.extract(decode(solos.parent / row["path"], (0, 30)), SHIPPED).argmax()
        hits[row["instrument"]] += INSTRUMENTS[guess] == row["instrument"]
    counts = (f"{name} {hits[name]}/{sum(row['instrument'] == name for row in rows)}" for name in INSTRUMENTS)
    print(f"shipped model, whole files that it was not trained on: {', '.join(counts)}")


def drums_in_mixtures(stems):
    songs = [(drums + rest, rest) for _, drums, rest in read_stems(stems)]
    found = np.array([[instruments.extract(Excerpt(signal, RATE), SHIPPED) for signal in song] for song in songs])
    mixed, without = found[:, :, INSTRUMENTS.index("drums")].T
    print(
        f"shipped model: drums are likelier in the mixture than without them in {np.sum(mixed > without)} of "
        f"{len(songs)} songs (mean {mixed.mean():.2f} against {without.mean():.2f})"
    )


def time_one_clip(stems):
    _, drums, rest = next(read_stems(stems))
    clip = Excerpt(np.resize(drums + rest, 30 * RATE), RATE)
    ours = cpu_seconds(lambda: instruments.extract(clip, SHIPPED), repeats=9)
    frames = librosa.util.frame(clip.mono(RATE), frame_length=LENGTH, hop_length=HOP, axis=0)
    theirs = cpu_seconds(lambda: librosa.lpc(frames, order=ORDER))
    compare("instruments of 30 s, given the spectrogram", ours, "librosa's linear prediction alone", theirs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solos", type=Path, default=SHARED / "data" / "solos" / "solos.csv")
    parser.add_argument("--stems", type=Path, default=SHARED / "data" / "stems")
    parser.add_argument("--share", type=Path, default=Path("/usr/share"), help="where Debian's recordings are")
    parser.add_argument("--no-training", action="store_true", help="measure only the shipped file")
    arguments = parser.parse_args()
    if not arguments.no_training:
        leave_one_source_out(arguments.solos, arguments.share)
    shipped_on_other_sources(arguments.solos)
    drums_in_mixtures(arguments.stems)
    time_one_clip(arguments.stems)
