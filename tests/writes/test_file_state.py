"""A row is skipped if its file has changed since the prediction."""

import os
from pathlib import Path

import pytest
from mediafile import MediaFile
from tagfiles.tagged_files import NOISE, SUFFIXES, bare, earmark, plan_table, tagged

from earmark.audio.encode import write_audio
from earmark.audio.fingerprint import fingerprint
from earmark.corpus.cells import save_csv
from earmark.corpus.songs import Song
from earmark.tagfiles.embedded import read_embedded
from earmark.workspace.prediction_table import FileState, PredictionRow


def predicted(*paths, tag="Rock", name="p.csv"):
    """Do as `earmark tag` does, and return the table."""
    songs = [Song("", fingerprint=fingerprint(path), embedded=read_embedded(path)) for path in paths]
    rows = [(str(path), "genre", tag, 0.812345, FileState.of(songs[row], "genre")) for row, path in enumerate(paths)]
    save_csv(Path(name), PredictionRow._fields, rows)
    return name


def skipped(table):
    plan = plan_table(table)
    assert not plan.faults
    return [Path(fault.path).name for fault in plan.stale]


def retag(path, **fields):
    song = MediaFile(path)
    song.update(fields)
    song.save()


def other_audio(path):
    write_audio(path, NOISE[::-1].copy(), 48000)


def test_changed_files_are_skipped_and_named_and_the_others_written(capsys):
    paths = replaced, labelled, touched, retitled = [bare(suffix) for suffix in (".flac", ".mp3", ".opus", ".m4a")]
    table = predicted(*paths)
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
def test_earmarks_own_writes_are_no_change(suffix, make, capsys):
    table = predicted(path := make(suffix), tag="Jazz")
    for field in ("genre", "comment=genre", "grouping=genre", "mood=genre"):
        for confirmed in ([], ["--confirmed"]):
            assert earmark("write", table, "--field", field, "--apply", *confirmed) == 0
    assert earmark("write", table, "--apply") == 0
    assert read_embedded(path).fields["earmark_genre"] == ["Jazz"] and not capsys.readouterr().err


def test_an_old_table_stays_old_after_a_new_prediction():
    old = predicted(path := bare(".flac"), name="old.csv")
    retag(path, genre="Soul")
    assert (skipped(old), skipped(predicted(path))) == (["song.flac"], [])


def test_a_corrected_row_and_one_added_beside_it_are_checked():
    table = Path(predicted(path := bare(".flac")))
    table.write_text(table.read_text().replace("Rock,0.812345", "Soul,") + f"{path},mood,Sad,,\n")
    other_audio(path)
    assert skipped(table) == ["song.flac"] and not plan_table(table).changes


def test_a_table_that_cannot_be_checked_says_so(capsys):
    Path("p.csv").write_text(f"path,category,tag\n{bare('.flac')},genre,Rock\n")
    assert earmark("write", "p.csv") == 0
    assert "no `file_state` for 1 file" in capsys.readouterr().err


def test_a_confirmed_row_minds_only_the_audio():
    table = predicted(path := bare(".flac"))
    retag(path, genre="Soul")
    assert earmark("write", table, "--confirmed") == 0
    other_audio(path)
    assert earmark("write", table, "--confirmed") == 1
