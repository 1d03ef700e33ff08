"""The workflow outside the checkout: from a wheel, from a git URL, and as a module of another workflow."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from running import first_screen, make_library, result

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(requirement, folder):
    """Make an environment with its own earmark, and this one's dependencies. Return its `bin`."""
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    call(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-deps", requirement)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(str(Path(pytest.__file__).parents[1]))
    assert call(folder / "bin/python", "-c", "import earmark; print(earmark.__file__)").startswith(str(site))
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_example_in_an_empty_folder(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)  # the wheel is built from the sdist
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    elif not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    command = install(requirement, tmp_path / "environment") / "earmark"
    empty = tmp_path / "empty"
    empty.mkdir()
    systems = [] if source == "wheel" else ["--config", "systems=mfcc"]
    assert "mfcc" in call(command, "run", *systems, cwd=empty, env={**os.environ, "PYTHONPATH": ""})
    summary = result(empty, "summary.csv").set_index("system")
    assert result(empty, "scores.parquet").id.nunique() >= 120
    assert source == "git" or summary.aroc["best"] > 60
    call(command, "run", *systems, "--report", "snakemake.html", cwd=empty)
    assert "aroc_by_category.png" in (empty / "snakemake.html").read_text()

    make_library(collection := tmp_path / "collection", 6)
    assert "stock tags" in call(command, "learn", "music", cwd=collection)
    assert "<title>" in first_screen(collection, [command])


def test_works_as_a_module(library):
    page = (ROOT / "docs/cluster.md").read_text()
    (library / "Snakefile").write_text(page.split("```snakemake\n")[1].split("```")[0])
    (library / "config.yaml").unlink()
    settings = "earmark={songs: songs.csv, folds: 2, min_songs: 4, systems: mfcc}"
    call(sys.executable, "-m", "snakemake", "--cores", "2", "--config", settings, cwd=library)
    assert result(library, "summary.csv").system.tolist() == ["mfcc"]


def test_a_module_takes_a_prefix_and_changed_rules(library):
    (library / "Snakefile").write_text(
        "from earmark.resources import SNAKEFILE\n"
        "module earmark:\n    snakefile: str(SNAKEFILE)\n    config: config\n    prefix: 'study'\n"
        "use rule * from earmark exclude extract_audio as earmark_*\n"
        "use rule extract_audio from earmark as my_audio with:\n    threads: 2\n    log: 'mine/{shard}.log'\n"
        "rule all:\n    input: rules.earmark_all.input\n    default_target: True\n"
    )
    call(sys.executable, "-m", "snakemake", "--cores", "2", cwd=library)
    assert result(library / "study", "summary.csv").system.tolist() == ["mfcc"]
    assert result(library / "study", "features/mfcc.parquet").shape == (24, 27)
    assert '"read audio": 24' in (library / "mine/1-of-1.log").read_text()
    assert not (library / "results").exists()
