"""Drum separation against true stems, beside librosa's harmonic-percussive separation (HPSS).

The stems folder has a `stems.csv` with `name`, `drums` and `rest`. In alphabetical order, the first, third, ... songs
are the tuning half. `--fit` prints the weights that this half gives, and does not read the other.
"""

import argparse
import csv
from pathlib import Path

from timing import SHARED, compare, cpu_seconds  # isort: skip

import librosa
import numpy as np
from scipy import optimize, special

from earmark.audio import separation, spectra
from earmark.audio.decode import decode
from earmark.audio.excerpt import RATE, Excerpt
from earmark.audio.separation import HOP, LENGTH, Weights
from earmark.features.audio import drums as feature
from earmark.options import BaseOptions

SHARE_WEIGHT = 30  # a miss of 0.1 in a song's share costs as much as 1.3 dB of SDR


def read_stems(folder, songs=slice(None)):
    """Yield each song's name, drums and rest, in alphabetical order."""
    with (folder / "stems.csv").open(encoding="utf-8") as table:
        rows = sorted(csv.DictReader(table), key=lambda row: row["name"])
    for row in rows[songs]:
        yield row["name"], *(decode(folder / row[stem], (0, 60)).mono(RATE) for stem in ("drums", "rest"))


def sdr(truth, estimate):
    return 10 * np.log10(np.sum(truth**2) / np.sum((truth - estimate) ** 2))


def mean_share(drums, rest):
    size = round(feature.FRAME_SECONDS * RATE)
    drums, rest = (np.square(x[: len(x) // size * size]).reshape(-1, size).sum(axis=1) for x in (drums, rest))
    total = drums + rest
    sounding = total > total.max() * 10 ** (-separation.SILENCE_DB / 10)
    return np.mean(drums[sounding] / total[sounding])


def share(signal):
    return feature.extract(Excerpt(signal, RATE), BaseOptions())[0]


def fit(folder):
    """Return the weights that give the tuning songs, as mixed and with the drums 8 dB down, the best SDR and share."""
    generator, songs = np.random.default_rng(0), []
    units = [Weights(*unit) for unit in np.eye(len(Weights._fields)).tolist()]
    for _, drums, rest in read_stems(folder, slice(0, None, 2)):
        for gain in (1, 0.4):
            truth, mixture = spectra.stft(gain * drums, LENGTH, HOP), spectra.stft(gain * drums + rest, LENGTH, HOP)
            power = spectra.power(mixture)
            frame = (np.arange(len(power)) * HOP / (RATE * feature.FRAME_SECONDS)).astype(int)
            relative = power / (np.bincount(frame, power.sum(axis=1))[frame, None] + 1e-6 * power.mean())
            # Nearly all the error lies in the strong cells, so a weighted sample of them stands for the song.
            strength = (power / power.sum() + relative / relative.sum()) ** 0.8
            chance = np.minimum(1, 30_000 * strength / strength.sum())
            cells = generator.random(power.shape) < chance
            ratios = (separation.log_variance_ratio(power, unit) for unit in units)
            cues = np.stack([ratio.repeat(separation.COLUMN_WIDTHS, axis=1)[cells] for ratio in ratios], axis=1)
            scale = chance[cells] * spectra.power(truth).sum(dtype=float)
            cross, parts = (truth * mixture.conj()).real[cells] / scale, relative[cells] / chance[cells]
            true_share = mean_share(gain * drums, rest)
            songs.append((cues.astype(float), power[cells] / scale, cross, parts / parts.sum(), true_share))

    def loss(weights):
        total, gradient = 0, 0
        for cues, power, cross, parts, true_share in songs:
            mask = special.expit(cues @ weights)
            error, miss = 1 + mask**2 @ power - 2 * mask @ cross, mask @ parts - true_share
            total += np.log(error) + SHARE_WEIGHT * miss**2
            slope = (mask * power - cross) / error + SHARE_WEIGHT * miss * parts
            gradient += 2 * (slope * mask * (1 - mask)) @ cues
        return total, gradient

    return Weights(*optimize.minimize(loss, np.zeros(len(units)), jac=True).x.round(2).tolist())


def report(folder):
    rows = []
    print(f"{'song':12} {'half':8}    SDR   HPSS   true share  earmark   HPSS  without drums")
    for index, (name, drums, rest) in enumerate(read_stems(folder)):
        mixture = drums + rest
        harmonic, percussive = librosa.effects.hpss(mixture)
        ours = sdr(drums, separation.separate(Excerpt(mixture, RATE))[0])
        shares = mean_share(drums, rest), share(mixture), mean_share(percussive, harmonic), share(rest)
        rows.append([ours, sdr(drums, percussive), *shares])
        line = "{:12} {:8} {:6.1f} {:6.1f} {:12.3f} {:8.3f} {:6.3f} {:14.3f}"
        print(line.format(name, "held out" if index % 2 else "tuning", *rows[-1]), flush=True)
    table = np.array(rows)
    for half, part in {"tuning": table[::2], "held out": table[1::2], "all": table}.items():
        ours, theirs = np.median(part[:, :2], axis=0)
        correlations = np.corrcoef(part[:, 2:5].T)[0]
        print(
            f"{half}: median SDR {ours:.2f} dB (HPSS {theirs:.2f}), "
            f"share correlation {correlations[1]:.3f} (HPSS {correlations[2]:.3f})"
        )


def time_one_clip(folder):
    _, drums, rest = next(read_stems(folder))
    clip = Excerpt(np.resize(drums + rest, 30 * RATE), RATE)
    clip.power(LENGTH, HOP)
    spectra_only = dict(clip.computed)

    def extract():
        clip.computed = dict(spectra_only)
        feature.extract(clip, BaseOptions())

    theirs = cpu_seconds(lambda: librosa.decompose.hpss(clip.power(LENGTH, HOP).T, mask=True), repeats=1)
    compare("drums of 30 s, given the spectrogram", cpu_seconds(extract, repeats=9), "librosa HPSS", theirs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stems", nargs="?", type=Path, default=SHARED / "data" / "stems")
    parser.add_argument("--fit", action="store_true", help="print the weights that the tuning half gives")
    arguments = parser.parse_args()
    if arguments.fit:
        print(fit(arguments.stems))
    else:
        report(arguments.stems)
        time_one_clip(arguments.stems)
