"""What `torchmend run` assumes of installers beyond their manuals, on old and new releases.

- pip and `build` import `pip._internal` and `build.env`, and start each build by `subprocess`.
- They call a PEP 517 hook through `_in_process.py`, with the hook's name as its argument.
- An older pip runs a bare setup.py through code that holds "pip-setuptools-caller".
- uv calls a hook through `python -c`, and holds `.lock` in the environment that it installs into.
"""

import subprocess

import pytest

from harness import tool
from harness.fake_index import NEW, OLD, Environment, Index

pytestmark = pytest.mark.wide

OLDEST_PIP = "pip==23.0.1"
HOLDS_THE_LOCK = """
import glob, os
from torchmend._protocol.state import state_in
opened = map(os.path.realpath, glob.glob(f"/proc/{state_in().frontend}/fd/*"))
assert os.path.dirname(os.environ["BUILD_LOG"]) + "/venv/.lock" in opened
"""


@pytest.fixture
def index(machine):
    served = Index(machine)
    yield served
    served.stop()


def environment_with(machine, *requirements):
    """Downloads the releases; a bare name is the newest."""
    target = Environment(machine)
    (target.site / "pip").unlink()
    install = [tool("uv") / "bin/uv", "pip", "install", "--quiet", "--python", target.python]
    subprocess.run([*install, "--upgrade", *requirements], check=True)
    return target


def check_lends_and_rebuilds(target, installer):
    """Only a step that is known to make a wheel is lent torch at once, and then built again."""
    target.run(f"{installer} install -U torch ext").succeeded()
    assert target.builds == [f"ext {OLD}", f"ext {NEW}"]
    assert target.loads("ext")


@pytest.mark.parametrize("pip", [OLDEST_PIP, "pip"])
def test_pip(machine, index, pip):
    index.add_extension("ext", is_optional=True)
    check_lends_and_rebuilds(environment_with(machine, pip), "python -m pip")


@pytest.mark.parametrize("uv", ["uv==0.5.0", "uv"])
def test_uv(machine, index, uv):
    index.add_extension("ext", is_optional=True, preamble=HOLDS_THE_LOCK)
    index.add_extension("other")
    target = environment_with(machine, uv)
    check_lends_and_rebuilds(target, "uv pip")
    target.run("uv build --wheel other").succeeded()  # it takes no lock, so uv is asked
    assert target.builds[-1] == f"other {NEW}"


@pytest.mark.parametrize("build", ["build==1.0.0", "build"])
def test_build(machine, index, build):
    index.add_extension("ext")
    target = environment_with(machine, build, "pip")
    target.run("python -m build --wheel ext").succeeded()
    assert target.builds == [f"ext {OLD}"]


def test_a_bare_setup_script_under_an_older_pip(machine, index):
    index.add_wheel("psutil", "1.0")
    machine.write("old/setup.py", "import psutil, setuptools\nsetuptools.setup(name='old')")
    target = environment_with(machine, OLDEST_PIP, "setuptools<70", "wheel")
    run = target.run("python -m pip install ./old").succeeded()
    assert run.notices == ["build-dependency"]
    assert "running the command again" not in run.stderr  # the step itself was restarted
