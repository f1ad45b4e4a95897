"""Compilers, launchers, linkers and ninja."""

import shutil
from pathlib import Path

import pytest

from harness import assert_healthy, assert_refused, assert_repaired, faults, tool
from harness.faults import CPU_SOURCES, NEEDS_NEW_LIBSTDCXX
from harness.stacks import require


@pytest.mark.both_stacks
def test_a_compiler_too_old_for_torch(machine):
    machine.prepend_path(tool("gcc8") / "bin")
    machine.append("wkv_cpu.cpp", "#include <c10/util/C++17.h>")
    says = "too old version of GCC" if machine.stack.name == "torch231" else "-std=c++20"
    run = assert_repaired(machine, says, "compiler-too-old", sources=CPU_SOURCES)
    assert run.result["gcc"] != 8


@pytest.mark.stacks("torch231")
def test_an_old_compiler_that_does_the_job_is_kept(machine):
    machine.prepend_path(tool("gcc8") / "bin")
    run = machine.load(sources=CPU_SOURCES)
    assert (run.result["gcc"], run.repairs) == (8, [])


def test_a_new_compiler_is_kept_where_nvcc_is_not_involved(machine):
    faults.put_gcc16_first(machine)
    assert assert_healthy(machine, sources=CPU_SOURCES).result["gcc"] == 16


def test_a_ccbin_flag_of_the_client_is_replaced(machine):
    flags = ["-ccbin", tool("gcc16") / "bin/g++"]
    assert_repaired(machine, "unsupported GNU version", "compiler-too-new", extra_cuda_cflags=flags)


@pytest.mark.parametrize("place", ["bin/g++-12", "opt/rh/gcc-toolset-12/root/usr/bin/g++"])
def test_a_supported_compiler_is_found(machine, place):
    faults.put_gcc16_first(machine)
    system_compiler = Path(shutil.which("g++")).resolve()
    # The driver finds the rest of gcc relative to itself.
    private = machine.folder("private-gcc/bin") / "g++"
    shutil.copy(system_compiler, private)
    for folder in ("lib", "libexec", "include"):
        (private.parents[1] / folder).symlink_to(system_compiler.parents[1] / folder)
    machine.write_program(machine.root / place, f'exec {private} "$@"')
    machine.hide_system_compilers()
    assert_repaired(machine, "unsupported GNU version", "compiler-too-new")


def test_allowing_an_unsupported_compiler_is_only_offered(machine):
    faults.put_gcc16_first(machine)
    machine.hide_system_compilers()
    run = assert_refused(machine, "compiler-too-new")
    offers = {(repair["grade"], repair["outcome"]) for repair in run.error["repairs"]}
    assert ("risky", "proposed") in offers
    assert not any("-allow-unsupported-compiler" in c for c in run.compile_commands("wkv_cuda.cu"))

    run = machine.load(env={"TORCHMEND_REPAIR": "risky"})
    assert any("-allow-unsupported-compiler" in c for c in run.compile_commands("wkv_cuda.cu"))


@pytest.mark.parametrize("variable", ["CC", "CXX"])
def test_a_compiler_variable_that_names_nothing(machine, variable):
    machine.env[variable] = "/removed/bin/g++"
    assert_repaired(machine, "/removed/bin/g++", "compiler-not-found")


def test_compiler_variables_that_work_are_obeyed(machine):
    require(shutil.which("g++-11"), "g++-11")
    machine.env.update(CC="gcc-11", CXX="g++-11")
    facts = assert_healthy(machine).result
    assert facts["gcc"] == facts["kernel_gcc"] == 11


def test_a_gcc_without_cc1plus(machine):
    # Away from its own folder, the driver finds no compiler proper.
    shutil.copy(shutil.which("gcc"), machine.bin / "gcc")
    assert_repaired(machine, "cc1plus", "compiler-not-found")


@pytest.mark.parametrize(("variable", "compiler"), [("CC", "gcc"), ("CXX", "g++")])
def test_a_launcher_inside_a_compiler_variable(machine, variable, compiler):
    machine.env[variable] = f"{tool('ccache')}/bin/ccache {compiler}"
    machine.load(stock=True).failed_with("ccache")
    assert machine.load().succeeded().repairs


def test_ccache_on_path_needs_no_repair(machine):
    machine.prepend_path(tool("ccache") / "bin")
    assert_healthy(machine)


def test_ninja_installed_but_off_path(machine):
    faults.take_ninja_off_path(machine)
    machine.load(stock=True, sources=CPU_SOURCES).failed_with("Ninja is required")
    assert "ninja-not-found" in machine.load(sources=CPU_SOURCES).succeeded().notices


def test_ninja_not_installed(machine):
    faults.take_ninja_off_path(machine)
    machine.hide(machine.stack.python.with_name("ninja"), machine.stack.site_packages / "ninja")
    run = assert_refused(machine, "ninja-not-found", sources=CPU_SOURCES)
    assert "install ninja" in run.error["text"]


def test_the_compiler_compat_linker_of_conda(machine):
    (linker,) = tool("ld233").glob("bin/*-ld")
    folder = machine.folder("conda/compiler_compat")
    (folder / "ld").symlink_to(linker)
    arguments = {"sources": CPU_SOURCES, "extra_ldflags": ["-B", folder]}
    assert_repaired(machine, "compiler_compat/ld:", "linker-incompatible", **arguments)


def test_a_compiler_compat_linker_that_works_is_kept(machine):
    folder = machine.folder("conda/compiler_compat")
    (folder / "ld").symlink_to(shutil.which("ld"))
    assert_healthy(machine, sources=CPU_SOURCES, extra_ldflags=["-B", folder])


@pytest.mark.stacks("torch231")
def test_nvcc_121_with_gcc_12_and_an_old_pybind11(machine):
    require(shutil.which("g++-11") and shutil.which("g++-12"), "g++-11 and g++-12")
    machine.env["CC"] = "g++-12"
    machine.append("wkv_cuda.cu", "#include <pybind11/pybind11.h>")
    headers = [tool("pybind211") / "pybind11/include"]
    run = assert_repaired(
        machine, "expected template-name before", "toolchain-clash", extra_include_paths=headers
    )
    assert run.result["kernel_gcc"] != 12


@pytest.mark.stacks("torch231")
def test_a_build_that_needs_a_newer_libstdcxx_than_the_process_has(machine):
    faults.put_gcc16_first(machine)
    machine.append("wkv_cpu.cpp", NEEDS_NEW_LIBSTDCXX)
    run = assert_repaired(machine, "GLIBCXX_3.4.32", "libstdcxx-too-old", sources=CPU_SOURCES)
    assert run.result["kernel_gcc"] < 16
    assert run.result["name"] == "wkv"


@pytest.mark.stacks("torch231")
def test_a_newer_libstdcxx_with_no_older_compiler_gets_advice(machine):
    faults.put_gcc16_first(machine)
    machine.hide_system_compilers()
    machine.append("wkv_cpu.cpp", NEEDS_NEW_LIBSTDCXX)
    error = assert_refused(machine, "libstdcxx-too-old", sources=CPU_SOURCES).error
    assert {"LoadError", "ImportError"} <= set(error["types"])
    assert error["diagnostics"][0]["help"]
