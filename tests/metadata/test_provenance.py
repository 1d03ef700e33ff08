"""A row is skipped if its file has changed since the prediction."""

import os
from pathlib import Path

import pytest
from earmark.library.provenance import FileState, record_predictions
from mediafile import MediaFile
from tagged_files import NOISE, SUFFIXES, bare, earmark, predict, tagged

from earmark._util.digests import file_stat
from earmark.audio.decode import audio_key
from earmark.audio.encode import write_audio
from earmark.library import provenance, writing
from earmark.library.predictions import Prediction
from earmark.metadata.embedded import read_embedded


def predicted(*rows, span=(30, 60)):
    """Do as `earmark tag` does, and return the rows."""
    rows = [(str(path), "genre", tag, probability) for path, tag, probability in rows]
    files = {path: FileState(file_stat(path), audio_key(path, span), read_embedded(path)) for path, *_ in rows}
    record_predictions(rows, files, span, ["genre"])
    return rows


def skipped(rows):
    plan = writing.plan_changes([Prediction(*row) for row in rows])
    assert not plan.faults and len(plan.changes) + len(plan.stale) == len({row[0] for row in rows})
    return [Path(fault.path).name for fault in plan.stale]


def retag(path, **fields):
    song = MediaFile(path)
    song.update(fields)
    song.save()


def other_audio(path):
    write_audio(path, NOISE[::-1].copy(), 48000)


@pytest.mark.parametrize("span", [(30, 60), "spread"])
def test_changed_files_are_skipped_and_named_and_the_others_written(span, capsys):
    paths = replaced, labelled, touched, retitled = [bare(suffix) for suffix in (".flac", ".mp3", ".opus", ".m4a")]
    table = predict(*predicted(*[(path, "Rock", 0.812345) for path in paths], span=span))
    other_audio(replaced)
    retag(labelled, genre="Soul")
    os.utime(touched, (0, 0))
    retag(retitled, title="New")
    assert earmark("write", table, "--apply") == 1
    output = capsys.readouterr()
    assert "song.flac: skipped, as its audio has changed" in output.err
    assert "song.mp3: skipped, as its genre has been edited" in output.err
    assert "Changed 2 files; 2 skipped." in output.out
    assert [bool(read_embedded(path).guesses) for path in paths] == [False, False, True, True]


@pytest.mark.parametrize("make", [tagged, lambda suffix: bare(suffix, genre="Folk", comment="mine")])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_earmarks_own_writes_are_no_change(suffix, make):
    table = predict(*predicted((make(suffix), "Jazz", 0.812345)))
    for field in ("genre", "comment", "grouping", "mood"):
        assert earmark("write", table, "--field", field, "--apply") == 0
    assert earmark("write", table, "--apply") == 0


def test_an_old_table_stays_old_after_a_new_prediction():
    old = predicted((path := bare(".flac"), "Rock", 0.812345))
    other_audio(path)
    new = predicted((path, "Rock", 0.654321))
    assert (skipped(old), skipped(new)) == (["song.flac"], [])


@pytest.mark.parametrize(
    ("tag", "probability", "is_traced"),
    [("Soul", 0.812345, True), ("Rock", 0.81, True), ("Rock", None, True), ("Rock", 0.9, False), ("Soul", None, False)],
)
def test_an_edited_row_is_traced_and_a_typed_one_is_not(tag, probability, is_traced):
    predicted((path := bare(".flac"), "Rock", 0.812345))
    other_audio(path)
    assert bool(skipped([(str(path.absolute()), "genre", tag, probability)])) == is_traced


def test_a_retyped_row_is_traced_by_the_rows_around_it():
    first, second = predicted((bare(".flac"), "Rock", 0.812345), (bare(".mp3"), "Pop", 0.712345))
    other_audio(Path(second[0]))
    assert skipped([first, (second[0], "genre", "Soul", None)]) == ["song.mp3"]


def test_a_confirmed_row_minds_only_the_audio():
    (row,) = predicted((path := bare(".flac"), "Rock", 0.812345))
    retag(path, genre="Soul")
    assert skipped([(*row, True)]) == []
    other_audio(path)
    assert skipped([(*row, True)]) == ["song.flac"]


def test_the_oldest_records_go(monkeypatch):
    monkeypatch.setattr(provenance, "MAX_BYTES", 2**17)
    path = bare(".flac")
    tables = [predicted((path, "Rock", number / 10 + 0.012345)) for number in range(5)]
    other_audio(path)
    assert [bool(skipped(rows)) for rows in tables] == [False, False, True, True, True]
