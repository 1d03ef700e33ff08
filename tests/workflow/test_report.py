"""The page and `skipped.csv` of a whole run."""

import shutil

import pandas as pd
import pytest
from running import configure, result, run

pytestmark = pytest.mark.slow


def test_the_page_has_the_predictions_and_tells_a_broken_cover_from_a_dropped_song(library):
    (library / "music/cover.jpg").write_bytes(b"not a picture" * 100)
    (library / "empty.flac").touch()
    shutil.copy(library / "music/01.flac", library / "new.flac")
    table = pd.read_csv(library / "songs.csv", dtype=str).assign(cover="music/cover.jpg")
    more = pd.DataFrame([{"id": "empty", "path": "empty.flac", "genre": "dark"}, {"id": "new", "path": "new.flac"}])
    pd.concat([table, more]).to_csv(library / "songs.csv", index=False)
    configure(library, songs="songs.csv", classes="genre", folds=3, systems=["mfcc", "cover"])
    run(library)

    skipped = result(library, "skipped.csv").fillna("")
    assert skipped[["id", "stage"]].to_numpy().tolist() == [
        ["empty", "song"],
        ["empty", "audio"],
        ["", "side file"],
        ["cover", "system"],
    ]
    assert skipped.path[2] == str(library / "music/cover.jpg")
    assert skipped.reason[2].endswith("ignored for 24 songs")
    page = (library / "results/report.html").read_text("utf-8").replace("<wbr>", "")
    said = ["Songs left out: 1", "files ignored: 1", "../music/cover.jpg", 'data-url="../new.flac"', "not evaluated"]
    assert [text for text in said if text not in page] == []
    assert library.name not in page
