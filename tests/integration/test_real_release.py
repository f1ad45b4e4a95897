"""The README's first command, and a release for torch 1, from PyPI."""

import pytest

from harness.installs import CALL_CHAMFER, CALL_SAMPLER, Target
from harness.porting import add_cuda_libraries
from harness.stacks import tool

pytestmark = pytest.mark.wide


@pytest.fixture
def target(machine):
    # Python's own -O3 -g would make the compiles much longer.
    machine.env.update(CFLAGS="-O0 -g0", CXXFLAGS="-O0 -g0")
    machine.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=f"{tool('sdists')} {tool('wheelhouse')}")
    add_cuda_libraries(machine)
    return Target(machine)


def install_patched_sources(machine, target):
    """Gets the sources as `torchmend patch` advises. Returns that command's run in them."""
    advice = machine.command("torchmend", "patch").stderr.partition("from the index: ")[2]
    fetch = advice.splitlines()[0].replace("-- pip", f"-- {target.python} -m pip")
    script = f"{fetch} && set -o pipefail && torchmend patch | patch -p1"
    patching = machine.command("bash", "-c", script)
    (setup,) = machine.project.glob("*/setup.py")
    options = ["--no-build-isolation", "--no-deps", "--force-reinstall"]
    machine.command(*target.pip, *options, setup.parent).succeeded()
    return patching


def test_the_readmes_example_installs_computes_right_and_is_patched(machine, target):
    machine.env["FORCE_CUDA"] = "0"  # the call needs no kernel
    command = [*target.pip, "chamferdist"]
    machine.command(*command).failed_with("No module named 'torch'")
    machine.command(*command, "--no-build-isolation").failed_with("C++20 or later")

    run = target.run(*command).succeeded()
    assert {"build-isolation", "cxx-standard"} <= set(run.notices)
    assert "will fail when" not in run.stderr
    machine.command(target.python, "-c", CALL_CHAMFER).succeeded()
    install_patched_sources(machine, target).succeeded()
    machine.command(target.python, "-c", CALL_CHAMFER).succeeded()


@pytest.mark.stacks("torch231")  # its headers are the smallest
def test_a_release_for_torch_1_is_built_and_its_legacy_wrapper_is_ported(machine, target):
    run = target.run(*target.pip, "spatial-correlation-sampler==0.0.8").succeeded()
    assert {"build-isolation", "torch-api-removed"} <= set(run.notices)
    assert target.packages == {"spatial_correlation_sampler"}
    legacy = "`SpatialCorrelationSamplerFunction` is a legacy autograd function"
    assert legacy in run.stderr.rpartition("torchmend: ")[2]
    machine.command(target.python, "-c", CALL_SAMPLER).succeeded()
    install_patched_sources(machine, target).succeeded()
    wrapper = "from spatial_correlation_sampler import spatial_correlation_sample as sample"
    call = f"{CALL_SAMPLER}\n{wrapper}\ntorch.testing.assert_close(sample(first, second), found)"
    machine.command(target.python, "-c", call).succeeded()
