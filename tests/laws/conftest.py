import pytest
from laws.user import User, make_library


@pytest.fixture(autouse=True)
def in_this_process(no_workers):
    """These tests run hundreds of commands."""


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
