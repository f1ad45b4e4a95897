"""A working toolkit that cannot build this code, while another installed one can."""

import pytest

from harness import assert_healthy, assert_refused, assert_repaired

NEEDS_CUDA_128 = "#include <cuda_fp4.h>"


@pytest.mark.stacks("torch231")
def test_a_newer_toolkit_of_the_same_major_version_is_used(machine):
    machine.install_toolkit("13.2")
    newer = machine.install_toolkit("12.9")
    machine.append("wkv_cuda.cu", NEEDS_CUDA_128)
    run = assert_repaired(machine, "cuda_fp4.h: No such file", "toolkit-too-old")
    assert run.result["nvcc"] == 12090
    assert not any(str(machine.toolkit) in word for word in run.compile_commands("wkv_cuda.cu")[-1])
    assert run.report["repairs"][0]["permanent_fix"] == f"export CUDA_HOME={newer}"


@pytest.mark.stacks("torch231")
def test_a_newer_toolkit_of_another_major_version_is_only_offered(machine):
    machine.install_toolkit("13.2")
    machine.append("wkv_cuda.cu", NEEDS_CUDA_128)
    repairs = assert_refused(machine, "toolkit-too-old").error["repairs"]
    assert [(repair["grade"], repair["outcome"]) for repair in repairs] == [("risky", "proposed")]


def test_an_older_toolkit_serves_a_gpu_that_nvcc_has_dropped(machine):
    machine.install_toolkit("12.1")
    machine.add_gpu(70)
    machine.env["TORCH_CUDA_ARCH_LIST"] = "7.0"
    assert "/usr/local/cuda-12.1" in assert_refused(machine, "arch-unsupported").error["text"]
    machine.env["TORCHMEND_REPAIR"] = "risky"
    run = assert_repaired(machine, "Unsupported gpu architecture", "arch-unsupported")
    facts = run.result
    assert (facts["nvcc"], facts["runtime"], facts["architectures"]) == (12010, 12010, [70])


@pytest.mark.stacks("torch231")
def test_a_toolkit_that_can_build_the_code_is_kept(machine):
    machine.install_toolkit("12.9")
    assert assert_healthy(machine).result["nvcc"] == 12010
