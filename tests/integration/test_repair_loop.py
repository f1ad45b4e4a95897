"""Several faults at once, what a failure costs, and what is remembered."""

import random

import pytest

from harness import assert_refused, faults, packages, tool
from harness.faults import CPU_SOURCES


def lose_the_runtime(machine, nvcc_flags):
    faults.remove_cudart(machine)


def use_a_new_gcc(machine, nvcc_flags):
    faults.put_gcc16_first(machine)


def list_a_dropped_architecture(machine, nvcc_flags):
    machine.env["TORCH_CUDA_ARCH_LIST"] = "3.5;" + machine.env["TORCH_CUDA_ARCH_LIST"]


def end_the_list_with_a_comma(machine, nvcc_flags):
    machine.env["TORCH_CUDA_ARCH_LIST"] += ","


def give_nvcc_a_host_flag(machine, nvcc_flags):
    nvcc_flags.append("-Wall")


def omit_an_include(machine, nvcc_flags):
    machine.append("wkv_op.cpp", "std::optional<int> steps;")


def include_a_header_from_a_wheel(machine, nvcc_flags):
    machine.append("wkv_cuda.cu", "#include <cusparse.h>")


def name_a_removed_compiler(machine, nvcc_flags):
    machine.env["CXX"] = "/removed/bin/g++"


FAULTS = [
    lose_the_runtime,
    use_a_new_gcc,
    list_a_dropped_architecture,
    end_the_list_with_a_comma,
    give_nvcc_a_host_flag,
    omit_an_include,
    include_a_header_from_a_wheel,
    name_a_removed_compiler,
]


def break_in_several_ways(machine, seed):
    """Returns the flags for nvcc."""
    chance, nvcc_flags = random.Random(seed), []
    for fault in chance.sample(FAULTS, chance.choice([2, 3, 3])):
        print("fault:", fault.__name__)
        fault(machine, nvcc_flags)
    return nvcc_flags


def seeds(quick, long):
    return [*quick, *(pytest.param(seed, marks=pytest.mark.stress) for seed in long)]


@pytest.mark.both_stacks
@pytest.mark.parametrize("seed", seeds(range(3), range(100, 130)))
def test_several_faults_under_load(machine, seed):
    flags = break_in_several_ways(machine, seed)
    assert machine.load(stock=True, extra_cuda_cflags=flags).error
    facts = machine.load(extra_cuda_cflags=flags).result
    assert (facts["name"], facts["architectures"]) == ("wkv", [80])


@pytest.mark.parametrize("seed", seeds(range(3, 5), range(200, 220)))
def test_several_faults_under_setup_py(machine, seed):
    flags = break_in_several_ways(machine, seed)
    if machine.env["TORCH_CUDA_ARCH_LIST"].startswith("3.5"):
        machine.add_gpu(80)  # it shows that the old entry is not needed
    packages.write_setup(machine, extra_compile_args={"cxx": [], "nvcc": flags})
    assert packages.build_ext(machine, stock=True).error
    packages.build_ext(machine).succeeded()
    assert packages.import_installed(machine)["architectures"] == [80]


@pytest.mark.parametrize("file", ["wkv_op.cpp", "wkv_cuda.cu"])
def test_a_typo_costs_no_more_compiles_than_under_stock_torch(machine, file):
    machine.append(file, "int broken = misspelt;")
    stock = machine.load(stock=True).failed_with("misspelt")
    run = assert_refused(machine, "source-error")
    assert run.compiles[file] == 1
    assert run.compiles <= stock.compiles


def test_the_failure_that_still_stands_is_the_one_reported(machine):
    faults.put_gcc16_first(machine)
    machine.append("wkv_cuda.cu", "int broken = misspelt;")
    assert "misspelt" in assert_refused(machine, "source-error").error["text"]


def test_a_second_process_makes_no_failing_attempt(machine):
    machine.append("wkv_cpu.cpp", "std::optional<int> steps;")
    assert machine.load(sources=CPU_SOURCES).succeeded().compiles["wkv_cpu.cpp"] == 2
    assert machine.load(sources=CPU_SOURCES).succeeded().compiles == {}
    machine.append("wkv_op.cpp", "int edited;")
    assert machine.load(sources=CPU_SOURCES).succeeded().compiles == {"wkv_op.cpp": 1}
    source = machine.project / "wkv_cpu.cpp"
    source.write_text("#include <optional>\n" + source.read_text())
    assert machine.load(sources=CPU_SOURCES).succeeded().repairs == []


@pytest.mark.parametrize("way", ["load", "setup.py"])
@pytest.mark.parametrize(
    ("name", "use", "own"),
    [
        ("FLT_MAX", "int(FLT_MAX > 10)", "#ifndef FLT_MAX\n#define FLT_MAX 1\n#endif"),
        ("FLT_MAX", "int(FLT_MAX > 10)", "constexpr float FLT_MAX = 1;"),
        ("AT_CHECK", "AT_CHECK(1)", "#ifndef AT_CHECK\n#define AT_CHECK(x) 0\n#endif"),
    ],
    ids=["macro", "constant", "renamed"],
)
def test_a_repair_ends_with_its_cause(machine, way, name, use, own):
    def value():
        if way == "load":
            return machine.load(sources=CPU_SOURCES).result["kernel_value"]
        packages.write_setup(machine, sources=CPU_SOURCES, depends=["own.h"])
        packages.build_ext(machine).succeeded()
        return packages.import_installed(machine)["kernel_value"]

    source = machine.project / "wkv_cpu.cpp"
    start = f'#include "own.h"\n#define TORCH_CHECK(x) x\n#define VALUE {use}\n'
    source.write_text(start + source.read_text())
    machine.write("own.h", "")
    assert value() == 1
    machine.write("own.h", own)
    assert value() == 0, name


@pytest.mark.parametrize("name", ['"own.h"', "TEXT(own.h)"])
def test_a_repair_ends_when_a_header_that_it_hid_changes(machine, name):
    source = machine.project / "wkv_cpu.cpp"
    start = f"#define TEXT(x) #x\n#ifndef FLT_MAX\n#include {name}\n#endif\n"
    start += "#define VALUE int(FLT_MAX > 10)\n"
    source.write_text(start + source.read_text())
    for own, value in (("", 1), ("#define FLT_MAX 1", 0)):
        machine.write("own.h", own)
        assert machine.load(sources=CPU_SOURCES).result["kernel_value"] == value


def test_a_remembered_plan_is_dropped_when_the_machine_changes(machine):
    machine.write_program("gcc", f'exec {tool("gcc16")}/bin/gcc "$@"')
    assert machine.load().succeeded().repairs == ["compiler-too-new"]
    (machine.bin / "gcc").unlink()
    run = machine.load().succeeded()
    assert (run.repairs, run.notices) == ([], [])


def test_repairs_can_be_switched_off(machine):
    faults.remove_cudart(machine)
    run = assert_refused(machine, "library-not-found", env={"TORCHMEND_REPAIR": "none"})
    assert [repair["outcome"] for repair in run.error["repairs"]] == ["proposed"]
