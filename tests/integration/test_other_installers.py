"""Poetry, PDM and pixi install into a project's environment, and pip into conda's."""

import json

import pytest

from harness import tool
from harness.fake_index import NEW, OLD, Environment, Index
from harness.installs import IS_FOR_THIS_TORCH, write_package

pytestmark = pytest.mark.wide

PYPROJECT = """
[project]
name = "app"
version = "1"
requires-python = "==3.11.*"
dependencies = {needs}
[tool.poetry]
package-mode = false
source = [{{name = "only", url = "{index}"}}]
[tool.pdm]
distribution = false
source = [{{name = "pypi", url = "{index}"}}]
[tool.pixi.workspace]
channels = ["{channel}"]
platforms = ["linux-64"]
conda-pypi-map = {{"{channel}" = "names.json"}}
[tool.pixi.dependencies]
pip = "*"
[tool.pixi.pypi-options]
index-url = "{index}"
"""
# Where each tool puts the environment, and the command that makes it match pyproject.toml.
TOOLS = {
    "poetry": (".venv", "sh -c 'poetry lock && poetry install'"),
    "pdm": (".venv", "pdm install"),
    "pixi": (".pixi/envs/default", "pixi install"),
}
KINDS = {
    "forgotten": {},
    "declared": {"requires": ["torch"]},
    "optional": {"is_optional": True},
}


@pytest.fixture
def index(machine):
    served = Index(machine)
    machine.env["https_proxy"] = served.url  # so no tool can reach its public servers
    yield served
    served.stop()


class Project:
    """conda's base is the active environment, and has a newer torch than the project."""

    def __init__(self, machine, index, name):
        self.machine, self.index = machine, index
        folder, self.install = TOOLS[name]
        self.prefix = machine.project / folder
        self.base = base = Environment(machine, "base", torch=NEW)
        (base.prefix / "conda-meta").mkdir()
        base.env.update(CONDA_PREFIX=base.prefix, CONDA_DEFAULT_ENV="base", VIRTUAL_ENV=None)
        base.env.update(POETRY_KEYRING_ENABLED="false", PDM_CHECK_UPDATE="0")
        machine.write("names.json", "{}")
        if name == "pixi":
            (machine.bin / name).symlink_to(tool(name) / "bin/pixi")
        else:
            (base.site / "tool.pth").write_text(f"{tool(name)}\n")
            start = (tool(name) / "bin" / name).read_text().partition("\n")[2]
            machine.write(machine.bin / name, f"#!{base.python}\n{start}").chmod(0o755)
            machine.command("uv", "venv", "-p", machine.stack.python, self.prefix).succeeded()
            (self.site / "pip").symlink_to(machine.stack.site_packages / "pip")

    @property
    def site(self):
        return self.prefix / "lib/python3.11/site-packages"

    def needs(self, *requirements):
        places = {"index": self.index.url, "channel": tool("python-channel").as_uri()}
        text = PYPROJECT.format(needs=json.dumps(requirements), **places)
        self.machine.write("pyproject.toml", text)

    def start_with(self, *requirements):
        self.needs(*requirements)
        self.base.shell(self.install).succeeded()

    def runs(self, code):
        return self.machine.command(self.prefix / "bin/python", "-I", "-c", code).status == 0


@pytest.fixture(params=TOOLS)
def project(machine, index, request):
    return Project(machine, index, request.param)


@pytest.mark.parametrize("kind", KINDS)
def test_a_build_is_lent_the_projects_torch(project, index, kind):
    index.add_extension("ext", **KINDS[kind])
    project.start_with(f"torch=={OLD}")
    project.needs(f"torch=={OLD}", "ext")
    run = project.base.shell(f"torchmend run -- {project.install}").succeeded()
    assert project.base.builds == [f"ext {OLD}"]
    assert project.runs("import ext")
    assert f'have "torch=={OLD}" among the [build-system] requires' in run.stderr
    assert "--no-build-isolation" not in run.stderr


def test_a_torch_that_the_command_replaces_is_not_lent_first(project, index):
    index.add_extension("ext", requires=["torch"])
    project.start_with(f"torch=={OLD}")
    project.needs(f"torch=={NEW}", "ext")
    project.base.run(project.install).succeeded()
    assert project.base.builds == [f"ext {NEW}"]
    assert project.runs("import ext")


def test_a_real_build_is_lent_torch_and_repaired(machine, project, index):
    for wheel in tool("wheelhouse").glob("setuptools-*.whl"):
        (machine.folder("index/setuptools") / wheel.name).symlink_to(wheel)
    write_package(machine)
    project.start_with()
    (project.site / "stack.pth").write_text(f"{machine.stack.site_packages}\n")
    machine.append("pkg/pyproject.toml", '[project]\nname = "tiny"\nversion = "1.0"')
    project.needs(f"tiny @ {(machine.project / 'pkg').as_uri()}")
    machine.env["CXX"] = "no-such-g++"
    project.base.shell(project.install).failed_with("No module named 'torch'")
    run = project.base.run(project.install).succeeded()
    assert {"build-isolation", "compiler-not-found"} <= set(run.notices)
    assert project.runs(IS_FOR_THIS_TORCH)


def test_poetrys_build_constraints_hold(machine, index):
    project = Project(machine, index, "poetry")
    index.add_extension("ext", requires=["torch"])
    project.start_with(f"torch=={OLD}")
    project.needs(f"torch=={OLD}", "ext")
    machine.append("pyproject.toml", f'[tool.poetry.build-constraints]\next = {{torch = "{NEW}"}}')
    project.base.run(project.install)
    assert project.base.builds == [f"ext {NEW}"]


def test_pip_inside_conda(machine, index):
    """pixi only makes the environment, from conda-forge's own Python and pip."""
    project = Project(machine, index, "pixi")
    index.add_extension("ext")
    project.start_with(f"torch=={OLD}")
    path = f"{project.prefix}/bin:{machine.env['PATH']}"
    active = {"CONDA_PREFIX": project.prefix, "CONDA_DEFAULT_ENV": "work", "PATH": path}
    project.base.shell("pip install ext", **active).failed_with("No module named 'torch'")
    project.base.run("pip install ext", **active).succeeded()
    assert project.base.builds == [f"ext {OLD}"]
    assert project.runs("import ext")
