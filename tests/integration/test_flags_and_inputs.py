"""Flags, file names and folders that torch hands on badly."""

import shutil

import pytest

from harness import assert_healthy, assert_refused, assert_repaired
from harness.faults import CPU_SOURCES


def test_host_flags_given_to_nvcc(machine):
    machine.append("wkv_cuda.cu", "#ifndef _OPENMP\n#error the flag was dropped\n#endif")
    flags = ["-fopenmp", "-Wall"]
    assert_repaired(machine, "Unknown option", "flag-unsupported", extra_cuda_cflags=flags)


def test_host_flags_that_are_forwarded_need_no_repair(machine):
    assert_healthy(machine, extra_cuda_cflags=["-Xcompiler", "-Wall", "-Xcompiler=-fno-plt"])


def test_a_flag_that_no_tool_knows_is_not_dropped(machine):
    run = assert_refused(machine, "flag-unsupported", extra_cuda_cflags=["--use-fast-maths"])
    assert "FlagError" in run.error["types"]
    assert "--use-fast-maths" in run.error["text"]


@pytest.mark.both_stacks
def test_a_pinned_standard_that_torch_refuses(machine):
    newest = machine.stack.name == "newest"
    header, pinned, needed = ("ATen/ATen.h", 17, 20) if newest else ("c10/util/C++17.h", 14, 17)
    machine.append("wkv_cpu.cpp", f"#include <{header}>")
    arguments = {"sources": CPU_SOURCES, "extra_cflags": [f"-std=c++{pinned}", "-Wfatal-errors"]}
    assert_repaired(machine, f"C++{needed}", "cxx-standard", **arguments)


def test_a_pinned_standard_that_compiles_is_kept(machine):
    run = assert_healthy(machine, sources=CPU_SOURCES, extra_cflags=["-std=c++17"])
    assert run.result["standard"] == 201703


def test_sources_with_the_same_base_name(machine):
    machine.write("cpu/wkv_op.cpp", '#include "../wkv_cpu.cpp"\n')
    sources = ["wkv_op.cpp", "cpu/wkv_op.cpp"]
    assert_repaired(machine, "multiple rules generate", "duplicate-object", sources=sources)


def test_a_cpp_and_a_cu_file_may_share_a_base_name(machine):
    (machine.project / "wkv_cuda.cu").rename(machine.project / "wkv_op.cu")
    assert_healthy(machine, sources=["wkv_op.cpp", "wkv_op.cu"])


def move_to_folder(machine, name):
    folder = machine.root / name
    shutil.copytree(machine.project, folder / "src")
    (folder / "include").mkdir()
    (folder / "src/wkv.h").rename(folder / "include/wkv.h")
    sources = [folder / "src/wkv_op.cpp", folder / "src/wkv_cuda.cu"]
    return {"sources": sources, "extra_include_paths": [folder / "include"]}


@pytest.mark.stacks("torch231")
@pytest.mark.parametrize("name", ["my work", "cost$5", "it's", "a:b"])
def test_a_folder_name_that_torch_does_not_quote(machine, name):
    arguments = move_to_folder(machine, name)
    assert_repaired(machine, "Error building extension", "path-unsupported", **arguments)


def test_a_dollar_in_a_folder_name_on_the_newest_torch(machine):
    arguments = move_to_folder(machine, "cost$5")
    assert_repaired(machine, "Error building extension", "path-unsupported", **arguments)


def test_a_folder_name_that_torch_quotes_needs_no_repair(machine):
    assert_healthy(machine, **move_to_folder(machine, "my Übung 实验"))


@pytest.mark.stacks("torch231")
def test_a_build_directory_that_does_not_exist(machine):
    folder = machine.root / "not/yet"
    arguments = {"sources": CPU_SOURCES, "build_directory": folder}
    machine.load(stock=True, **arguments).failed_with("No such file or directory")
    assert machine.load(**arguments).result["file"] == str(folder / "wkv.so")


def test_flags_of_nvcc_given_to_the_host_compiler(machine):
    flags = ["--use_fast_math", "-DVALUE=3"]
    run = assert_repaired(machine, "--use_fast_math", "flag-unsupported", extra_cflags=flags)
    assert run.result["value"] == 3
