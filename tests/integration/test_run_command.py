"""`torchmend run -- COMMAND`, on commands that know nothing of torchmend."""

import shutil

import pytest

from harness import faults, tool
from harness.faults import CPU_SOURCES
from harness.packages import import_installed, pip_install, write_setup

TRAIN = f"from wkv_user import *\nprint(checked_facts(load_wkv(sources={CPU_SOURCES}))['name'])"


def under_torchmend(machine, *words, env=None):
    return machine.command("torchmend", "run", "--", *words, env=env)


def test_the_exit_status_is_passed_on(machine):
    assert under_torchmend(machine, "sh", "-c", "exit 7").status == 7
    assert machine.command("torchmend", "run").status == 2


@pytest.mark.parametrize(
    "launcher",
    [["python"], ["torchrun", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]],
    ids=["python", "torchrun"],
)
def test_a_script_is_repaired(machine, launcher):
    machine.append("wkv_cpu.cpp", "std::optional<int> steps;")
    machine.write("train.py", TRAIN)
    run = under_torchmend(machine, *launcher, "train.py").succeeded()
    assert "wkv" in run.stdout
    assert "include-omitted" in run.notices


def test_only_torchmend_is_exposed_and_the_sitecustomize_of_the_user_still_runs(machine):
    machine.write("mine/sitecustomize.py", "print('mine ran')")
    script = """
import importlib.util, sys
print("torchmend" in sys.modules or bool(importlib.util.find_spec("torchmend")))
print(importlib.util.find_spec("torch"))
"""
    child = ["sh", "-c", 'echo child; exec "$@"', "sh", tool("builder3.11") / "bin/python"]
    run = under_torchmend(machine, *child, "-c", script, env={"PYTHONPATH": "mine"})
    assert run.succeeded().stdout.partition("child\n")[2] == "mine ran\nTrue\nNone\n"


def test_an_uncaught_error_from_a_prebuilt_extension_is_explained(machine):
    source = "namespace c10 { void demangle(int); }\nstatic int called = (c10::demangle(1), 0);"
    machine.write("prebuilt.cpp", source)
    machine.command("g++", "-shared", "-fPIC", "prebuilt.cpp", "-o", "prebuilt.so").succeeded()
    run = under_torchmend(machine, "python", "-c", "import torch, prebuilt")
    run.failed_with("torch-abi-mismatch")
    assert "c10::demangle(int)" in run.stderr


@pytest.mark.wide_stacks("torch231")
def test_the_founding_failures_through_pip(machine):
    """All at once: stock torch's message for each is shown in test_founding_failures.py."""
    faults.remove_cudart(machine)
    faults.put_gcc16_first(machine)
    faults.supply_curand(machine)
    machine.append("wkv_cuda.cu", faults.HALF_KERNEL)
    machine.append("wkv_op.cpp", faults.CURAND_CALL)
    machine.env["TORCH_CUDA_ARCH_LIST"] = "5.2;8.0"
    machine.add_gpu(80)
    flags = {"cxx": [], "nvcc": faults.RWKV_FLAGS}
    write_setup(machine, extra_compile_args=flags, libraries=["curand"])
    assert pip_install(machine, stock=True).status != 0

    notices = set(pip_install(machine).succeeded().notices)
    assert {"library-not-found", "compiler-too-new", "flag-malformed"} <= notices
    assert {"arch-too-old", "arch-unsupported"} & notices

    shutil.rmtree(machine.cache)
    machine.env.pop("PYTHONPATH", None)
    machine.hide(machine.stack.site_packages / "torchmend", machine.env["TMPDIR"])
    assert import_installed(machine)["architectures"] == [80]


@pytest.mark.wide
def test_the_diagnosis_comes_last_although_pip_hides_the_build(machine):
    line = faults.cutlass_31_source(machine)
    write_setup(machine, include_dirs=[tool("cutlass38") / "include"])
    run = pip_install(machine).failed_with("TiledShape_MNK")
    ending = "\n".join(run.stderr.splitlines()[-25:])
    assert "error[dependency-version]" in ending
    assert f"wkv_cuda.cu:{line}" in ending
    assert "CUTLASS 3.8.0" in ending


def test_uv(machine):
    faults.remove_cudart(machine)
    write_setup(machine)
    options = ["--offline", "--no-build-isolation", "--no-deps", "--target", "../site"]
    run = under_torchmend(machine, tool("uv") / "bin/uv", "pip", "install", *options, ".")
    assert "library-not-found" in run.succeeded().notices
    assert import_installed(machine)["name"] == "wkv"
