import pytest
from laws.user import User, make_library

from earmark._util.workers import Workers
from earmark.errors import Missing


def _map_here(self, work, items, *, per_worker=1):
    for index, item in enumerate(items):
        try:
            yield index, work(item)
        except Missing as missing:
            yield index, missing


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """Starting them would take most of the time of these tests, which run hundreds of commands."""
    monkeypatch.setattr(Workers, "map", _map_here)


@pytest.fixture(scope="session")
def learned_albums(tmp_path_factory, weights):
    """A working folder in which the library of `make_library` is learned."""
    return make_library(tmp_path_factory.mktemp("albums") / "work")


@pytest.fixture
def user(learned_albums, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user = User(learned_albums, tmp_path)
    user.run("learn")  # so that the table names the files of this copy
    return user
