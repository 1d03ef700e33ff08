"""`earmark learn`, and the loop of learning, writing and undoing."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mediafile
import numpy as np
import pytest
from collection import LABELLED, SONGS, command, make_song, retag, rows
from workflow.running import RATE, tune

import earmark
from earmark.audio.encode import write_audio
from earmark.cache import pruning
from earmark.errors import UserError
from earmark.pipeline import song_steps
from earmark.pipeline.learn import learn
from earmark.pipeline.tagger import Tagger
from earmark.search import stock
from earmark.search.index import read_index
from earmark.workspace import Workspace
from earmark.workspace.results import ResultsFolder

MODEL, TABLE = Path("results/model.earmark"), Path("results/predictions.csv")


def genres(table):
    table = table[table.category == "genre"]
    return {Path(path).name: tag for path, tag in zip(table.path, table.tag, strict=True)}


def test_it_tags_the_unlabelled_songs_and_says_what_it_did(first_learn):
    folder, said = first_learn
    found = genres(rows((folder / TABLE).read_text()))
    assert len(found) >= 4
    assert found.items() <= {f"{song}.flac": ("Dark", "Bright")[song % 2] for song in range(LABELLED, SONGS)}.items()
    line = {text.split()[0]: text for text in said.splitlines() if text}
    assert "10 yours" in line["Bright"]
    assert "right 10 in 10 times" in line["Bright"]
    assert "too few" in line["shiny"]
    for words in ("Polka (on 1 of", "music\\98.flac; music\\99.flac", "broken.mp3", "earmark write "):
        assert words in said


def test_a_second_learn_listens_only_to_what_is_new_even_after_a_move_and_a_prune(learned):
    before, stages = MODEL.read_bytes(), set()
    assert learn(Workspace.to_learn()).listened == 0
    assert MODEL.read_bytes() == before
    pruning.prune(Path(".earmark-cache").absolute())
    make_song(Path("music/new/1.flac"), 41)
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(learn, Workspace.to_learn(), progress=lambda *report: stages.add(report)).result()
    assert outcome.listened == 1
    assert ("Listening", 1, 1) in stages
    assert "new/1.flac" in [song.id for song in read_index("results").songs]


def test_tagging_files_that_were_heard_decodes_nothing(learned, monkeypatch):
    settings, run = learn(Workspace.to_learn()).index.settings, song_steps._run

    def no_tasks(tasks, *others):
        assert not tasks
        return run(tasks, *others)

    monkeypatch.setattr(song_steps, "_run", no_tasks)
    files = ["music/20.flac", "music/21.flac"]
    assert list(genres(earmark.load(MODEL).tag(files, top=1)).values()) == ["Dark", "Bright"]
    tagger = Tagger(None, Workspace.to_learn().settings)
    assert settings["excerpt"] == tagger.settings.excerpt
    assert len(tagger.tag(files, all=True)) == 2 * len(stock.TAGS)


def test_an_unfamiliar_song_gets_no_tag_and_min_probability_filters(learned):
    write_audio(Path("noise.wav"), np.random.default_rng(0).normal(0, 0.1, 4 * RATE), RATE)
    done = command(learned, "tag", MODEL, "noise.wav")
    assert not genres(rows(done.stdout))
    everything = earmark.load(MODEL).tag("music/21.flac", all=True)
    likely = rows(command(learned, "tag", MODEL, "music/21.flac", "--all", "--min-probability", "0.5").stdout)
    assert "Dark" in everything.tag.tolist()
    assert likely.tag.tolist() == everything.tag[everything.probability >= 0.5].tolist()


def test_guesses_are_not_learned_from_and_can_be_taken_back(learned):
    model, guessed = MODEL.read_bytes(), genres(rows(learn(Workspace.to_learn()).table.read_text()))
    edited, replaced, *others = (Path("music", name) for name in guessed)
    originals = {file: file.read_bytes() for file in others}
    retag(edited, genre="Mine")
    make_song(replaced, 77)
    done = command(learned, "write", TABLE, "--field", "genre", "--apply", status=1)
    assert "genre has been edited" in done.stderr
    assert "audio has changed" in done.stderr
    assert [mediafile.MediaFile(file).genre for file in others] == [guessed[file.name] for file in others]

    for file in (edited, replaced):
        make_song(file, int(file.stem))
    assert genres(rows(learn(Workspace.to_learn()).table.read_text())) == guessed
    assert MODEL.read_bytes() == model
    command(learned, "undo", "--apply")
    assert {file: file.read_bytes() for file in others} == originals


def test_a_guess_that_no_longer_holds_is_removed(learned):
    piped = command(learned, "tag", MODEL, "music/21.flac", "--top", "1").stdout
    command(learned, "write", "-", "--field", "genre", "--apply", input=piped)
    assert mediafile.MediaFile("music/21.flac").genre == "Bright"
    piped = command(learned, "tag", MODEL, "music/21.flac", "--min-probability", "1").stdout
    command(learned, "write", "-", "--field", "genre", "--apply", input=piped)
    assert mediafile.MediaFile("music/21.flac").genre is None


def test_an_edited_table_a_foreign_model_and_a_running_process_are_respected(learned):
    TABLE.write_text("mine")
    assert genres(rows(learn(Workspace.to_learn()).table.read_text()))
    assert Path("results/predictions.edited-1.csv").read_text() == "mine"
    with ResultsFolder("results").locked():
        assert "another run is using" in command(learned, "learn", status=2).stderr
    Path("elsewhere").mkdir()
    Path("elsewhere/model.earmark").write_text("mine")
    with pytest.raises(UserError, match="did not make"):
        learn(Workspace.to_learn(overrides={"results": "elsewhere"}))


def test_a_mistake_is_not_remembered(learned):
    mistakes = [{"overrides": {key: "gnere"}} for key in ("tags", "group_by", "only_tags")]
    for arguments in ({"playlists": ["absent.m3u"]}, *mistakes):
        with pytest.raises(UserError, match=r"absent\.m3u|gnere"):
            learn(Workspace.to_learn(**arguments))
    assert [tag.name for tag in learn(Workspace.to_learn()).index.labels.tags] == ["Bright", "Dark", "shiny"]


def test_without_labels_it_gives_stock_tags_even_to_one_song(tmp_path, weights):
    make_song(tmp_path / "music/1.flac", 1)
    assert "stock tags" in command(tmp_path, "learn", "music").stdout
    assert not (tmp_path / MODEL).exists()
    table, printed = rows((tmp_path / TABLE).read_text()), rows(command(tmp_path, "tag", "music").stdout)
    assert "Instrumental" in table.tag.tolist()
    assert table.iloc[:, 1:4].equals(printed.iloc[:, 1:4])


def test_a_placeholder_does_not_keep_a_song_from_its_stock_genre(tmp_path, weights, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, genre in enumerate(["Unknown", "Gospel"]):
        make_song(tmp_path / f"music/{seed}.flac", seed)
        retag(tmp_path / f"music/{seed}.flac", genre=genre)
    learned = learn(Workspace.to_learn("music"), cores=1)
    asked = ~np.isnan(learned.suggestions.scores)
    assert asked[:, learned.suggestions.categories["genre"]].any(axis=1).tolist() == [True, False]


def test_run_answers_help_and_a_folder_briefly(tmp_path):
    assert len(command(tmp_path, "run", "--help").stdout.splitlines()) < 25
    assert "earmark learn ." in command(tmp_path, "run", ".", status=2).stderr


@pytest.mark.slow
def test_run_gives_the_same_model_and_is_not_fooled_by_a_later_learn(learned):
    model = MODEL.read_bytes()
    MODEL.unlink()
    command(learned, "run", "--config", "folds=2")
    assert MODEL.read_bytes() == model
    command(learned, "learn", "--config", "playlists=")
    assert MODEL.read_bytes() != model
    command(learned, "run", "--config", "folds=2", "playlists=shiny.m3u")
    assert MODEL.read_bytes() == model


@pytest.mark.slow
def test_ctrl_c_is_quiet_and_the_next_learn_goes_on(learned):
    for song in range(100, 200):
        make_song(Path(f"music/more/{song}.flac"), song)
    shutil.rmtree("earmark-data")
    script = """
import signal, earmark.cli, earmark._util.progress
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has its background jobs ignore it
earmark._util.progress.FIRST_LINE_SECONDS = 0
earmark.cli.main()
"""
    process = subprocess.Popen([sys.executable, "-c", script, "learn", "music"], stderr=subprocess.PIPE, text=True)
    next(line for line in process.stderr if line.startswith("Listening"))
    os.kill(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert 0 < learn(Workspace.to_learn()).listened < 100


def test_folders_that_are_not_genres_get_stock_tags(tmp_path, weights, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for song in range(8):
        write_audio(Path("music", ("Downloads", "Misc")[song % 2], f"{song}.flac"), tune(song, bright=song % 2), RATE)
    assert learn(Workspace.to_learn("music")).corpus.no_labels
    assert not learn(Workspace.to_learn(overrides={"genre_folders": True})).corpus.no_labels
