"""The default route on torch's own headers. test_precompiled_headers.py has the finer points."""

import os

import pytest

from harness.miniature import CALL, routes
from harness.stacks import require


@pytest.mark.stacks("torch231")  # its headers are the smallest
@pytest.mark.wide
def test_a_later_extension_uses_the_header_and_computes_the_same(machine):
    require(len(os.sched_getaffinity(0)) > 1, "a second processor")

    def build(name, answer, **arguments):
        # Of the headers that start a prefix, this one is the cheapest.
        source = f'#include <ATen/ATen.h>\nextern "C" int answer() {{ return {answer}; }}\n'
        machine.write(f"{name}.cpp", source)
        run = machine.python(CALL.format(name=name, file=f"{name}.cpp", arguments=arguments))
        assert "torchmend" not in run.output
        return run.result, routes(run)

    total = "at::arange(5).sum().item<int>()"
    assert build("first", total) == (10, ["plain"])
    assert build("second", total) == (10, ["plain"])
    assert build("later", f"{total} + OWN", extra_cflags=["-DOWN=32"]) == (42, ["precompiled"])
