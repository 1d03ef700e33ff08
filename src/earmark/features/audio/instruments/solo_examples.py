"""From a table of solo recordings to examples for the instrument classifiers."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy
import soxr

from earmark._util.text import folded, name_key
from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.decode import decode
from earmark.audio.excerpt import RATE
from earmark.corpus.cells import path_text
from earmark.corpus.listing import Listings
from earmark.corpus.table import PATH_COLUMNS, read_table, table_error
from earmark.errors import Missing, nearest
from earmark.features.audio.instruments.solo_descriptors import (
    HOP,
    LENGTH,
    OCTAVE_HZ,
    SEGMENT_FRAMES,
    audible,
    describe,
)
from earmark.features.audio.instruments.solo_model import INSTRUMENTS

OTHER = "other"  # none of the five: a negative example for all
LABELS = (*INSTRUMENTS, OTHER)
MAX_ROWS = 100_000
# Time and memory stop growing at these limits; beyond them, a seeded sample stands for the table.
SECONDS_PER_FILE = 120
FILES_PER_INSTRUMENT = 200
PIECES_PER_INSTRUMENT = 400

SEGMENT_SAMPLES = (SEGMENT_FRAMES - 1) * HOP + LENGTH
PIECE_SAMPLES = RATE * 4 // 3  # a segment, with room to be sped up
TRANSPOSE_SEMITONES, EQUALISE_DB, BALANCE_DB = 3, 4, 3
MOST_PLAYERS = 4


class Solo(NamedTuple):
    """A row of the table. Recordings that share a player, an instrument or a studio share a `source`."""

    row: int
    path: str
    instrument: str
    source: str  # empty if the table gives none


class Piece(NamedTuple):
    samples: Floats  # PIECE_SAMPLES at RATE, of which the first second is audible
    instrument: str
    source: str  # the file, if the table gives none


class Example(NamedTuple):
    descriptors: Floats
    instruments: list[str]
    sources: list[str]


def read_solos(path: Path) -> list[Solo]:
    """Read a table of `path`, `instrument` and optionally `source`, and check that its files exist."""
    table = read_table(path, key_columns=(*PATH_COLUMNS, "instrument"))
    file, instrument, source = table.column(*PATH_COLUMNS), table.column("instrument"), table.find("source")
    labels, listings = {name_key(label): label for label in LABELS}, Listings()
    solos: list[Solo] = []
    for row, cells in table.rows:
        if len(solos) == MAX_ROWS:
            raise table.error(f"more than the limit of {MAX_ROWS:,} solo recordings")
        name = cells[instrument]
        if name_key(name) not in labels:
            hint = nearest(name.lower(), LABELS) if name else ""
            raise table.error(f"the instrument {name!r} is not one of {', '.join(LABELS)}.{hint}", row)
        if not cells[file]:
            raise table.error("the path is empty", row)
        located, exists = listings.locate(cells[file], str(path.absolute().parent))
        if not exists:
            raise table.error(f"no such file: {path_text(located)}. Paths start at the table's folder", row)
        solos.append(Solo(row, located, labels[name_key(name)], "" if source is None else folded(cells[source])))
    if absent := sorted(set(INSTRUMENTS) - {solo.instrument for solo in solos}):
        raise table.error(f"no recording of {', '.join(absent)}; each of {', '.join(INSTRUMENTS)} needs at least one")
    return solos


def read_pieces(table: Path, solos: Sequence[Solo], generator: np.random.Generator) -> list[Piece]:
    """Return a piece for each audible second of the recordings, or for a sample of those seconds."""
    pieces = []
    for label in LABELS:
        files = [solo for solo in solos if solo.instrument == label]
        chosen = sorted(generator.permutation(len(files))[:FILES_PER_INSTRUMENT])
        stream = (piece for index in chosen for piece in _cut(table, files[index]))
        pieces += heapq.nsmallest(PIECES_PER_INSTRUMENT, stream, key=lambda _: generator.random())
    return pieces


def _cut(table: Path, solo: Solo) -> Iterator[Piece]:
    try:
        signal = decode(solo.path, (0, SECONDS_PER_FILE)).mono(RATE)
    except Missing as reason:
        raise table_error(table, f"cannot use {path_text(solo.path)}: {reason}", solo.row) from None
    starts = np.arange(max(1, len(signal) // RATE)) * RATE  # a note shorter than a second is followed by silence
    powers = np.array([np.square(signal[start : start + RATE]).sum() for start in starts])
    if not powers.any():
        raise table_error(table, f"cannot use {path_text(solo.path)}: silent", solo.row)
    for start in starts[audible(powers)]:
        yield Piece(_to_length(signal[start:], PIECE_SAMPLES), solo.instrument, solo.source or solo.path)


def describe_signal(signal: Floats) -> Floats:
    """Return the descriptors of the segment at the start of a signal."""
    first = LENGTH // 2 // HOP  # earlier frames overhang the start
    power = spectra.power(spectra.stft(signal[:SEGMENT_SAMPLES], LENGTH, HOP))
    return describe(power[None, first : first + SEGMENT_FRAMES])[0]


def make_examples(pieces: Sequence[Piece], count: int, generator: np.random.Generator) -> list[Example]:
    """Return varied solos and, for every other example, a mixture of them.

    Songs are mixtures, and an SVM that has heard only solos finds no instrument in one.
    """
    grouped: dict[str, dict[str, list[Piece]]] = defaultdict(lambda: defaultdict(list))
    for piece in pieces:
        grouped[piece.instrument][piece.source].append(piece)
    pools = [list(sources.values()) for sources in grouped.values()]
    # Another source teaches more than another minute of the same one, so long sources count for less than their length.
    sizes = [np.sqrt([len(source) for source in pool]) for pool in pools]
    examples = []
    for number in range(count):
        players = generator.integers(2, MOST_PLAYERS + 1) if number % 2 else 1
        parts = []
        for index in generator.permutation(len(pools))[:players]:
            source = pools[index][generator.choice(len(sizes[index]), p=sizes[index] / sizes[index].sum())]
            parts.append(source[generator.integers(len(source))])
        signal = np.stack([_vary(part.samples, generator) for part in parts]).sum(axis=0)
        instruments, sources = [part.instrument for part in parts], [part.source for part in parts]
        examples.append(Example(describe_signal(signal), instruments, sources))
    return examples


def _vary(samples: Floats, generator: np.random.Generator) -> Floats:
    """Return a segment as if from another recording: transposed, equalised, and at a random level around 1."""
    speed = 2 ** (generator.uniform(-TRANSPOSE_SEMITONES, TRANSPOSE_SEMITONES) / 12)
    size = scipy.fft.next_fast_len(SEGMENT_SAMPLES, real=True)
    spectrum = scipy.fft.rfft(soxr.resample(samples, RATE * speed, RATE), size)
    gains_db = np.interp(np.fft.rfftfreq(size, 1 / RATE), OCTAVE_HZ, generator.normal(0, EQUALISE_DB, len(OCTAVE_HZ)))
    varied = scipy.fft.irfft(spectrum * 10 ** (gains_db / 20), size)[:SEGMENT_SAMPLES]
    return (varied / (varied.std() + 1e-20) * 10 ** (generator.normal(0, BALANCE_DB) / 20)).astype(np.float32)


def _to_length(signal: Floats, length: int) -> Floats:
    return np.pad(signal[:length], (0, max(0, length - len(signal))))
