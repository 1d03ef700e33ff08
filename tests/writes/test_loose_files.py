"""Files outside any library, beside answers."""

import shutil
from pathlib import Path

from tagfiles.tagged_files import bare, earmark, predict, state, undo, write

from earmark.audio import fingerprint as fingerprints


def test_a_no_holds_for_a_copy_though_a_neighbour_has_the_answers_name():
    song = bare(".mp3")
    copy = Path(shutil.copy(song, "copy.mp3"))
    Path("earmark-data").mkdir()
    answer = f"genre,Rock,no,old/{song.name},{fingerprints.fingerprint(song)}"
    Path("earmark-data/answers.csv").write_text(f"category,tag,answer,song,audio\n{answer}\n")
    before = state(copy)
    assert write(copy, "Rock") == 0
    assert state(copy) == before


def test_an_undo_does_not_depend_on_the_answers():
    song = bare(".mp3")
    before = song.read_bytes()
    assert write(song, "Rock") == 0
    Path("earmark-data/answers.csv").write_text("not,a\ntable,of answers\n")
    assert undo() == 0
    assert song.read_bytes() == before


def test_only_a_songs_album_is_fingerprinted_and_not_a_heap_beside_it(monkeypatch):
    song, opened, fingerprint = bare(".mp3"), set(), fingerprints.fingerprint
    for number in range(50):
        shutil.copy(song, f"{number}.mp3")
    monkeypatch.setattr(fingerprints, "fingerprint", lambda path: opened.add(Path(path).name) or fingerprint(path))
    assert earmark("write", predict((song, "genre", "Rock"))) == 0
    assert opened == {song.name}
