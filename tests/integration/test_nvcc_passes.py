"""nvcc's passes side by side give what nvcc gives."""

import re
import subprocess

import pytest

from harness.miniature import Miniature

KERNEL = """
#include <torch/extension.h>
#include "own.h"
namespace { __device__ int hidden; __global__ void kernel(int* out) { *out = hidden++ + OWN; } }
"""
EXPORTS = KERNEL + "void run(int* out) { kernel<<<1, 1>>>(out); }"
pytestmark = pytest.mark.wide_stacks("torch231")


@pytest.fixture
def miniature(machine):
    machine.write("own.h", "#define OWN 1\n")
    return Miniature(machine)


def build(miniature, start=EXPORTS, **arguments):
    return miniature.build("a", "OWN", start, ".cu", verbose=True, **arguments)


def front_ends(run):
    return [each.name for each in run.processes if each.name in ("cudafe++", "cicc")]


def contents(library):
    """All sections but the build's id, which covers the names of nvcc's temporary files."""
    dump = subprocess.check_output(["objdump", "-s", library], text=True)
    return [part for part in dump.split("Contents of section ")[1:] if "build-id" not in part]


@pytest.mark.both_stacks
@pytest.mark.parametrize(
    "architectures", ["8.0", pytest.param("8.0;9.0+PTX", marks=pytest.mark.wide)]
)
def test_the_library_is_the_same_and_its_headers_are_watched(miniature, architectures):
    machine = miniature.machine
    machine.env["TORCH_CUDA_ARCH_LIST"] = architectures
    whole = {"extra_cuda_cflags": ["-Xcompiler=-Werror"]}  # so that the headers are not narrowed
    stock = build(miniature, stock=True, **whole).succeeded()
    ours = build(miniature, **whole).succeeded()
    assert "passes ran side by side" in ours.stdout
    assert sorted(front_ends(ours)) == sorted(front_ends(stock))
    stock_library = machine.root / "stock-extensions/a/a.so"
    assert contents(machine.extensions / "a/a.so") == contents(stock_library)
    machine.write("own.h", "#define OWN 2\n")
    assert build(miniature, **whole).result == 2


def test_a_file_that_exports_nothing_gets_one_id_for_host_and_device(miniature):
    machine = miniature.machine
    machine.write("a.cu", KERNEL + "static int launched = (kernel<<<1, 1>>>(nullptr), 0);")
    call = "load('a', ['a.cu'], is_python_module=False, verbose=True)"
    run = machine.python(f"from torch.utils.cpp_extension import load\n{call}").succeeded()
    assert "passes ran side by side" in run.stdout
    library = (machine.extensions / "a/a.so").read_bytes()
    assert len(set(re.findall(rb"_GLOBAL__N__\w+?_a_cu_\w+?6kernel", library))) == 1


@pytest.mark.parametrize(
    ("condition", "flags"), [("1", []), ("defined(__CUDA_ARCH__)", []), ("1", ["--threads", "4"])]
)
def test_an_error_reads_as_nvccs_own(miniature, condition, flags):
    start = f"{EXPORTS}\n#if {condition}\nint broken = ;\n#endif"
    ours = build(miniature, start, extra_cuda_cflags=flags).error
    alone = build(miniature, start, env={"MAX_JOBS": "1"}).error
    assert ours["diagnostics"] == alone["diagnostics"]
    assert ours["log"].count("expected an expression") == 1


@pytest.mark.parametrize("setting", [{"MAX_JOBS": "1"}, {"NVCC_APPEND_FLAGS": "--threads 1"}])
def test_the_users_limits_are_respected(miniature, setting):
    assert "side by side" not in build(miniature, env=setting).succeeded().stdout


def test_a_projects_own_threads_serve_the_host_pass_too(miniature):
    run = build(miniature, extra_cuda_cflags=["--threads", "4", "-Xptxas=-v"])
    assert (run.result, "side by side" in run.stdout) == (1, True)
    assert "ptxas info" in run.stdout
    assert "redefinition" not in run.stdout
    assert "side by side" not in build(miniature, extra_cuda_cflags=["--threads", "1"]).stdout
