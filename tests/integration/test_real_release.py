"""The README's first command, on the real release from PyPI."""

import pytest

from harness.installs import Target
from harness.stacks import tool

# With a kernel and a patch of one pixel, the correlation is a dot product over the channels.
CHECK = """
import torch, spatial_correlation_sampler_backend as backend
first, second = torch.arange(120.0).reshape(2, 1, 3, 4, 5)
found = backend.forward(first, second, 1, 1, 1, 1, 0, 0, 1, 1, 1, 1)
torch.testing.assert_close(found.reshape(4, 5), (first * second).sum(1)[0])
"""


@pytest.mark.stacks("torch231")  # its headers are the smallest
@pytest.mark.wide_stacks("newest")
def test_a_release_for_torch_1_installs_unedited_and_computes_right(machine):
    # Python's own -O3 -g would make the compiles much longer.
    machine.env.update(CFLAGS="-O0 -g0", CXXFLAGS="-O0 -g0")
    target = Target(machine)
    command = [*target.pip, "-f", tool("sdists"), "spatial-correlation-sampler==0.0.8"]
    machine.command(*command).failed_with("No module named 'torch'")

    run = target.run(*command).succeeded()
    assert {"build-isolation", "torch-api-removed"} <= set(run.notices)
    assert target.packages == {"spatial_correlation_sampler"}
    machine.command(target.python, "-c", CHECK).succeeded()
