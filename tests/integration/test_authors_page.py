"""Runs each snippet of docs/authors.md, and the README's, as it is written there."""

import json
import re
import shutil

import pytest

from harness import CHECKOUT, faults
from harness.installs import Target

SOURCE = """\
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "op"};
PyMODINIT_FUNC PyInit_op() { return PyModule_Create(&definition); }
"""
NAME = "result = op and op.__name__"
NO_COMPILER = {"CXX": "/missing/g++", "TORCHMEND_REPAIR": "none"}


def snippets_in(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (CHECKOUT / page).read_text(), re.M | re.S)


# A new snippet stops this unpacking, and so cannot go untested.
OPTIONAL, SETUP, PROJECT, WITHOUT_EXTENSION, CATCHING, OWN_BUILDS, CI, STRICT_CI = (
    text for _, text in snippets_in("docs/authors.md")
)
(README,) = (text for language, text in snippets_in("README.md") if language == "python")


@pytest.fixture(autouse=True)
def _project(machine):
    shutil.rmtree(machine.project)
    machine.write("op.cpp", SOURCE)
    machine.write("kernel.cu", "__global__ void nothing() {}\n")
    machine.write("setup.py", SETUP)
    machine.write("pyproject.toml", PROJECT)


def test_an_optional_import(machine):
    absent = "import sys; sys.modules['torchmend'] = None\n"
    script = f"{absent}{OPTIONAL}{NAME}\ndel sys.modules['torchmend']"
    assert machine.python(script, stock=True).result == "op"
    run = machine.python(OPTIONAL + NAME, stock=True, env={"CXX": "/missing/g++"})
    assert (run.result, run.repairs) == ("op", ["compiler-not-found"])


def test_preflight_stops_a_setup_script_or_leaves_its_extension_out(machine):
    machine.env["TORCH_CUDA_ARCH_LIST"] = "7.0"
    build = ("python", "setup.py", "build_ext")
    assert machine.command(*build).failed_with("arch-unsupported").compiles == {}
    machine.write("setup.py", re.sub(r".*raise_for_errors.*\n", lambda _: WITHOUT_EXTENSION, SETUP))
    run = machine.command(*build).succeeded()
    assert "building without the extension:\nerror[arch-unsupported]" in run.stdout
    assert run.compiles == {}


def test_catching_errors(machine):
    assert machine.python(CATCHING + NAME).result == "op"
    line = machine.append("op.cpp", "int answer = misspelt;")
    facts = json.loads(machine.python(CATCHING).failed_with("CompileError").stdout)
    assert (facts["extension"], facts["diagnostics"][0]["line"]) == ("op", line)
    assert "misspelt" in facts["diagnostics"][0]["snippet"]

    run = machine.python(CATCHING + NAME, env=NO_COMPILER)
    assert run.result is None and "because of compiler-not-found" in run.stderr
    run = machine.python(CATCHING + NAME, env={"TORCHMEND": "off"})
    assert run.result is None and "using plain PyTorch: Error building" in run.stderr


def test_the_readme(machine):
    assert machine.python(README + NAME).result == "op"
    line = machine.append("op.cpp", "int answer = misspelt;")
    said = machine.python(README).succeeded().stdout
    assert said == f"source-error {machine.project}/op.cpp {line}\n"
    assert machine.python(README, env=NO_COMPILER).error["code"] == "compiler-not-found"


def test_the_patch_for_ones_own_builds_alone(machine):
    script = f"{OWN_BUILDS}print(load_op().__name__)\nload(name='other', sources=['op.cpp'])"
    run = machine.python(script, env={"CXX": "/missing/g++"})
    assert (run.stdout, run.notices) == ("op\n", ["compiler-not-found"])
    assert "BuildError" not in run.error["types"]


@pytest.mark.wide
def test_ci(machine):
    target = Target(machine)
    machine.prepend_path(target.python.parent)
    machine.env["PIP_NO_INDEX"] = "1"
    faults.put_gcc16_first(machine)
    machine.command("sh", "-ec", STRICT_CI).failed_with("error[compiler-too-new]")

    shutil.rmtree(machine.project / "build", ignore_errors=True)
    assert machine.command("sh", "-ec", CI).succeeded().compiles["kernel.cu"] == 1
    report = json.loads((machine.project / "build.json").read_text())
    assert report["ok"] and "compiler-too-new" in [each["code"] for each in report["repairs"]]
    machine.command("python", "-Ic", "import torch, op").succeeded()

    shutil.rmtree(machine.project / "build")
    assert machine.command("sh", "-ec", CI).succeeded().compiles == {}
