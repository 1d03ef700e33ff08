import shutil

import pytest
from collection import command
from review.reviewing import Server, make_music


@pytest.fixture(scope="session")
def learned_once(tmp_path_factory, weights):
    """A working folder whose `music` is learned, and a copy of it."""
    folder = tmp_path_factory.mktemp("review") / "work"
    folder.mkdir()
    make_music(folder / "music")
    command(folder, "learn", "music")
    return folder, shutil.copytree(folder, folder.with_name("pristine"))


@pytest.fixture
def folder(learned_once):
    """That folder as it was when it was learned. It keeps its place, since the index has absolute paths."""
    folder, pristine = learned_once
    shutil.rmtree(folder)
    return shutil.copytree(pristine, folder)


@pytest.fixture
def server(folder):
    with Server(folder) as running:
        yield running
