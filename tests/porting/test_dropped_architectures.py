"""A project that asks only for architectures which nvcc has dropped."""

import pytest

from harness import assert_refused, assert_repaired, packages
from harness.porting import apply_patch

SM_35 = {"extra_cuda_cflags": ["-arch=sm_35"]}
NO_PTX = {"extra_cuda_cflags": ["-gencode=arch=compute_70,code=sm_70"]}
OVERWRITE = 'import os; os.environ["TORCH_CUDA_ARCH_LIST"] = "{}"'


def test_the_users_list_is_built_and_a_new_list_builds_again(machine):
    run = assert_repaired(machine, "Unsupported gpu architecture", "arch-unsupported", **SM_35)
    assert run.result["architectures"] == [80]
    assert "lockstep" not in run.stderr
    run = machine.load(env={"TORCH_CUDA_ARCH_LIST": "9.0"}, **SM_35)
    assert run.result["architectures"] == [90]


def test_without_a_list_the_visible_gpu_is_built(machine):
    del machine.env["TORCH_CUDA_ARCH_LIST"]
    machine.add_gpu(90)
    run = machine.load(**NO_PTX)
    assert run.result["architectures"] == [90]
    assert "lockstep" not in run.stderr


def test_with_neither_only_a_request_with_ptx_is_served(machine):
    del machine.env["TORCH_CUDA_ARCH_LIST"]
    assert machine.load(**SM_35).result["architectures"] == [75]
    text = assert_refused(machine, "arch-unsupported", **NO_PTX).error["text"]
    assert "export TORCH_CUDA_ARCH_LIST=8.0" in text
    assert machine.load(env={"TORCH_CUDA_ARCH_LIST": "8.0"}, **NO_PTX).result["architectures"] == [
        80
    ]


def test_a_list_that_ends_before_the_visible_gpu_gains_it(machine):
    machine.add_gpu(90)
    flags = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (61, 75)]
    packages.write_setup(machine, extra_compile_args={"cxx": [], "nvcc": flags})
    assert packages.build_ext(machine).succeeded().warnings == []
    assert packages.import_installed(machine)["architectures"] == [75, 90]
    assert "compute_90,code=sm_90" in apply_patch(machine).stdout


def test_a_gpu_that_needs_the_dropped_one_gets_the_older_toolkit(machine):
    machine.add_gpu(70)
    machine.install_toolkit("12.1")
    text = assert_refused(machine, "arch-unsupported", **NO_PTX).error["text"]
    assert "would have used CUDA 12.1" in text


@pytest.mark.parametrize(("listed", "built"), [("5.0;7.5", [75]), ("3.7+PTX;6.0", [80])])
def test_a_setup_py_that_overwrites_the_list_is_told_the_edit(machine, listed, built):
    packages.write_setup(machine, preamble=OVERWRITE.format(listed))
    run = machine.command(
        "torchmend", "run", "--", "python", "setup.py", "build_ext", "-b", "../site"
    )
    assert "setup.py:4 overwrites TORCH_CUDA_ARCH_LIST" in run.succeeded().stderr
    assert "export TORCH_CUDA_ARCH_LIST" not in run.stderr
    assert packages.import_installed(machine)["architectures"] == built
    apply_patch(machine)
    packages.build_ext(machine, stock=True).succeeded()


@pytest.mark.parametrize(
    ("body", "relies"),
    [
        ("v[t] += v[t + 16]; v[t] += v[t + 8];", True),
        ("for (int s = 16; s > 0; s /= 2) { v[t] = v[t] + v[t + s]; } __syncthreads();", True),
        (
            "for (int s = 16; s > 0; s /= 2) { if (t < s) v[t] += v[t + s]; __syncthreads(); }",
            False,
        ),
    ],
)
def test_code_that_relies_on_lockstep_is_moved_only_on_request(machine, body, relies):
    machine.append("wkv_cuda.cu", f"__device__ void sum(volatile float* v, int t) {{ {body} }}")
    if relies:
        assert "lockstep" in assert_refused(machine, "arch-unsupported", **SM_35).error["text"]
    run = machine.load(env={"TORCHMEND_REPAIR": "risky"}, **SM_35).succeeded()
    assert [each["grade"] for each in run.report["repairs"]] == ["risky" if relies else "safe"]


def test_in_an_image_build_the_users_own_list_is_not_cut(machine):
    machine.env["TORCH_CUDA_ARCH_LIST"] = "7.0;8.0"
    packages.write_setup(machine)
    assert "no GPU is visible" in packages.build_ext(machine).error["text"]
