"""Under `torchmend run`, the running torchmend serves a build that requires it."""

import pytest

from harness import tool
from harness.fake_index import APP, Environment, Index

COMMANDS = {
    "pip": "python -m pip install ./ext",
    "pip in a script": "bash -c 'python -m pip install ./ext'",
    "uv": "uv pip install ./ext",
    "uv with constraints": "uv pip install -b others.txt ./ext",
    "uv sync": "uv sync --active",
    "uv sync with links": "uv sync --active -f .",
}
SAYS_WHICH = """
import os, torchmend
from importlib.metadata import version
print(version("torchmend"), torchmend.__version__, file=open(os.environ["BUILD_LOG"], "a"))
"""


@pytest.fixture
def index(machine):
    served = Index(machine)
    machine.write("pyproject.toml", APP)
    machine.write("others.txt", "plain<2")
    yield served
    served.stop()


def traces(target):
    return list(target.root.rglob("*torchmend*"))


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_when_no_index_has_it(machine, index, command):
    index.add_extension("ext", ["torchmend>=0.1"], is_optional=True, preamble=SAYS_WHICH)
    target = Environment(machine)
    target.shell(command).failed_with("torchmend")
    run = target.run(command).succeeded()
    assert run.notices.count("build-dependency") == 1
    installed, running = target.builds[0].split()
    assert installed == running
    assert target.loads("ext")
    assert traces(target) == []
    assert all("torchmend" not in lock.read_text() for lock in machine.project.glob("uv.lock"))


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_index_that_has_it_comes_first(machine, index, installer):
    index.add_wheel("torchmend", "0.0.1")
    index.add_extension("ext", ["torchmend"], is_optional=True, preamble=SAYS_WHICH)
    target = Environment(machine)
    assert "build-dependency" not in target.run(COMMANDS[installer]).succeeded().notices
    assert target.builds[0].startswith("0.0.1 ")


@pytest.mark.parametrize("installer", ["python -m pip", "uv pip"])
@pytest.mark.parametrize("wish", ["version", "constraint", "hash"])
def test_what_the_project_or_the_user_asks_for_stands(machine, index, installer, wish):
    index.add_extension("ext", ["torchmend>=99" if wish == "version" else "torchmend"])
    running = machine.command("torchmend", "--version").stdout.split()[-1]
    pinned = f"torchmend=={running} --hash=sha256:{'0' * 64}"
    machine.write("build.txt", {"constraint": "torchmend<0.1", "hash": pinned}.get(wish, ""))
    target = Environment(machine)
    run = target.run(f"{installer} install --build-constraint build.txt ./ext")
    assert (run.status != 0, target.builds, traces(target)) == (True, [], []), run
    if wish == "version":
        assert "--find-links" in run.stderr.rpartition("error[")[2]


@pytest.mark.parametrize("installer", ["pip", "uv", "uv sync"])
def test_it_is_never_installed_for_a_package_that_needs_it_to_run(machine, index, installer):
    index.add_extension("ext", ["torchmend"], needs=["torchmend"], is_optional=True)
    target = Environment(machine)
    target.run(COMMANDS[installer]).failed_with("torchmend")
    assert traces(target) == []
    assert not (machine.project / "uv.lock").exists()


def test_not_without_repairs(machine, index):
    index.add_extension("ext", ["torchmend"], is_optional=True)
    run = Environment(machine).run(COMMANDS["pip"], TORCHMEND_REPAIR="none")
    run.failed_with("pip found no release that fits `torchmend`")


@pytest.mark.wide
@pytest.mark.parametrize(
    "command",
    [
        "python -m build --wheel ext",
        "python -m build --installer uv --wheel ext",
        "python -m pip install --use-feature=venv-isolation ./ext",
        "uv build --wheel ext",
        "uv add --active plain",
    ],
)
def test_other_commands(machine, index, command):
    index.add_extension("ext", ["torchmend"], is_optional=True)
    target = Environment(machine)
    target.shell(f"uv pip install --no-index -f {tool('wheelhouse')} build").succeeded()
    assert "build-dependency" in target.run(command).succeeded().notices
    assert traces(target) == []
