"""What CUDA 13 changed besides names: where CCCL lies, kernel templates, and bundled copies."""

import shutil

import pytest

from harness import packages
from harness.porting import apply_patch, assert_ported, run_loader, write_loader
from harness.stacks import conda_toolkit

EMPTY_CHECK = 'extern "C" const char* check() { return ""; }\n'
LAUNCH = """
template <typename T> __global__ void fill(T* data);
void launch(float* data) { fill<<<1, 1>>>(data); }
"""
KERNEL = """
template <typename T> __global__ void fill(T* data) { *data = 1; }
template __global__ void fill(float*);
"""
BLOCK_SUM = """
#include {header}
#include <thrust/reduce.h>
__global__ void add(int* data) {{
  __shared__ cub::WarpReduce<int>::TempStorage storage;
  *data = cub::WarpReduce<int>(storage).Reduce(*data, cub::Sum());
}}
extern "C" const char* check() {{ return CUB_VERSION >= 300000 ? "" : "the old CUB"; }}
"""


def test_a_cxx_file_finds_the_headers_that_moved(machine):
    machine.write("version.cc", "#include <thrust/version.h>\n" + EMPTY_CHECK)
    write_loader(machine, "version.cc", with_cuda=True)
    assert_ported(machine, "thrust/version.h: No such file", "cuda-header-missing")


def test_a_kernel_template_that_another_file_instantiates(machine):
    machine.write("launch.cu", LAUNCH + EMPTY_CHECK)
    machine.write("kernel.cu", KERNEL)
    write_loader(machine, "launch.cu", "kernel.cu")
    assert_ported(machine, "hidden symbol", "undefined-symbol")


def test_the_same_under_setuptools_which_links_apart(machine):
    machine.append("wkv_cuda.cu", LAUNCH)
    machine.write("kernel.cu", KERNEL)
    packages.write_setup(machine, sources=["wkv_op.cpp", "wkv_cuda.cu", "kernel.cu"])
    packages.build_ext(machine, stock=True).failed_with("hidden symbol")
    assert packages.build_ext(machine).succeeded().notices == ["undefined-symbol"]
    assert packages.import_installed(machine)["name"] == "wkv"


def test_a_kernel_template_that_no_file_instantiates_stays_an_error(machine):
    machine.write("launch.cu", LAUNCH + EMPTY_CHECK)
    write_loader(machine, "launch.cu")
    assert run_loader(machine).error["code"] == "undefined-symbol"


def test_a_lerp_that_cxx_20_has_too(machine):
    own = "__host__ __device__ float lerp(float t, float a, float b) { return a + t * (b - a); }"
    check = 'extern "C" const char* check() { return lerp(0.5F, 2.F, 4.F) == 3 ? "" : "lerp"; }'
    machine.write("blend.cu", f"#include <math.h>\ninline {own}\n{check}\n")
    write_loader(machine, "blend.cu")
    assert_ported(machine, "lerp", "cuda-api-removed")


@pytest.mark.parametrize(
    ("header", "folders"),
    [
        ("<cub/warp/warp_reduce.cuh>", ["third_party"]),
        pytest.param('"third_party/cub/warp/warp_reduce.cuh"', [], marks=pytest.mark.wide),
    ],
    ids=["on-the-path", "by-its-path"],
)
def test_a_bundled_cub_gives_way_to_the_toolkits(machine, header, folders):
    (old,) = conda_toolkit("12.1").glob("targets/*/include/cub")
    shutil.copytree(old, machine.project / "third_party/cub")
    machine.write("sum.cu", BLOCK_SUM.format(header=header))
    write_loader(machine, "sum.cu", extra_include_paths=folders)
    run_loader(machine, stock=True).failed_with("error")
    run = run_loader(machine)
    assert run.result == ""
    assert "in place of the project's copy" in run.stderr
    apply_patch(machine)
    assert run_loader(machine, stock=True).result == ""
