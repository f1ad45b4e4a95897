"""conda-forge's torch, whose headers share $PREFIX/include with every other package."""

import pytest

from harness import assert_healthy, assert_repaired, tool
from harness.faults import CPU_SOURCES
from harness.miniature import Miniature, routes

pytestmark = pytest.mark.stacks("torchcpu")


@pytest.fixture
def machine(machine):
    machine.env["CONDA_PREFIX"] = tool("torchcpu")
    return machine


def include_first(machine, header):
    source = (machine.project / "wkv_cpu.cpp").read_text()
    machine.write("wkv_cpu.cpp", f"#include {header}\n{source}")


def test_a_healthy_load_then_a_warm_one_that_starts_no_process(machine):
    assert machine.stack.torch_headers == tool("torchcpu").resolve() / "include"
    include_first(machine, "<c10/macros/Macros.h>")
    assert_healthy(machine, sources=CPU_SOURCES)
    assert assert_healthy(machine, sources=CPU_SOURCES).processes == []


def test_an_edit_of_the_projects_header_is_seen(machine):
    include_first(machine, '"value.h"')
    for value in (1, 2):
        machine.write("value.h", f"#define VALUE {value}\n")
        assert machine.load(sources=CPU_SOURCES).result["kernel_value"] == value


@pytest.mark.parametrize("header", ["value.h", "own/value.h"])
def test_an_edit_of_the_users_header_beside_torchs_is_seen(machine, header):
    added = machine.folder("added")
    machine.overlay(added, machine.stack.torch_headers)
    include_first(machine, f"<{header}>")
    for value in (1, 2):
        machine.write(added / header, f"#define VALUE {value}\n")
        assert machine.load(sources=CPU_SOURCES).result["kernel_value"] == value


def test_a_repair(machine):
    machine.append("wkv_cpu.cpp", "float largest = FLT_MAX;")
    assert_repaired(machine, "FLT_MAX", "include-omitted", sources=CPU_SOURCES)


def test_torchs_headers_are_narrowed(machine):
    miniature = Miniature(machine)
    run = miniature.build("a", "at::twos()")
    assert (run.result, routes(run)) == (2, ["narrowed"])
    # That route is taken even if only the standard library is cut. This call needs a body of
    # torch's that narrowing takes for unused, so the fall-back shows that torch's were cut too.
    run = miniature.build("b", "at::later()->depth()")
    assert (run.result, routes(run)) == (9, ["narrowed", "plain"])
