"""Libraries that the linker does not find."""

import re
import shutil
from pathlib import Path

import pytest

from harness import assert_healthy, assert_refused, assert_repaired, faults, tool
from harness.faults import CPU_SOURCES
from harness.shared_fixtures import build_native

DRIVER_CALL = """
extern "C" int cuDriverGetVersion(int*);
int driver_version() { int version = 0; cuDriverGetVersion(&version); return version; }
"""


def run_time_path(machine, library):
    dynamic = machine.command("readelf", "-d", library).succeeded().stdout
    return ":".join(re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic))


def test_a_library_in_the_toolkit_serves_a_build_without_cuda_sources(machine):
    home = machine.env["CUDA_HOME"] = machine.make_toolkit()
    (curand,) = tool("wheels132").glob("nvidia/*/lib/libcurand.so.10")
    (home / "lib64/libcurand.so.10").symlink_to(curand)
    (home / "lib64/libcurand.so").symlink_to("libcurand.so.10")
    machine.append("wkv_cpu.cpp", faults.CURAND_CALL)
    arguments = {"sources": CPU_SOURCES, "extra_ldflags": ["-lcurand"]}
    run = assert_repaired(machine, "cannot find -lcurand", "library-not-found", **arguments)
    path = run_time_path(machine, run.result["file"])
    assert str(machine.cache) not in path
    assert str(machine.env["TMPDIR"]) not in path


def test_a_library_on_the_users_own_path_needs_no_repair(machine):
    machine.env["LIBRARY_PATH"] = machine.toolkit / "lib64"
    assert_healthy(machine, sources=CPU_SOURCES, extra_ldflags=["-lcudart"])


def test_the_runtime_of_another_major_version_is_passed_over(machine):
    faults.remove_cudart(machine)
    machine.env["LD_LIBRARY_PATH"] = machine.install_toolkit("12.1") / "lib64"
    run = assert_repaired(machine, "cannot find -lcudart", "library-not-found")
    assert run.result["runtime"] // 1000 == 13


def test_a_library_of_another_major_version_is_named_but_not_linked(machine):
    machine.install_toolkit("12.1")
    library = machine.usr_local / "cuda-12.1/lib64/libnppc.so.12"
    build_native("fake_driver.cpp", library, "-Wl,-soname,libnppc.so.12")
    run = assert_refused(machine, "library-not-found", extra_ldflags=["-lnppc"])
    assert "/usr/local/cuda-12.1" in run.error["text"]


def test_only_the_missing_library_of_a_conda_environment_is_exposed(machine):
    folder = machine.folder("conda/lib")
    machine.folder("conda/conda-meta")
    build_native("fake_driver.cpp", folder / "libhelper.so", "-Wl,-soname,libhelper.so")
    machine.write(folder / "libm.so", "this would break any link that saw it")
    machine.env["CONDA_PREFIX"] = folder.parent
    machine.append("wkv_cpu.cpp", DRIVER_CALL)
    arguments = {"sources": CPU_SOURCES, "extra_ldflags": ["-lhelper"]}
    assert_repaired(machine, "cannot find -lhelper", "library-not-found", **arguments)


def test_lcuda_links_through_the_stub_which_stays_off_the_run_time_path(machine):
    home = machine.env["CUDA_HOME"] = machine.make_toolkit(without=["stubs"])
    (home / "lib64/stubs").mkdir()
    shutil.copy(machine.add_gpu(80), home / "lib64/stubs/libcuda.so")
    machine.append("wkv_op.cpp", DRIVER_CALL)
    run = assert_repaired(
        machine, "cannot find -lcuda", "library-not-found", extra_ldflags=["-lcuda"]
    )
    assert "stubs" not in run_time_path(machine, run.result["file"])


def test_lcuda_links_through_the_folder_of_wsl(machine):
    driver = machine.folder("usr_lib/wsl/lib") / "libcuda.so.1"
    build_native("fake_driver.cpp", driver, "-Wl,-soname,libcuda.so.1")
    machine.overlay(machine.folder("usr_lib"), "/usr/lib")
    arguments = {"sources": CPU_SOURCES, "extra_ldflags": ["-lcuda"]}
    assert_repaired(machine, "cannot find -lcuda", "library-not-found", **arguments)


def test_a_toolkit_that_a_repair_chose_is_not_linked_to_another_runtime(machine):
    machine.install_toolkit(without=["libcudart*"])
    (older,) = tool("cuda121").glob("targets/*/lib/libcudart.so")
    machine.env["LIBRARY_PATH"] = older.parent
    machine.env["CUDA_HOME"] = "/gone"
    run = assert_repaired(machine, "/gone/bin/nvcc", "toolkit-not-found")
    assert run.result["runtime"] // 1000 == machine.stack.cuda_major


def test_a_damaged_runtime_is_passed_over(machine):
    faults.remove_cudart(machine)
    machine.write(machine.env["CUDA_HOME"] / "lib64/libcudart.so", "\x7fELF\x02\x01\x01")
    run = assert_repaired(machine, "libcudart.so: file not recognized", "library-corrupt")
    assert run.result["runtime"] // 1000 == machine.stack.cuda_major


def test_a_library_that_links_but_is_off_the_loaders_path(machine):
    machine.write("helper.cpp", "int helper() { return 1; }")
    soname = "-Wl,-soname,libhelper.so"  # in a temporary folder, only this lets a preload count
    machine.command("g++", "-shared", soname, "helper.cpp", "-o", "libhelper.so").succeeded()
    machine.append("wkv_cpu.cpp", "int helper();\nstatic int used = helper();")
    arguments = {"sources": CPU_SOURCES, "extra_ldflags": [f"-L{machine.project}", "-lhelper"]}
    assert_repaired(machine, "libhelper.so: cannot open", "runtime-library-not-found", **arguments)


@pytest.mark.stacks("torch231")
def test_another_cudas_runtime_in_a_default_folder_is_passed_over(machine):
    faults.remove_cudart(machine)
    (newer,) = tool("cuda132").glob("targets/*/lib/libcudart.so")
    machine.env.update(LIBRARY_PATH=newer.parent, LD_LIBRARY_PATH=newer.parent)

    def runtimes(run):
        binary = Path(run.result["file"]).read_bytes()
        return set(re.findall(rb"libcudart\.so\.(\d+)", binary))

    assert runtimes(machine.load(stock=True)) == {b"13"}
    assert runtimes(machine.load(env={"TORCHMEND_REPAIR": "none"})) == {b"13"}
    run = machine.load()
    assert (runtimes(run), run.notices) == ({b"12"}, ["library-not-found"])
    assert runtimes(machine.load(extra_ldflags=["-Wl,-L/any"])) == {b"12"}
    advised = run.report["repairs"][0]["permanent_fix"].partition("link flags with ")[2]
    assert machine.load(stock=True, extra_ldflags=[advised]).result["runtime"] // 1000 == 12
