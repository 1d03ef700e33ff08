"""The tables of answers and tag edits, and how they become labels."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from collection import retag
from workflow.running import RATE, tune

import earmark
from earmark.audio.encode import write_audio
from earmark.audio.fingerprint import fingerprint
from earmark.corpus.songs import Song
from earmark.corpus.tags import Tag
from earmark.errors import UserError
from earmark.labels.answers import ASKED, UNHEARD, StoredAnswer, StoredTable
from earmark.labels.predictions import Predictions
from earmark.labels.standings import Evidence
from earmark.labels.tag_edits import TagEdits
from earmark.search.quality import tag_qualities
from earmark.settings import Settings
from earmark.workflow.shards import Shards
from earmark.workspace import Workspace
from earmark.workspace.answers import NewAnswer

STORED = Path(__file__).parents[1] / "stored/answers_v1"
GYM = Tag("my tags", "Gym")


@pytest.fixture
def music(tmp_path, monkeypatch):
    """Eight short songs, of which the first six have a genre."""
    monkeypatch.chdir(tmp_path)
    for number in range(8):
        file = write_audio(tmp_path / f"music/{number}.flac", tune(number, bright=False, seconds=0.3), RATE)
        retag(file, title=f"Song {number}", genre=("Rock", "Rap", "Hip-Hop")[number % 3] if number < 6 else None)
    return tmp_path / "music"


def say(music, tag, rows, yes=True, how=ASKED):
    paths = [str(music / f"{row}.flac") for row in range(8)]
    songs = [Song(f"{row}.flac", path, f"Song {row}", fingerprint=fingerprint(path)) for row, path in enumerate(paths)]
    answers = Workspace({}).answers
    new = [NewAnswer(tag, row, songs[row], yes, how) for row in rows]
    answers.record(new, lambda: answers.feedback().resolve(Evidence(8), songs))


def read(music, answers="earmark-data"):
    return earmark.read_corpus(music, answers=answers, min_songs=2, cores=1)


def having(dataset, tag):
    return sorted(dataset.songs.title[(dataset.labels[tag] == 1).fillna(False)])


def test_the_stored_sample_gives_its_labels_though_every_file_is_renamed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in (STORED / "music").iterdir():
        Path("music").mkdir(exist_ok=True)
        shutil.copy(file, f"music/moved {file.name}")
    labels = read("music", STORED).labels
    assert labels.to_csv(lineterminator="\n") == (STORED / "labels.csv").read_text("utf-8")


def test_answers_follow_their_audio_when_files_move_swap_names_and_are_retagged(music):
    say(music, GYM, [0, 1, 2])
    moved = music.rename(music.with_name("elsewhere"))
    (moved / "0.flac").rename(moved / "spare")
    (moved / "7.flac").rename(moved / "0.flac")
    (moved / "spare").rename(moved / "7.flac")
    retag((moved / "1.flac").rename(moved / "other.flac"), title="New name", comments="x" * 50_000)
    assert having(read(moved), GYM) == ["New name", "Song 0", "Song 2"]


def test_a_song_ripped_again_keeps_its_answer_and_another_song_in_its_place_does_not(music):
    say(music, GYM, range(5))
    retag(write_audio(music / "0.flac", tune(90, bright=True, seconds=0.3), RATE), title="Song 0")
    retag(write_audio(music / "1.flac", tune(91, bright=True, seconds=0.3), RATE), title="Another")
    dataset = read(music)
    assert having(dataset, GYM) == ["Song 0", "Song 2", "Song 3", "Song 4"]
    assert any("1 answers are about files that are not among the songs" in note for note in dataset.corpus.notes)


def test_leading_silence_does_not_make_songs_one(tmp_path):
    signals = [np.concatenate([np.zeros(RATE * 15), tune(seed, bright=False, seconds=0.3)]) for seed in (0, 1)]
    assert len({fingerprint(write_audio(tmp_path / "song.wav", signal, RATE)) for signal in signals}) == 2


def test_songs_accepted_unheard_are_no_labels_and_replace_no_answer(music):
    say(music, GYM, [0, 1, 2])
    say(music, GYM, [3], yes=False)
    say(music, GYM, [2, 3, 4, 5], how=UNHEARD)
    assert read(music).labels[GYM].fillna(-1).tolist() == [1, 1, 1, 0, -1, -1, -1, -1]


def test_commands_find_the_answers_and_python_calls_must_be_told(music):
    assert "answers" not in Workspace.open().given
    say(music, GYM, [0, 1, 2])
    settings = Settings(**Workspace.open({"songs": "music"}).given)
    before = Shards(settings).digest
    say(music, GYM, [3])
    assert Shards(settings).digest != before
    assert GYM not in earmark.read_corpus(music, min_songs=2, cores=1).labels
    with pytest.raises(UserError, match="is not a folder"):
        read(music, "earmark-data/answers.csv")


def test_tag_edits_rename_merge_and_delete_labels_and_can_be_restored(music):
    edits, rap, hip_hop = TagEdits(Path("earmark-data")), Tag("genre", "Rap"), Tag("genre", "Hip-Hop")
    say(music, rap, [6])
    edits.rename(rap, "hip hop")
    edits.rename(hip_hop, "Beats")
    assert having(read(music), ("genre", "Beats")) == ["Song 1", "Song 2", "Song 4", "Song 5", "Song 6"]
    with pytest.raises(UserError, match="is now 'Beats'"):
        edits.start(rap, "words")
    edits.rename(Tag("genre", "Beats"), "Hip-Hop")
    edits.restore(rap, lambda edit: True)
    edits.delete(Tag("genre", "Rock"))
    labels = read(music).labels
    assert list(labels) == [hip_hop, rap]
    assert labels[rap].fillna(-1).tolist() == [-1, 1, 0, -1, 1, 0, 1, -1]


@pytest.mark.parametrize("name", ["", "  ", "a;b", "nul\0", "x" * 101])
def test_a_name_that_no_field_could_hold_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="a name"):
        TagEdits(tmp_path).rename(GYM, name)


def test_no_figure_of_accuracy_rests_on_answers(music):
    rock = Tag("genre", "Rock")
    say(music, GYM, [0, 1, 2])
    say(music, rock, [0, 6, 7])
    say(music, rock, [3], yes=False)
    corpus = read(music).corpus
    labels = corpus.labels
    scores = (labels.truth == 1).astype(np.float32)  # a model that agrees with every answer
    qualities = tag_qualities(
        labels, Predictions(labels.tags, scores, scores > 0), np.ones(len(labels.tags), bool), corpus.answered
    )
    gym, rock = (qualities[labels.tags.index(tag)] for tag in (GYM, rock))
    assert (gym.examples, gym.tested, gym.right, gym.from_answers) == (3, 0, 0, True)
    # The yes in the file may have been written there. The label that was rejected counts as it did before.
    assert (rock.examples, rock.tested, rock.given, rock.right, rock.from_answers) == (3, 1, 0, 0, True)


def row(number, title=""):
    return StoredAnswer(*GYM, "yes", ASKED, "", title, f"{number}.mp3", "", "")


def test_writers_at_once_lose_nothing(tmp_path):
    def write(writer):
        table = StoredTable(tmp_path, StoredAnswer)
        for number in range(10):
            table.change(lambda rows, number=number: [*rows, row(f"{writer}-{number}")])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    assert len({each.song for each in StoredTable(tmp_path, StoredAnswer).rows()}) == 30


def test_text_stays_text(tmp_path):
    titles = ["=1+1", 'a "b", c\nd', "日本語; ü", "'Til"]
    StoredTable(tmp_path, StoredAnswer).change(lambda _: [row(0, title) for title in titles])
    assert [each.title for each in StoredTable(tmp_path, StoredAnswer).rows()] == titles
    assert "'=1+1" in (tmp_path / "answers.csv").read_text("utf-8")


def test_a_table_from_a_spreadsheet_is_read_and_keeps_its_own_columns(tmp_path):
    (tmp_path / "answers.csv").write_bytes(
        "Song;Tag;Category;Answer;Note\r\né.mp3;Gym;x;NO;too slow\r\n".encode("cp1252")
    )
    StoredTable(tmp_path, StoredAnswer).change(lambda rows: [*rows, row(1)])
    first, second = StoredTable(tmp_path, StoredAnswer).rows()
    assert (first.song, first.answer, first.notes, second.notes) == ("é.mp3", "no", {4: "too slow"}, {})


@pytest.mark.parametrize(
    ("cells", "cause"),
    [("x,Gym,maybe,a,1", "must be one of: yes, no"), ("x,Gym,yes,a,2", "a later earmark"), ("x,,yes,a,1", "is empty")],
)
def test_a_table_that_cannot_be_understood_is_named_and_left_alone(tmp_path, cells, cause):
    (tmp_path / "answers.csv").write_text(text := f"category,tag,answer,song,version\n{cells}\n")
    with pytest.raises(UserError, match=f"answers.csv.*2.*{cause}"):
        StoredTable(tmp_path, StoredAnswer).change(lambda rows: [*rows, row(1)])
    assert (tmp_path / "answers.csv").read_text() == text
