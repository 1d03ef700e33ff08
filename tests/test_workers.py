import os
import signal
import time

import pytest

from earmark._util.workers import isolated_map, time_limit
from earmark.errors import Failed, Missing

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def work(item):
    if item == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if item == "hang":
        with time_limit(1):
            time.sleep(600)
    if item == "empty":
        raise Missing("it is empty")
    return item * 2


@pytest.mark.parametrize("processes", [1, 3])
def test_a_crash_costs_only_its_own_item(processes):
    results = dict(isolated_map(work, [1, "crash", 2, "empty", 3], processes=processes))
    assert [results[index] for index in (0, 2, 4)] == [2, 4, 6]
    assert isinstance(results[1], Failed)
    assert "SIGKILL" in str(results[1])
    assert str(results[3]) == "it is empty"


def test_a_hang_is_ended():
    results = dict(isolated_map(work, ["hang", 1]))
    assert "too long" in str(results[0])
    assert results[1] == 2


def test_an_item_is_not_blamed_for_one_stray_kill(tmp_path):
    def killed_once(item):
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            work("crash")
        return item

    assert list(isolated_map(killed_once, ["song"])) == [(0, "song")]


def test_a_bug_is_not_taken_for_a_bad_song():
    with pytest.raises(TypeError):
        list(isolated_map(work, [None]))
