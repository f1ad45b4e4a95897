"""Setup scripts and commands from before today's setuptools and build isolation."""

import os
from pathlib import Path

import pytest

from harness.installs import Target, write_package

PURE = """
{preamble}
from setuptools import setup
setup(name="tiny", version=VERSION, packages=["tiny"])
"""


def write_pure(machine, preamble, package=""):
    write_package(machine, preamble=f"VERSION = '1.0'\n{preamble}", setup=PURE)
    machine.write("pkg/tiny/__init__.py", package)


def assert_repaired(machine, target, stock_says, *command):
    command = command or (*target.uv, "./pkg")
    machine.command(*command).failed_with(stock_says)
    run = target.run(*command).succeeded()
    assert set(run.notices) == {"build-dependency"}
    assert "tiny" in target.packages
    return run


@pytest.mark.parametrize(
    ("statement", "stock_says"),
    [
        ("from setuptools.command.test import main", None),
        ("import distutils.msvccompiler", "distutils.msvccompiler"),
        pytest.param(
            "from pkg_resources import packaging", "pkg_resources", marks=pytest.mark.wide
        ),
    ],
)
def test_a_part_of_setuptools_that_is_gone(machine, statement, stock_says):
    target = Target(machine, is_bare=True)
    write_pure(machine, statement)
    if stock_says is None:  # no release has had that name
        assert target.run(*target.uv, "./pkg").failed_with("cannot import name").notices == []
    else:
        assert_repaired(machine, target, stock_says)
        assert target.packages == {"tiny"}
        machine.command("torchmend", "patch").failed_with('install "setuptools<70"')


def test_imp_is_supplied_to_a_python_that_lacks_it(machine):
    target = Target(machine, is_bare=True)
    target.offer("zombie_imp", "1.0", {"imp.py": "def load_source(*_): return '2.0'"})
    machine.hide(Path(os.__file__).with_name("imp.py"))
    write_pure(machine, "import imp\nVERSION = imp.load_source('version', 'version.py')")
    assert_repaired(machine, target, "No module named 'imp'")
    assert [each.name for each in target.site.glob("*-info")] == ["tiny-2.0.dist-info"]
    machine.command("torchmend", "patch").failed_with("needs the Python module `imp`")


@pytest.mark.parametrize("installer", ["uv", pytest.param("pip", marks=pytest.mark.wide)])
def test_an_index_without_torch_is_not_blamed_on_the_requirement(machine, installer):
    target = Target(machine)
    write_package(machine, "torch>=1.5", preamble="VERSION = '1.0'", setup=PURE)
    machine.write("pkg/tiny/__init__.py", "")
    command = (*getattr(target, installer), "./pkg")
    last = target.run(*command).failed_with("torchmend: error").stderr.rpartition("\n\n")[2]
    assert "does not see your torch" in last
    assert "add --no-build-isolation" in last
    target.run(*command, "--no-build-isolation", env={"PYTHONPATH": machine.stack.site_packages})
    assert "tiny" in target.packages


@pytest.mark.parametrize(
    "call",
    ["os.system('make')", pytest.param("subprocess.check_call(['make'])", marks=pytest.mark.wide)],
)
def test_a_script_that_has_make_run_nvcc_for_a_dropped_architecture(machine, call):
    target = Target(machine, is_bare=True)
    machine.write("pkg/kernel.cu", "__global__ void f(int* a) { *a = 1; }")
    compiles = "$(CUDA_HOME)/bin/nvcc -gencode arch=compute_37,code=compute_37 -c $< -o $@"
    machine.write("pkg/Makefile", f"kernel.o: kernel.cu\n\t{compiles}\n")
    write_pure(machine, f"import os, subprocess\n{call}\nos.stat('kernel.o')")
    machine.command(*target.uv, "./pkg").failed_with("Unsupported gpu architecture")
    run = target.run(*target.uv, "./pkg").succeeded()
    assert run.notices == ["arch-unsupported"]
    assert b"sm_80" in (machine.project / "pkg/kernel.o").read_bytes()


def test_a_script_that_imports_its_unbuilt_package(machine):
    target = Target(machine, is_bare=True)
    package = "from . import _native\nfrom .version import __version__\nLATE = _native.x\n"
    write_pure(machine, "from tiny import __version__ as VERSION", package)
    machine.write("pkg/tiny/version.py", "__version__ = '3.0'")
    assert_repaired(machine, target, "No module named 'tiny'")
    assert (target.site / "tiny-3.0.dist-info").exists()


