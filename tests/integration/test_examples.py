"""The examples, run as a user would. They include torch's headers, and so take a while."""

import re
import shutil

import pytest

from harness import CHECKOUT, faults

EXAMPLES = CHECKOUT / "examples"


def test_wkv_is_repaired_matches_its_reference_and_trains(machine):
    faults.remove_cudart(machine)
    machine.env.update(TORCH_CUDA_ARCH_LIST="7.0;8.0", PYTHONDONTWRITEBYTECODE="1")
    check = machine.command("python", EXAMPLES / "wkv/wkv_reference.py").succeeded()
    assert set(check.notices) == {"arch-unsupported", "library-not-found"}
    for dtype in ("float32", "bfloat16"):
        run = machine.command("python", EXAMPLES / "wkv/train.py", "--dtype", dtype).succeeded()
        losses = [float(loss) for loss in re.findall(r"loss (\S+)", run.stdout)]
        assert losses[-1] < losses[0] / 3


@pytest.mark.stacks("torch231")
def test_fallback(machine):
    run = machine.command("python", EXAMPLES / "fallback/fallback.py", "-lno_such_library")
    assert "plain PyTorch, because of library-not-found" in run.succeeded().stdout
    assert run.stdout.endswith("[1.0, 3.0, 3.0, 5.0, 5.0]\n")


@pytest.mark.wide
def test_the_package_stops_before_compiling_or_builds_with_repairs(machine):
    package = shutil.copytree(EXAMPLES / "package", machine.root / "package")
    install = ["pip", "install", "--no-build-isolation", "--no-index", "--no-deps", package]
    install += ["--target", machine.project]
    refused = machine.command(*install, env={"TORCH_CUDA_ARCH_LIST": "7.0"})
    assert refused.failed_with("arch-unsupported").compiles == {}

    faults.remove_cudart(machine)
    machine.command(*install).succeeded()
    script = "import softclip, torch\nresult = softclip.softclip(torch.tensor([1., -3.])).tolist()"
    assert machine.python(script, stock=True).result == [0.5, -0.75]
