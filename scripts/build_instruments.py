"""Rebuild the shipped parameters of the `instruments` feature, and their credits.

They are trained on the freely licensed rows of a solos table (`path`, `instrument`, `source`, `licence`, `credit`,
`origin`) and on recordings in Debian's `hydrogen-drumkits` and `musescore-general-soundfont`.
"""

import argparse
import csv
import json
import struct
import tempfile
import wave
from pathlib import Path

import numpy as np

from earmark.audio.decode import decode
from earmark.audio.excerpt import RATE
from earmark.features.audio.instruments import Options
from earmark.features.audio.instruments.solo_training import train

# Anything else is non-commercial or, like the Philharmonia's samples, carries terms of its own.
FREE_LICENCES = {"CC0-1.0", "MIT", "CC-BY-3.0", "CC-BY-4.0", "CC-BY-SA-3.0"}
# The package's other kits are under the GPL, or not clearly acoustic.
KITS = {
    "BJA_Pacific": ("CC-BY-SA-3.0-US", "Luc Tanguay and Bransin James Anderson"),
    "circAfrique v4": ("CC-BY-SA-3.0", "Jim Harney"),
}
PIANO = ("public domain", "AKAI, edited by S. Christian Collins", "debian:musescore-general-soundfont Splendid Grand")
SECONDS, NOTES_PER_SECOND = 24, 4
CREDITS = """\
# Licence and credits of `parameters.npz`

The file holds the parameters of five SVMs. It is offered under the Creative Commons Attribution-ShareAlike 4.0
licence (CC-BY-SA-4.0, <https://creativecommons.org/licenses/by-sa/4.0/>), because some of the recordings below are
ShareAlike. earmark's code is not affected.

The file holds no audio: the recordings were cut, transposed, equalised and mixed, and each support vector is a set of
statistics of one second of the result. `scripts/build_instruments.py` rebuilds it and this page.

The recordings under the MIT licence are Copyright (c) 2006/2007 Carlos Viola Iborra; its terms are in earmark's
`LICENSE`.

| instrument | recorded by | licence | origin |
|---|---|---|---|
"""


def piano_notes(soundfont, folder):
    """Write the left channel of each recorded note of the Steinway. An SF3 file holds its samples as Ogg files."""
    content = soundfont.read_bytes()
    samples, headers = content.index(b"smpl") + 8, content.rindex(b"shdr") + 8
    (size,) = struct.unpack_from("<I", content, headers - 4)
    for name, start, end in struct.iter_unpack("<20sII18x", content[headers : headers + size]):
        if name.startswith(b"Piano ") and b"(L)" in name:
            (folder / f"{start}.ogg").write_bytes(content[samples + start : samples + end])
            yield folder / f"{start}.ogg"


def play(files, out):
    """Write single notes or hits in a random order on a steady beat, so that they ring into each other."""
    notes = [decode(file, (0, 2)).mono(RATE) for file in files]
    signal = np.zeros((SECONDS + 3) * RATE)
    for beat, index in enumerate(np.random.default_rng(0).integers(len(notes), size=SECONDS * NOTES_PER_SECOND)):
        start, length = beat * RATE // NOTES_PER_SECOND, len(notes[index])
        signal[start : start + length] += notes[index] * np.minimum(1, np.arange(length)[::-1] / (0.1 * RATE))
    with wave.open(str(out), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((signal[: SECONDS * RATE] / np.abs(signal).max() * 32767).astype(np.int16).tobytes())


def debian_rows(share, folder):
    sources = [("piano", piano_notes(share / "sounds/sf3/MuseScore_General_Full.sf3", folder), *PIANO)]
    for kit, (licence, credit) in KITS.items():
        files = sorted((share / "hydrogen/data/drumkits" / kit).iterdir())
        hits = [file for file in files if file.suffix in (".wav", ".aiff") and "Bell" not in file.name]
        sources.append(("drums", hits, licence, credit, f"debian:hydrogen-drumkits {kit}"))
    for number, (instrument, files, licence, credit, origin) in enumerate(sources):
        play(files, path := folder / f"{number}.wav")
        credits = {"licence": licence, "credit": credit, "origin": origin}
        yield {"path": path, "instrument": instrument, "source": origin, **credits}


def build(solos, share, out):
    with solos.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["licence"] in FREE_LICENCES]
    rows = [row | {"path": solos.resolve().parent / row["path"]} for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        rows += debian_rows(share, Path(folder))
        table = Path(folder, "solos.csv")
        with table.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ["path", "instrument", "source"], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
        summary = train(table, out)
    lines = {"| {instrument} | {credit} | {licence} | `{origin}` |\n".format(**row) for row in rows}
    out.with_name("credits.md").write_text(CREDITS + "".join(sorted(lines)), encoding="utf-8")
    return summary


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solos", type=Path)
    parser.add_argument("--share", type=Path, default=Path("/usr/share"), help="where the packages' files are")
    parser.add_argument("--out", type=Path, default=Options().parameters)
    arguments = parser.parse_args()
    print(json.dumps(build(arguments.solos, arguments.share, arguments.out)))
