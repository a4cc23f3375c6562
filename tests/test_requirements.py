"""The pins agree with what pyproject.toml declares. `make requirements` puts them right."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [line for extra, lines in PROJECT["optional-dependencies"].items() if extra != "airflow" for line in lines]


def pins(file):
    lines = [line for line in (ROOT / file).read_text().splitlines() if line and not line.startswith("#")]
    return {(pin.name, str(pin.specifier).removeprefix("==")) for pin in map(Requirement, lines)}


@pytest.mark.parametrize(
    ("file", "declared"),
    [("requirements.txt", PROJECT["dependencies"]), ("requirements-dev.txt", PROJECT["dependencies"] + EXTRAS)],
)
def test_every_dependency_is_pinned_to_a_version_that_it_allows(file, declared):
    pinned = pins(file)
    unmet = [
        str(wanted)
        for wanted in map(Requirement, declared)
        if not any(name == canonicalize_name(wanted.name) and version in wanted.specifier for name, version in pinned)
    ]
    assert unmet == []


def test_the_tests_run_on_the_versions_that_users_get():
    assert pins("requirements.txt") <= pins("requirements-dev.txt")
