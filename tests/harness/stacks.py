"""Finds the real tools that tools/test has installed."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
ROOT = Path(os.environ.get("TORCHMEND_STACKS") or _CACHE / "torchmend-stacks")


def require(present, what):
    """Skips the test if something is missing; in CI that is a failure."""
    if not present:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"missing: {what}")


def tool(name):
    """The folder of an installed stack, such as "gcc16" or "ccache"."""
    require((ROOT / name).is_dir(), f"{ROOT / name}; tools/test installs it")
    return ROOT / name


@dataclass(frozen=True)
class Stack:
    """A Python with torch, and the CUDA version of the toolkit that goes with it."""

    name: str
    cuda: str = ""

    @property
    def python(self):
        return tool(self.name) / "bin/python"

    @property
    def site_packages(self):
        return next(tool(self.name).glob("lib/python3.*/site-packages")).resolve()

    @property
    def torch_headers(self):
        """The folder that holds ATen. conda's torch keeps it in the environment's own include."""
        folders = (self.site_packages / "torch/include", tool(self.name) / "include")
        return next(folder for folder in folders if (folder / "ATen").is_dir()).resolve()

    @property
    def cuda_major(self):
        return int(self.cuda.partition(".")[0])


STACKS = {
    stack.name: stack
    for stack in (
        Stack("newest", "13.2"),
        Stack("newest-python", "13.2"),
        Stack("torch231", "12.1"),
        Stack("clients", "12.1"),
        Stack("torch113"),
        Stack("torchcpu"),
    )
}


def conda_toolkit(version):
    """The conda environment that holds the nvcc and runtime of a version such as "12.1"."""
    return tool("cuda" + version.replace(".", ""))
