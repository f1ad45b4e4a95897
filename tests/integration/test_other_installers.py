"""Poetry and pixi install into a project's environment while conda's base is the active one."""

import hashlib
import json
import tarfile

import pytest

from harness import tool
from harness.fake_index import NEW, Environment, Index

pytestmark = pytest.mark.wide

POETRY = """
[project]
name = "app"
version = "1"
requires-python = "==3.11.*"
dependencies = ["torch=={torch}", "ext"]
[tool.poetry]
package-mode = false
source = [{{name = "only", url = "{index}"}}]
"""
PIXI = """
[workspace]
channels = ["{channel}"]
platforms = ["linux-64"]
conda-pypi-map = {{"{channel}" = "names.json"}}
[dependencies]
python = "*"
[pypi-options]
index-url = "{index}"
[pypi-dependencies]
torch = "=={torch}"
ext = "*"
"""


@pytest.fixture(
    params=[{"requires": ["torch"]}, {"is_optional": True}], ids=["declared", "optional"]
)
def index(machine, request):
    """Its extension works without torchmend: the build has the newest torch, or none."""
    served = Index(machine)
    served.add_extension("ext", **request.param)
    machine.env["https_proxy"] = served.url  # so neither tool can reach its public servers
    yield served
    served.stop()


@pytest.fixture
def base(machine, index):
    """It holds an older torch than the project's."""
    base = Environment(machine, "base")
    (base.prefix / "conda-meta").mkdir()
    base.env.update(CONDA_PREFIX=base.prefix, CONDA_DEFAULT_ENV="base", VIRTUAL_ENV=None)
    return base


def test_poetry(machine, index, base):
    (base.site / "poetry.pth").write_text(f"{tool('poetry')}\n")
    machine.write("pyproject.toml", POETRY.format(torch=NEW, index=index.url))
    target = Environment(machine, prefix=machine.project / ".venv")
    base.run("python -m poetry install", POETRY_KEYRING_ENABLED="false").succeeded()
    assert target.loads("ext")


def write_channel(machine):
    """Its one package is a Python that is only a virtual environment of the stack's."""
    real, folder = machine.stack.python.resolve(), machine.folder("python")
    record = {"name": "python", "version": "3.11.0", "build": "0", "build_number": 0}
    # Not at the top, where no conda environment has that file.
    machine.write(folder / "bin/pyvenv.cfg", f"home = {real.parent}\n")
    machine.write(folder / "info/index.json", json.dumps(record))
    paths = [{"_path": "bin/pyvenv.cfg", "path_type": "hardlink"}]
    for name in ("bin/python", "bin/python3.11"):
        (folder / name).symlink_to(real)
        paths.append({"_path": name, "path_type": "softlink"})
    machine.write(folder / "info/paths.json", json.dumps({"paths": paths, "paths_version": 1}))
    package = machine.folder("channel/linux-64") / "python-3.11.0-0.tar.bz2"
    with tarfile.open(package, "w:bz2") as archive:
        for each in folder.iterdir():
            archive.add(each, each.name)
    record.update(subdir="linux-64", sha256=hashlib.sha256(package.read_bytes()).hexdigest())
    machine.write(
        package.parent / "repodata.json", json.dumps({"packages": {package.name: record}})
    )
    machine.write(machine.root / "channel/noarch/repodata.json", "{}")
    return package.parents[1].as_uri()


def test_pixi(machine, index, base):
    Environment(machine, prefix=machine.project / ".venv")  # uv would take this one
    machine.write("names.json", "{}")
    settings = PIXI.format(channel=write_channel(machine), torch=NEW, index=index.url)
    machine.write("pixi.toml", settings)
    base.run(f"{tool('pixi')}/bin/pixi install").succeeded()
    machine.command(".pixi/envs/default/bin/python", "-I", "-c", "import ext").succeeded()
