import shutil

import pytest
from collection import command, make_music

from earmark.errors import Missing
from earmark.features.audio.musicnn import assets


@pytest.fixture(scope="session")
def weights():
    try:
        return assets.fetch(None), assets.fetch(None, assets.MTT)
    except Missing as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def first_learn(tmp_path_factory, weights):
    """A working folder with its `music` learned, and what the command printed."""
    folder = tmp_path_factory.mktemp("learned")
    make_music(folder / "music")
    (folder / "shiny.m3u").write_text("".join(f"music\\{song:02}.flac\n" for song in (1, 3, 5, 98, 99)))
    return folder, command(folder, "learn", "music", "--playlist", "shiny.m3u").stdout


@pytest.fixture
def learned(first_learn, tmp_path, monkeypatch):
    """A copy of that folder, as the working folder."""
    monkeypatch.chdir(shutil.copytree(first_learn[0], tmp_path / "copy"))
    return tmp_path / "copy"
