"""Under `torchmend run`, an isolated build gets the target's torch, and what it forgot to list."""

import json

import pytest

from harness import faults
from harness.installs import Target, write_package
from harness.packages import import_installed, write_setup

PURE = "{preamble}\nfrom setuptools import setup\nsetup(name='tiny', version='1.0', py_modules=[])"
# With the old torch, the library needs a function that today's torch lacks.
FOR_EITHER_TORCH = '''
import torch
from setuptools import Extension, setup
is_old = not hasattr(torch, "Tensor")
open("op.cpp", "w").write("""
#include <Python.h>
namespace c10 {{ int gone(); }}
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "tiny"}};
PyMODINIT_FUNC PyInit_tiny() {{ %s return PyModule_Create(&definition); }}
""" % ("c10::gone();" if is_old else ""))
setup(name="tiny", version="1.0", py_modules=[], ext_modules=[Extension("tiny", ["op.cpp"])])
'''
STAYS_HIDDEN = """
import importlib.util
assert not importlib.util.find_spec("rattler"), "the isolation is gone"
"""


def ending(run):
    return "\n".join(run.stderr.splitlines()[-25:])


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_project_that_does_not_declare_torch(machine, installer):
    target = Target(machine)
    write_package(machine, preamble=STAYS_HIDDEN)
    machine.append("pkg/tiny.cpp", "void check(int n) { AT_CHECK(n > 0, n); }")
    command = [*getattr(target, installer), "./pkg"]
    machine.command(*command).failed_with("No module named 'torch'")

    run = target.run(*command, options=["--report", "report.json"]).succeeded()
    assert sorted(run.notices) == ["build-isolation", "torch-api-removed"]
    target.check_tiny()
    assert target.packages == {"tiny"}
    report = json.loads((machine.project / "report.json").read_text())
    assert (report["schema_version"], report["ok"], report["status"]) == (1, True, 0)
    assert {each["code"] for each in report["repairs"]} == set(run.notices)


@pytest.mark.parametrize(
    "installer",
    [
        "pip",
        "uv",
        pytest.param("pip 23", marks=pytest.mark.wide),
        pytest.param("pip with venvs", marks=pytest.mark.wide),
    ],
)
def test_a_declared_torch_gives_way_to_the_installed_one(machine, installer):
    target = Target(machine, *(["pip==23.0.1"] if installer == "pip 23" else []))
    target.offer_other_torch("99.0")
    write_package(machine, "torch>=2")
    command = [*(target.uv if installer == "uv" else target.pip), "./pkg"]
    command += ["--use-feature=venv-isolation"] if installer == "pip with venvs" else []
    machine.command(*command).failed_with("the second torch was used")

    assert target.run(*command).succeeded().notices == ["build-isolation"]
    target.check_tiny()
    assert "torch" not in target.packages


def test_a_lent_torch_keeps_its_own_cuda_libraries(machine):
    target = Target(machine)
    command = "g++ -shared -Wl,-soname,libnccl.so.2 -x c++ /dev/null -o empty.so"
    machine.command(*command.split()).succeeded()
    library = (machine.project / "empty.so").read_bytes()
    target.offer_other_torch("99.0", {"nvidia/nccl/lib/libnccl.so.2": library})
    write_package(machine, "torch>=2")
    machine.command(*target.uv, "./pkg").failed_with("the second torch was used")
    assert target.run(*target.uv, "./pkg").succeeded().notices == ["build-isolation"]
    target.check_tiny()


def test_a_source_release_that_lacks_a_source(machine):
    target = Target(machine)
    write_package(machine)
    (machine.project / "pkg/tiny.cpp").rename(machine.project / "pkg/PKG-INFO")
    run = target.run(*target.uv, "./pkg").failed_with("source-not-found")
    assert "lacks some of its sources" in ending(run)


def test_a_ready_made_library_for_another_torch_is_not_built_again(machine):
    target = Target(machine)
    script = "from setuptools import setup\nsetup(name='tiny', package_data={'tiny': ['*.so']})"
    machine.write("pkg/setup.py", script)
    machine.write("pkg/tiny/__init__.py", "")
    machine.write("old.cpp", "namespace c10 { int gone(); }\nint use() { return c10::gone(); }")
    link = ("-Wl,--no-as-needed", f"-L{machine.stack.site_packages}/torch/lib", "-lc10")
    machine.command(
        "g++", "-shared", "-fPIC", "old.cpp", *link, "-o", "pkg/tiny/old.so"
    ).succeeded()
    run = target.run(*target.uv, "./pkg").failed_with("cannot load")
    assert "building again cannot help" in ending(run)
    assert "building it again" not in run.stderr
    assert "afresh" not in run.stderr