def test_a_script_that_answers_the_failed_import_with_its_own_error(machine):
    target = Target(machine, is_bare=True)
    script = (
        "try:\n from tiny.version import VERSION\nexcept ImportError:\n raise OSError('no git')"
    )
    write_pure(machine, f"import sys; sys.path.insert(0, '')\n{script}", "import absent")
    machine.write("pkg/tiny/version.py", "VERSION = '3.0'")
    assert_repaired(machine, target, "no git")
    assert (target.site / "tiny-3.0.dist-info").exists()


def test_setup_requires_gets_the_dependencies_of_what_it_fetches(machine):
    target = Target(machine, "pip", "setuptools", "wheel", is_bare=True)
    target.offer("inner", "1.0", {"inner.py": ""})
    target.offer("outer", "2.0", {"outer.py": "import inner"}, needs="inner")
    machine.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=target.index)
    script = "from setuptools import setup\nsetup(name='tiny', setup_requires=['outer'])"
    machine.write("pkg/setup.py", f"{script}\nimport outer")
    command = (*target.pip, "--no-build-isolation", "./pkg")
    assert_repaired(machine, target, "No module named 'inner'", *command)
    assert not target.packages & {"inner", "outer"}


def test_a_value_that_needs_the_unbuilt_part_is_not_made_up(machine):
    target = Target(machine, is_bare=True)
    package = "__version__ = '0'\nfrom tiny_native import __version__\n"
    write_pure(machine, "from tiny import __version__ as VERSION", package)
    target.run(*target.uv, "./pkg").failed_with("No module named 'tiny_native'")
    assert target.packages == set()


@pytest.mark.parametrize("installer", ["uv", pytest.param("pip", marks=pytest.mark.wide)])
def test_a_script_that_starts_pip(machine, installer):
    target = Target(machine)
    target.offer("helper", "1.0", {"helper.py": "VERSION = '4.0'"})
    starts = "subprocess.check_call([sys.executable, '-m', 'pip', 'install', '-q', 'helper'])"
    write_pure(machine, f"import subprocess, sys\n{starts}\nfrom helper import VERSION")
    assert_repaired(machine, target, "No module named pip", *getattr(target, installer), "./pkg")
    assert [each.name for each in target.site.glob("*-info")] == ["tiny-4.0.dist-info"]


def test_what_a_shell_runs_after_pip_is_not_taken_for_a_package(machine):
    target = Target(machine, is_bare=True)
    for name in ("helper", "false"):
        target.offer(name, "1.0")
    starts = "subprocess.check_call(sys.executable + ' -m pip install helper\\nfalse', shell=True)"
    write_pure(machine, f"import subprocess, sys\n{starts}")
    assert target.run(*target.uv, "./pkg").failed_with("CalledProcessError").notices == []


def test_a_pip_that_was_killed_is_not_run_again(machine):
    target = Target(machine, "setuptools", is_bare=True)
    machine.write(target.site / "pip.py", "import signal; signal.raise_signal(signal.SIGTERM)")
    write_pure(machine, "")
    run = target.run("sh", "-c", f'cd pkg && "{target.python}" setup.py develop')
    assert run.failed_with("SIGTERM").notices == []


def test_develop_runs_uv_only_in_an_environment_of_uvs(machine):
    target = Target(machine, "setuptools", is_bare=True)
    machine.env["UV_OFFLINE"] = "1"
    config = target.prefix / "pyvenv.cfg"
    config.write_text(config.read_text().replace("uv =", "other ="))
    write_pure(machine, "")
    target.run("sh", "-c", f'cd pkg && "{target.python}" setup.py develop').failed_with("ensurepip")
    assert "tiny" not in target.packages


@pytest.mark.parametrize("has_pip", [pytest.param(True, marks=pytest.mark.wide), False])
def test_develop_sees_the_environment_as_it_once_did(machine, has_pip):
    target = Target(machine, "setuptools", *["pip"] * has_pip, is_bare=True)
    machine.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=target.links[2], UV_OFFLINE="1")
    (target.site / "helper.py").write_text("")
    write_pure(machine, "import helper")
    develop = ("sh", "-c", f'cd pkg && exec "{target.python}" setup.py develop')
    stock_says = "No module named 'helper'" if has_pip else "No module named pip"
    assert_repaired(machine, target, stock_says, *develop)
    machine.command(target.python, "-c", "import tiny").succeeded()


@pytest.mark.wide
def test_install_names_the_requirements_that_it_no_longer_fetches(machine):
    target = Target(machine)
    needs = ["torch", "absent>=1", "other; python_version < '3'"]
    call = f"setuptools.setup(name='tiny', py_modules=[], install_requires={needs})"
    machine.write("setup.py", f"import setuptools, torch\n{call}")
    run = target.run(target.python, "setup.py", "install").succeeded()
    assert run.warnings == ["build-dependency"]
    assert "requirements: absent left out" in run.stderr
