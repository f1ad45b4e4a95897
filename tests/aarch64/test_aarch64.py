"""Builds on aarch64. `tools/test --aarch64` starts pytest itself there, under qemu-user.

Emulated compilers are slow, so no source includes more of torch than one header of c10.
"""

import platform
import re
import subprocess
from pathlib import Path

import pytest

import torchmend
from harness import assert_healthy, assert_refused, assert_repaired, faults, installs, tool
from harness.porting import assert_ported, write_loader
from harness.shared_fixtures import build_native

# These run here as they are.
from integration.test_founding_failures import (  # noqa: F401
    test_cannot_find_lcudart,
    test_cannot_find_lcurand,
    test_cutlass_member_that_was_removed,
    test_hisnan_with_a_list_that_starts_at_52,
    test_unsupported_gnu_version,
)

pytestmark = pytest.mark.aarch64

OLD_CHECK = """
#include <c10/util/Exception.h>
#include "expect.h"

extern "C" const char* check() {
  EXPECT(THROWN(AT_CHECK(true, "fine")).empty());
  EXPECT(says(THROWN(AT_CHECK(false, "rank ", 3)), "rank 3"));
  return false_claims.c_str();
}
"""
CHECKSUM = """
#include <arm_acle.h>
unsigned checksum(unsigned sum, unsigned word) { return __crc32w(sum, word); }
"""


@pytest.fixture
def machine(machine):
    machine.env["OMP_NUM_THREADS"] = "1"  # with more, `import torch` crashes under qemu
    return machine


def test_this_is_aarch64_and_the_wheel_suits_pages_of_64_kib():
    """Kernels for Grace often have such pages, and refuse a file that is aligned to less."""
    assert platform.machine() == "aarch64"
    package = Path(torchmend.__file__).parent
    for file in (*package.glob("_core*.so"), package / "_launcher"):
        headers = subprocess.check_output(["readelf", "-lW", file], text=True)
        assert set(re.findall(r"LOAD .* (\w+)\n", headers)) == {"0x10000"}


def test_a_removed_macro(machine):
    machine.write("old.cc", OLD_CHECK)
    write_loader(machine, "old.cc")
    assert_ported(machine, "AT_CHECK", "torch-api-removed")


def test_flags_for_x86_are_left_out(machine):
    flags = {
        "extra_cflags": ["-mavx2", "-march=haswell", "-mtune=generic"],
        "extra_cuda_cflags": ["-Xcompiler=-mfma,-Wall"],
    }
    run = assert_repaired(machine, "-mavx2", "flag-unsupported", **flags)
    assert "left out -mavx2 -march=haswell -mfma," in run.stderr
    assert "-mtune=generic" in run.compile_commands("wkv_op.cpp")[-1]
    assert "-Xcompiler -Wall" in " ".join(run.compile_commands("wkv_cuda.cu")[-1])


def test_a_misspelt_flag_for_arm_is_not_left_out(machine):
    flags = ["-march=armv8.2-b"]
    assert_refused(machine, "flag-unsupported", sources=faults.CPU_SOURCES, extra_cflags=flags)


def test_intrinsics_for_x86_are_explained(machine):
    machine.append("wkv_cpu.cpp", "#include <immintrin.h>")
    error = assert_refused(machine, "header-missing", sources=faults.CPU_SOURCES).error
    assert "#ifdef __x86_64__" in error["text"]


def test_the_flag_that_is_advised_for_an_intrinsic_works(machine):
    machine.append("wkv_cpu.cpp", CHECKSUM)
    error = assert_refused(machine, "instruction-set", sources=faults.CPU_SOURCES).error
    (flag,) = re.findall(r"pass (\S+),", error["text"])
    assert_healthy(machine, sources=faults.CPU_SOURCES, extra_cflags=[flag])


def test_lcuda_links_through_the_folder_of_a_jetson(machine):
    driver = machine.folder("libraries/nvidia") / "libcuda.so.1"
    build_native("fake_driver.cpp", driver, "-Wl,-soname,libcuda.so.1")
    machine.overlay(machine.folder("libraries"), "/usr/lib/aarch64-linux-gnu")
    arguments = {"sources": faults.CPU_SOURCES, "extra_ldflags": ["-lcuda"]}
    assert_repaired(machine, "cannot find -lcuda", "library-not-found", **arguments)


def test_an_isolated_build_under_pip_is_lent_torch(machine):
    installs.write_package(machine)
    pip = ["python", "-m", "pip", "install", "--no-index", "-f", tool("wheelhouse")]
    pip += ["--target", "../site", "./pkg"]
    machine.command(*pip).failed_with("No module named 'torch'")
    run = machine.command("torchmend", "run", "--", *pip).succeeded()
    assert run.notices == ["build-isolation"]
    script = f"import sys; sys.path.insert(0, '../site'); {installs.IS_FOR_THIS_TORCH}"
    machine.python(script, stock=True).succeeded()
