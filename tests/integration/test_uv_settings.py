"""In a uv project, the permanent fix is a setting, with which plain `uv sync` works."""

import re

import pytest

from harness.fake_index import APP, OLD, Environment, Index

ADVICE = re.compile(r"to make it permanent: in pyproject.toml, under (\S+), add (.*)")


@pytest.fixture
def index(machine):
    served = Index(machine)
    machine.write("pyproject.toml", APP)
    yield served
    served.stop()


def check_advice(machine, expected):
    mended = Environment(machine).run("uv sync --active").succeeded()
    ((table, line),) = ADVICE.findall(mended.stderr)
    assert line == expected
    plain = Environment(machine, "two")
    plain.env["PYTHONDONTWRITEBYTECODE"] = "1"  # both builds' files may have one size and time
    assert plain.shell("uv sync --active").status != 0 or not plain.loads("ext")
    machine.append("pyproject.toml", f"{table}\n{line}")
    plain.shell("uv sync --active").succeeded()
    assert plain.loads("ext")
    return plain


@pytest.mark.parametrize("requires", [[], ["torch"]])
def test_a_package_with_static_metadata_follows_the_projects_torch(machine, index, requires):
    index.add_extension("ext", requires)
    machine.append("ext/pyproject.toml", '[project]\nname = "ext"\nversion = "1.0"')
    plain = check_advice(machine, 'ext = [{ requirement = "torch", match-runtime = true }]')
    assert plain.builds[-1] == f"ext {OLD}"


def test_any_other_gets_the_installed_version(machine, index):
    index.add_extension("ext")
    machine.write("ext/setup.py", "NAME = 'Ext'\nsetuptools.setup(name=NAME)")
    assert check_advice(machine, f'ext = ["torch=={OLD}"]').builds[-1] == f"ext {OLD}"


def test_a_forgotten_module(machine, index):
    index.add_wheel("psutil", "1.0")
    index.add_extension("ext", [f"torch=={OLD}"], preamble="import psutil")
    machine.append("ext/pyproject.toml", '[project]\nname = "ext"\nversion = "1.0"')
    check_advice(machine, 'ext = ["psutil"]')
