import importlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from earmark._util.workers import Workers, time_limit
from earmark.errors import Failed, Missing


def isolated_map(function, items, processes=1):
    with Workers(processes) as workers:
        return list(workers.map(function, items))


def killed_once(marker, item):
    if not marker.exists():
        marker.touch()
        work("crash")
    return item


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
    assert isolated_map(partial(killed_once, tmp_path / "killed"), ["song"]) == [(0, "song")]


def test_workers_start_from_threads_and_never_run_the_callers_script_again(tmp_path):
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda item: isolated_map(work, [item]), [1, 2, 3])) == [[(0, 2)], [(0, 4)], [(0, 6)]]
    (tmp_path / "unguarded.py").write_text(
        "from earmark._util.workers import Workers\nprint('once')\n"
        "with Workers(2) as workers:\n    print(sorted(workers.map(abs, [-1, -2])))\n"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "unguarded.py"]) == b"once\n[(0, 1), (1, 2)]\n"


def test_a_bug_is_not_taken_for_a_bad_song():
    with pytest.raises(TypeError):
        list(isolated_map(work, [None]))


def test_a_worker_imports_from_the_working_folder_if_a_notebook_does(tmp_path, monkeypatch):
    (tmp_path / "in_working_folder.py").write_text("def double(number):\n    return 2 * number\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")
    assert isolated_map(importlib.import_module("in_working_folder").double, [2]) == [(0, 4)]
