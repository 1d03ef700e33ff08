"""The ranges of the libraries, in pyproject.toml and in the conda environments that repeat them."""

import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
RANGES = {
    requirement.name: requirement.specifier
    for requirement in map(Requirement, [*PROJECT["dependencies"], *EXTRAS["hub"], *EXTRAS["slurm"]])
}
PYPI_NAMES = {
    "huggingface_hub": "huggingface-hub",
    "matplotlib-base": "matplotlib",
    "pytorch": "torch",
    "soxr-python": "soxr",
}


def test_every_library_is_capped_unless_its_versions_are_dates():
    uncapped = {name for name, clauses in RANGES.items() if not any(clause.operator == "<" for clause in clauses)}
    assert uncapped == {"pip", "regex"}


@pytest.mark.parametrize("file", ["earmark.yaml", "hub.yaml"])
def test_a_conda_environment_has_the_same_ranges(file):
    *from_conda, from_pip = yaml.safe_load((ROOT / "envs" / file).read_text())["dependencies"]
    lines = [line for line in (*from_conda, *from_pip["pip"]) if line.split()[0] not in ("python", "pip")]
    found = {PYPI_NAMES.get(each.name, each.name): each.specifier for each in map(Requirement, lines)}
    assert found == {name: RANGES[name] for name in found}
