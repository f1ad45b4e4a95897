"""Old source on new tools: includes, half operators and renames. tests/porting has the rest."""

import pytest

from harness import assert_healthy, assert_refused, assert_repaired
from harness.faults import CPU_SOURCES

HALF_SUM = """
#include <cuda_fp16.h>
__global__ void add(__half* a, const __half* b) { *a = *a + *b; }
"""
RENAMED_CHECK = """
#include <c10/util/Exception.h>
void check_steps(int steps) { AT_CHECK(steps > 0, "no steps"); }
"""


def test_an_omitted_standard_include(machine):
    machine.append("wkv_cpu.cpp", "std::optional<int> steps;")
    before = (machine.project / "wkv_cpu.cpp").read_bytes()
    run = assert_repaired(machine, "optional", "include-omitted", sources=CPU_SOURCES)
    assert (machine.project / "wkv_cpu.cpp").read_bytes() == before
    assert run.compiles == {"wkv_op.cpp": 1, "wkv_cpu.cpp": 2}
    assert run.result["name"] == "wkv"


@pytest.mark.stacks("torch231")
def test_an_omitted_thrust_include(machine):
    machine.append("wkv_cuda.cu", "#include <thrust/pair.h>\nthrust::device_ptr<float> keys();")
    assert_repaired(machine, 'has no member "device_ptr"', "include-omitted")


def test_a_name_that_no_standard_header_has_is_a_source_error(machine):
    machine.append("wkv_cpu.cpp", "std::optionnal<int> steps;")
    assert_refused(machine, "source-error", sources=CPU_SOURCES)


def test_half_operators_are_enabled_for_the_one_file_that_needs_them(machine):
    machine.write("half.cu", HALF_SUM)
    sources = ["wkv_op.cpp", "wkv_cuda.cu", "half.cu"]
    run = assert_repaired(machine, 'no operator "+"', "half-operators-disabled", sources=sources)
    (other_file,) = run.compile_commands("wkv_cuda.cu")
    assert "-D__CUDA_NO_HALF_OPERATORS__" in other_file
    assert "-U__CUDA_NO_HALF_OPERATORS__" not in other_file


def test_half_operators_stay_off_for_a_file_with_other_errors(machine):
    machine.append("wkv_cuda.cu", HALF_SUM + "int broken = misspelt;")
    run = machine.load().failed_with("misspelt")
    assert "CompileError" in run.error["types"]
    assert run.compiles["wkv_cuda.cu"] == 1


def test_a_pure_rename(machine):
    machine.append("wkv_cpu.cpp", RENAMED_CHECK)
    assert_repaired(machine, "AT_CHECK", "torch-api-removed", sources=CPU_SOURCES)


def test_a_project_that_defines_the_old_name_itself_is_left_alone(machine):
    machine.append("wkv_cpu.cpp", "#define AT_CHECK(...) (void)0\n" + RENAMED_CHECK)
    assert_healthy(machine, sources=CPU_SOURCES)


def test_a_removed_api_that_no_repair_gives_back_gets_the_edit(machine):
    machine.append("wkv_cuda.cu", "texture<float, 1> keys;")
    machine.load(stock=True).failed_with("Error building extension")
    assert "cudaTextureObject_t" in assert_refused(machine, "cuda-api-removed").error["text"]


def test_an_empty_submodule_gets_the_command(machine):
    machine.command("git", "init", "--quiet").succeeded()
    machine.write(".gitmodules", '[submodule "glm"]\n\tpath = third_party/glm\n\turl = ../glm\n')
    folder = machine.folder("project/third_party/glm")
    machine.append("wkv_cpu.cpp", "#include <glm/glm.hpp>")
    run = assert_refused(
        machine, "header-missing", sources=CPU_SOURCES, extra_include_paths=[folder]
    )
    assert "git submodule update --init" in run.error["text"]


def test_a_missing_header_outside_a_submodule_does_not(machine):
    machine.append("wkv_cpu.cpp", "#include <glm/glm.hpp>")
    run = assert_refused(machine, "header-missing", sources=CPU_SOURCES)
    assert "glm/glm.hpp" in run.error["text"]
    assert "submodule" not in run.error["text"]


def test_a_renamed_cuda_function(machine):
    machine.append("wkv_cuda.cu", "void wait_for_kernels() { cudaThreadSynchronize(); }")
    assert_repaired(machine, '"cudaThreadSynchronize" is undefined', "cuda-api-removed")