def test_python_dash_m_build(machine):
    target = Target(machine, "build")
    target.offer_other_torch("99.0")
    write_package(machine, "torch")
    links = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"{target.links[2]} {target.index}"}
    command = [target.python, "-m", "build", "--wheel", "--outdir", "dist", "pkg"]
    assert machine.command(*command, env=links).status != 0
    target.run(*command, env=links).succeeded()
    machine.command(*target.uv, *machine.project.glob("dist/*.whl")).succeeded()
    target.check_tiny()


@pytest.mark.parametrize("verb", ["add", pytest.param("sync", marks=pytest.mark.wide)])
def test_uv_projects(machine, verb):
    target = Target(machine, folder=machine.project / ".venv")
    del machine.env["VIRTUAL_ENV"]
    target.offer_other_torch("99.0")
    write_package(machine, "torch>=2")
    needs = '["tiny"]\n[tool.uv.sources]\ntiny = {path = "pkg"}' if verb == "sync" else "[]"
    project = '[project]\nname = "app"\nversion = "1"\nrequires-python = "==3.11.*"\n'
    machine.write("pyproject.toml", f"{project}dependencies = {needs}\n")
    command = ["uv", verb, *target.links, *(["--no-workspace", "./pkg"] if verb == "add" else [])]
    machine.command(*command).failed_with("the second torch was used")
    target.run(*command).succeeded()
    target.check_tiny()


@pytest.mark.parametrize("installer", [pytest.param("pip", marks=pytest.mark.wide), "uv"])
def test_a_range_that_excludes_the_installed_torch_gives_way_once_it_has_failed(machine, installer):
    target = Target(machine)
    target.offer_other_torch("1.0")
    write_package(machine, "torch<2")
    command = [*getattr(target, installer), "./pkg"]
    run = target.run(*command, env={"TORCHMEND_REPAIR": "none"})
    assert run.failed_with("the second torch was used").notices == []
    run = target.run(*command).succeeded()
    assert run.notices == ["build-isolation"]
    assert "torch<2" in run.stderr
    target.check_tiny()


@pytest.mark.wide
def test_a_wheel_for_the_torch_that_the_project_asks_for_cannot_load(machine):
    target = Target(machine)
    target.offer(
        "torch", "1.0", {"torch/__init__.py": "", "torch/version.py": "__version__ = '1.0'"}
    )
    write_package(machine, "torch<2", setup=FOR_EITHER_TORCH)
    command = [*target.uv, "./pkg"]
    machine.command(*command).succeeded()
    machine.command(target.python, "-c", "import torch, tiny").failed_with("undefined symbol")
    machine.command("uv", "pip", "uninstall", "tiny").succeeded()

    machine.write("old.txt", "torch<2")
    run = target.run(*command, "--no-cache", "-b", "old.txt").failed_with("cannot load")
    assert "install torch 1.0" in ending(run)
    run = target.run(*command, "--no-cache", "--reinstall").succeeded()
    assert "build-isolation" in run.notices
    assert "warning[" not in "\n".join(run.stderr.splitlines()[-6:])
    machine.command(target.python, "-c", "import torch, tiny").succeeded()


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_target_without_torch(machine, installer):
    target = Target(machine, "pip", is_bare=True)
    write_package(machine)
    run = target.run(*getattr(target, installer), "./pkg").failed_with("error[build-isolation]")
    assert f"install torch first: {target.python}" in ending(run)


def test_a_build_that_needs_the_files_of_a_declared_torch_gets_them(machine):
    target = Target(machine)
    target.offer_other_torch("99.0")
    search = "import os, sys\nassert any(os.path.isdir(f'{p}/torch') for p in sys.path), 'no Torch'"
    write_package(machine, "torch", preamble=search, setup=PURE)
    target.run(*target.pip, "--only-binary", "torch", "./pkg").succeeded()


