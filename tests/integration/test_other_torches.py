"""C++-only builds on the oldest torch, and on one without CUDA."""

import pytest

from harness import assert_healthy, assert_refused, assert_repaired, packages
from harness.faults import CPU_SOURCES

pytestmark = [pytest.mark.wide, pytest.mark.stacks("torch113", "torchcpu")]


def test_a_healthy_build(machine):
    assert_healthy(machine, sources=CPU_SOURCES)
    assert machine.load(sources=CPU_SOURCES).succeeded().compiles == {}


def test_a_repair(machine):
    machine.append("wkv_cpu.cpp", "std::function<void()> callback;")
    assert_repaired(machine, "function", "include-omitted", sources=CPU_SOURCES)


def test_an_error(machine):
    machine.append("wkv_cpu.cpp", "int broken = misspelt;")
    assert_refused(machine, "source-error", sources=CPU_SOURCES)


def test_load_inline_on_the_headers_of_torch(machine):
    run = machine.python("""
        import torch
        from torch.utils.cpp_extension import load_inline
        source = "torch::Tensor twice(torch::Tensor x) { return 2 * x; }"
        result = load_inline("inline", source, functions="twice").twice(torch.ones(2)).tolist()
    """)
    assert run.result == [2, 2]


def test_setup_py(machine):
    machine.append("wkv_cpu.cpp", "std::function<void()> callback;")
    packages.write_setup(machine, sources=CPU_SOURCES)
    packages.build_ext(machine, stock=True).failed_with("function")
    packages.build_ext(machine).succeeded()
    assert packages.import_installed(machine)["name"] == "wkv"


@pytest.mark.stacks("torchcpu")
def test_cuda_sources_on_a_torch_without_cuda(machine):
    machine.env["CUDA_HOME"] = machine.make_toolkit("13.2")
    machine.load(stock=True).failed_with("CUDA_HOME environment variable is not set")
    assert_refused(machine, "torch-without-cuda")
