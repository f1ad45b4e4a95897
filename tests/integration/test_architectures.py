"""Architecture lists, from the environment and from flags."""

import pytest

from harness import assert_healthy, assert_refused, assert_repaired, faults

ASYNC_COPY = '__global__ void wait_for_copies() { asm volatile("cp.async.wait_all;"); }'
BFLOAT_KERNEL = """
#include <cuda_bf16.h>
__global__ void square(__nv_bfloat16* x) { *x = __hmul(*x, *x); }
"""
DOUBLE_ATOMIC = "__global__ void count(double* sum) { atomicAdd(sum, 1.0); }"


def embeds_ptx(run):
    command = " ".join(run.compile_commands("wkv_cuda.cu")[-1])
    return "compute_" in "".join(part.split()[0] for part in command.split("code=")[1:])


@pytest.mark.wide_stacks("torch231")
def test_no_gpu_and_no_list(machine):
    del machine.env["TORCH_CUDA_ARCH_LIST"]
    run = assert_repaired(machine, "IndexError", "arch-unset")
    assert {80, 90} <= set(run.result["architectures"])
    assert embeds_ptx(run)


@pytest.mark.parametrize("typed", ["8.0,8.6", "8.0  8.6;", "sm_80;sm_86", "80 86"])
def test_a_list_as_people_type_it(machine, typed):
    machine.env["TORCH_CUDA_ARCH_LIST"] = typed
    run = assert_repaired(machine, "Unknown CUDA arch", "arch-unsupported")
    assert run.result["architectures"] == [80, 86]


def test_a_list_in_the_form_of_torch_needs_no_repair(machine):
    machine.env["TORCH_CUDA_ARCH_LIST"] = "Turing 8.0+PTX"
    assert assert_healthy(machine).result["architectures"] == [75, 80]


def test_a_list_that_means_nothing_is_refused_as_the_type_that_torch_raises(machine):
    machine.env["TORCH_CUDA_ARCH_LIST"] = "banana"
    error = assert_refused(machine, "arch-unsupported").error
    assert "ValueError" in error["types"]
    assert "banana" in error["text"]


def test_a_dropped_architecture_in_gencode_flags(machine):
    flags = ["-gencode", "arch=compute_70,code=sm_70", "-gencode=arch=compute_80,code=sm_80"]
    run = assert_repaired(
        machine, "Unsupported gpu architecture", "arch-unsupported", extra_cuda_cflags=flags
    )
    assert run.result["architectures"] == [80]


def test_an_architecture_that_the_gpu_needs_is_not_dropped(machine):
    machine.env["TORCH_CUDA_ARCH_LIST"] = "7.0;8.0"
    machine.add_gpu(70)
    assert_refused(machine, "arch-unsupported")


@pytest.mark.stacks("torch231")
def test_an_architecture_too_new_for_torch_and_nvcc_is_served_by_ptx(machine):
    machine.env["TORCH_CUDA_ARCH_LIST"] = "12.0"
    run = assert_repaired(machine, "Unknown CUDA arch", "arch-unsupported")
    assert run.result["architectures"] == [90]
    assert embeds_ptx(run)


def test_an_architecture_too_new_for_nvcc_alone_is_served_by_ptx(machine):
    machine.env["TORCH_CUDA_ARCH_LIST"] = "10.7"
    run = assert_repaired(machine, "Unsupported gpu architecture", "arch-unsupported")
    assert max(run.result["architectures"]) < 107
    assert embeds_ptx(run)


@pytest.mark.stacks("torch231")
@pytest.mark.parametrize(
    ("kernel", "listed", "says", "kept"),
    [
        (BFLOAT_KERNEL, "7.5;8.0", '"__hmul" is undefined', [80]),
        (DOUBLE_ATOMIC, "5.2;6.0", 'overloaded function "atomicAdd"', [60]),
        (ASYNC_COPY, "7.5;8.0;9.0", "requires .target sm_80", [80, 90]),
    ],
    ids=["bf16", "atomic", "ptx"],
)
def test_code_that_needs_a_newer_target(machine, kernel, listed, says, kept):
    machine.append("wkv_cuda.cu", kernel)
    machine.env["TORCH_CUDA_ARCH_LIST"] = listed
    assert assert_repaired(machine, says, "arch-too-old").result["architectures"] == kept


@pytest.mark.stacks("torch231")
def test_an_old_architecture_that_compiles_is_kept(machine):
    machine.append("wkv_cuda.cu", faults.HALF_KERNEL)
    machine.env["TORCH_CUDA_ARCH_LIST"] = "5.3;8.0"
    assert assert_healthy(machine).result["architectures"] == [53, 80]


def test_a_stray_arch_in_another_flag_switches_the_list_off(machine):
    machine.append("wkv_cuda.cu", ASYNC_COPY)
    flags = [f"-I{machine.folder('research')}"]
    machine.load(stock=True, extra_cuda_cflags=flags).failed_with("requires .target sm_80")
    run = machine.load(extra_cuda_cflags=flags)
    assert run.result["architectures"] == [80]
    assert run.repairs


def test_a_real_arch_flag_still_replaces_the_list(machine):
    run = assert_healthy(machine, extra_cuda_cflags=["-arch=sm_90"])
    assert run.result["architectures"] == [90]


def test_a_build_that_cannot_run_on_the_gpu_gets_a_warning(machine):
    machine.add_gpu(90)
    run = machine.load()
    assert run.result["architectures"] == [80]
    assert run.warnings == ["no-kernel-image"]


@pytest.mark.parametrize(
    ("gpu", "variables"),
    [(86, {}), (90, {"TORCH_CUDA_ARCH_LIST": "8.0+PTX"}), (90, {"CUDA_VISIBLE_DEVICES": ""})],
    ids=["same-major", "ptx", "gpu-hidden"],
)
def test_a_build_that_can_run_gets_no_warning(machine, gpu, variables):
    machine.add_gpu(gpu)
    assert_healthy(machine, env=variables)