def test_without_repairs_the_build_is_only_explained(machine):
    target = Target(machine)
    write_package(machine)
    run = target.run(*target.uv, "./pkg", env={"TORCHMEND_REPAIR": "none"})
    assert "error[build-isolation]" in ending(run.failed_with("No module named 'torch'"))


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_forgotten_requirements_reach_the_build_alone(machine, installer):
    """numpy is in the target. The others come from the installer's index."""
    target = Target(machine)
    preamble = "import numpy, psutil, pkg_resources\nfrom Cython.Build import cythonize"
    write_package(machine, preamble=preamble + STAYS_HIDDEN, setup=PURE)
    command = [*getattr(target, installer), "./pkg"]
    machine.command(*command).failed_with("No module named 'numpy'")
    assert target.run(*command).succeeded().notices == ["build-dependency"] * 4
    assert target.packages == {"tiny"}


def test_torch_gets_its_own_dependencies_and_not_the_copies_in_setuptools(machine):
    target = Target(machine)
    copy = machine.write("old/_vendor/typing_extensions.py", "")
    preamble = f"import sys\nsys.path.append('{copy.parent}')\nimport torch"
    write_package(machine, preamble=preamble, setup=PURE)
    assert target.run(*target.uv, "./pkg").succeeded().notices == ["build-isolation"]


def test_an_optional_import_is_not_supplied(machine):
    target = Target(machine)
    optional = (
        "try:\n    import numpy\nexcept ImportError:\n    pass\nelse:\n    raise SystemExit(1)"
    )
    write_package(machine, preamble=optional, setup=PURE)
    assert "torchmend" not in target.run(*target.uv, "./pkg").succeeded().stderr


def test_a_script_that_exits_for_want_of_a_module_is_installed_again(machine):
    target = Target(machine)
    guard = "try:\n    import psutil\nexcept ImportError:\n    raise SystemExit('get psutil')"
    write_package(machine, preamble=guard, setup=PURE)
    run = target.run(*target.uv, "./pkg").succeeded()
    assert run.notices == ["build-dependency"]
    assert "running the command again" in run.stderr


def test_an_old_setuptools_gets_wheel_without_isolation(machine):
    target = Target(machine, "pip", "setuptools<70", is_bare=True)
    write_package(machine, setup=PURE)
    command = [*target.pip, "--no-build-isolation", "./pkg"]
    machine.command(*command).failed_with("invalid command 'bdist_wheel'")
    assert target.run(*command).succeeded().notices == ["build-dependency"]
    assert target.packages == {"pip", "setuptools", "tiny"}


def test_a_module_that_cannot_be_had(machine):
    target = Target(machine)
    write_package(machine, preamble="import pybind11", setup=PURE)
    run = target.run(*target.uv, "./pkg").failed_with("error[build-dependency]")
    assert "fetching it failed" in ending(run)
    assert "running the command again" not in run.stderr


@pytest.mark.parametrize(
    "spelling",
    ["script", *(pytest.param(each, marks=pytest.mark.wide) for each in ("-mpip", "--python"))],
)
def test_an_installer_is_known_by_what_runs(machine, spelling):
    target = Target(machine)
    write_package(machine, preamble="import torch", setup=PURE)
    words = ["install", *target.links, "./pkg"]
    machine.write("install.sh", f'echo ran >> runs\n{target.python} -m pip "$@"\necho done')
    start = {
        "-mpip": [target.python, "-mpip"],
        "--python": ["pip", "--python", target.python],
        "script": ["bash", "-e", "install.sh"],
    }
    assert target.run(*start[spelling], *words).succeeded().notices == ["build-isolation"]
    assert target.packages == {"tiny"}


def test_a_failure_that_is_no_build_gets_no_hint(machine):
    target = Target(machine)
    run = target.run(*target.pip, "./absent")
    assert run.status == 1
    assert "torchmend:" not in run.output


@pytest.mark.wide
def test_an_image_build_with_no_gpu(machine):
    """The recipe of docs/installing.md."""
    target = Target(machine)
    faults.remove_cudart(machine)
    insists = "import torch\nassert torch.cuda.is_available(), 'no GPU'"
    write_setup(machine, preamble=insists)
    command = [*target.pip, "--no-cache-dir", "--target", "../site", "."]
    options = ["--report", "build.json"]
    run = target.run(*command, options=options, env={"TORCH_CUDA_ARCH_LIST": "8.0,9.0"})
    assert {"gpu-not-visible", "library-not-found"} <= set(run.succeeded().notices)
    assert json.loads((machine.project / "build.json").read_text())["ok"]
    assert import_installed(machine)["architectures"] == [80, 90]
