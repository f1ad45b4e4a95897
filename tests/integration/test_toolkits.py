"""A CUDA_HOME that is unset, malformed, of the wrong version or incomplete."""

import pytest

from harness import assert_healthy, assert_refused, assert_repaired, tool
from harness.stacks import conda_toolkit

UNSET = "CUDA_HOME environment variable is not set"


def assert_toolkit_replaced(machine, stock_says, code):
    # CUDA_HOME is corrected before any build, so the notice is what shows it.
    machine.load(stock=True).failed_with(stock_says)
    run = machine.load()
    assert run.result["nvcc"] // 1000 == run.result["runtime"] // 1000 == machine.stack.cuda_major
    assert code in run.notices


@pytest.mark.both_stacks
def test_unset_with_a_versioned_system_folder(machine):
    del machine.env["CUDA_HOME"]
    machine.install_toolkit("12.1")
    machine.install_toolkit("13.2")
    assert_toolkit_replaced(machine, UNSET, "toolkit-not-found")


def test_unset_with_nvcc_on_path_needs_no_repair(machine):
    machine.prepend_path(machine.env.pop("CUDA_HOME") / "bin")
    assert_healthy(machine)


@pytest.mark.parametrize("form", ["{home}/bin", ":{home}", "/nowhere:{home}"])
def test_malformed(machine, form):
    machine.env["CUDA_HOME"] = form.format(home=machine.toolkit)
    assert_toolkit_replaced(machine, "nvcc", "toolkit-not-found")


def test_a_shim_on_path_misleads_torch(machine):
    machine.write_program("nvcc", f'exec {machine.env.pop("CUDA_HOME")}/bin/nvcc "$@"')
    machine.load(stock=True).failed_with("cannot find -lcudart")
    run = machine.load()
    assert run.result["runtime"] // 1000 == machine.stack.cuda_major
    assert run.notices


def test_wrong_major_version_while_the_right_one_is_installed(machine):
    machine.env["CUDA_HOME"] = machine.install_toolkit("12.1")
    machine.install_toolkit()
    assert_toolkit_replaced(machine, "libcudart.so.12: cannot open", "toolkit-mismatch")


def test_a_working_cuda_home_is_kept_beside_other_toolkits(machine):
    machine.install_toolkit()
    machine.install_toolkit("12.1")
    run = assert_healthy(machine)
    assert any(str(machine.toolkit) in word for word in run.compile_commands("wkv_cuda.cu")[0])


def test_only_another_major_version_is_offered_but_not_used(machine):
    del machine.env["CUDA_HOME"]
    machine.install_toolkit("12.1")
    run = assert_refused(machine, "toolkit-not-found")
    assert "/usr/local/cuda-12.1" in run.error["text"]
    assert run.compiles["wkv_cuda.cu"] == 0


def test_a_toolkit_from_the_wheels_of_pip(machine):
    del machine.env["CUDA_HOME"]
    machine.env["PYTHONPATH"] = tool("wheels132")
    assert_toolkit_replaced(machine, UNSET, "toolkit-not-found")


@pytest.mark.both_stacks
def test_a_conda_environment_keeps_its_headers_under_targets(machine):
    del machine.env["CUDA_HOME"]
    machine.env["CONDA_PREFIX"] = conda_toolkit(machine.stack.cuda)
    machine.prepend_path(machine.env["CONDA_PREFIX"] / "bin")
    machine.append("wkv_op.cpp", "#include <cuda_runtime.h>")
    assert_repaired(machine, "cuda_runtime.h: No such file", "cuda-header-missing")


def test_cuda_home_at_the_targets_folder_of_conda(machine):
    (machine.env["CUDA_HOME"],) = conda_toolkit("13.2").glob("targets/*")
    machine.load(stock=True).failed_with(": not found")
    run = machine.load()
    assert run.result["nvcc"] == 13020
    assert run.notices


@pytest.mark.both_stacks
def test_a_header_that_only_the_wheels_of_torch_have(machine):
    machine.append("wkv_cuda.cu", "#include <cusparse.h>")
    assert_repaired(machine, "cusparse.h: No such file", "cuda-header-missing")


@pytest.mark.parametrize("header", ["nv/target", "thrust/version.h"])
def test_a_cccl_header_from_a_wheel(machine, header):
    machine.env["CUDA_HOME"] = machine.make_toolkit(without=["cccl", "nv", "thrust", "cub", "cuda"])
    machine.env["PYTHONPATH"] = tool("wheels132")
    machine.append("wkv_cuda.cu", f"#include <{header}>")
    assert_repaired(machine, f"{header}: No such file", "cuda-header-missing")


@pytest.mark.stacks("torch231")
def test_a_header_of_another_cuda_version_is_not_used(machine):
    machine.env["CUDA_HOME"] = machine.make_toolkit(without=["thrust"])
    machine.env["PYTHONPATH"] = tool("wheels132")
    machine.append("wkv_cuda.cu", "#include <thrust/version.h>")
    assert " install " in assert_refused(machine, "cuda-header-missing").error["text"]


def test_the_other_headers_of_a_cuda_home_without_nvcc_stay_in_reach(machine):
    machine.install_toolkit()
    machine.env["CUDA_HOME"] = machine.write(machine.root / "env/include/own.h", "").parents[1]
    machine.append("wkv_cuda.cu", "#include <own.h>")
    assert_repaired(machine, "bin/nvcc", "toolkit-not-found")
