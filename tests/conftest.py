import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = ["collection"]
ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of research data and reference values, which may not be redistributed."""
    folder = ROOT.parent / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("needs the research data and reference values in ../shared")
    return folder


@pytest.fixture(scope="session")
def encoder():
    """The sentence encoder's folder. Its imports wait, as NumPy must load after the threads are limited."""
    from earmark.errors import Failed
    from earmark.features.lyrics.lyrics_embedding.assets import fetch_encoder

    try:
        return fetch_encoder(None)
    except Failed as download:
        pytest.skip(str(download))


@pytest.fixture
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_workers(monkeypatch):
    """Starting them would take most of the time of tests that run hundreds of commands."""
    from earmark._util.workers import Workers
    from earmark.errors import Missing

    def map_here(self, work, items, *, per_worker=1):
        for index, item in enumerate(items):
            try:
                yield index, work(item)
            except Missing as missing:
                yield index, missing

    monkeypatch.setattr(Workers, "map", map_here)
