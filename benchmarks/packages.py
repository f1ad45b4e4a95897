"""Times `pip install` of real source releases, stock and under `torchmend run`, in one run.

It needs a GPU, and sets TORCH_CUDA_ARCH_LIST to that GPU's architecture. Each result is checked
against a reference. Get the archives first, with

    pip download --no-deps --no-binary :all: --no-build-isolation causal-conv1d mamba-ssm
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

METER = Path(__file__).resolve().parent / "meter.py"
CAPABILITY = "import torch; print(*torch.cuda.get_device_capability(), sep='.')"
CONVOLUTION = """
from causal_conv1d import causal_conv1d_fn
x, weight = torch.randn(2, 64, 300), torch.randn(64, 4)
expected = torch.nn.functional.conv1d(x, weight[:, None], padding=3, groups=64)[..., :300]
found = causal_conv1d_fn(x.cuda(), weight.cuda())
"""
SCAN = """
import selective_scan_cuda
u, step, decay = torch.randn(2, 8, 50), torch.rand(2, 8, 50), -torch.rand(8, 4)
into, out_of = torch.randn(2, 8, 4)
state, outputs = torch.zeros(2, 8, 4), []
for t in range(50):
    state = (step[..., t, None] * decay).exp() * state + (step * u)[..., t, None] * into
    outputs.append((state * out_of).sum(-1))
expected = torch.stack(outputs, -1)
operands = [each.cuda() for each in (u, step, decay, into, out_of)]
found = selective_scan_cuda.fwd(*operands, None, None, None, False)[0]
"""
# For each project: the variable that makes it compile, and a check of its values.
PROJECTS = {
    "causal_conv1d": ("CAUSAL_CONV1D_FORCE_BUILD", CONVOLUTION),
    "mamba_ssm": ("MAMBA_FORCE_BUILD", SCAN),
}


def install(archive: Path, prefix: list[str], capability: str) -> list[float]:
    """Returns the seconds, processor seconds and peak MiB of an install with empty caches."""
    switch, check = PROJECTS[archive.name.partition("-")[0]]
    with tempfile.TemporaryDirectory() as folder:
        variables = {**os.environ, switch: "TRUE", "TORCH_CUDA_ARCH_LIST": capability}
        variables["TORCHMEND_CACHE_DIR"] = f"{folder}/cache"
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation"]
        pip += ["--no-deps", "--no-index", "--no-cache-dir", "--target", folder + "/site"]
        metered = [sys.executable, str(METER), f"{folder}/used.json"]
        subprocess.run([*metered, *prefix, *pip, str(archive)], env=variables, check=True)
        compare = "torch.testing.assert_close(found.cpu(), expected, rtol=1e-3, atol=1e-3)"
        script = f"import torch\n{check}\n{compare}"
        subprocess.run([sys.executable, "-c", script], cwd=f"{folder}/site", check=True)
        used: list[float] = json.loads(Path(folder, "used.json").read_text())
        return used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", nargs="+", type=Path)
    capability = subprocess.check_output([sys.executable, "-c", CAPABILITY], text=True).strip()
    sides = {"run": [sys.executable, "-m", "torchmend", "run", "--"], "stock": []}
    for archive in parser.parse_args().archives:
        seconds = {}
        for side, prefix in sides.items():
            seconds[side], processor, peak = install(archive, prefix, capability)
            used = f"{seconds[side]:.0f} s, {processor:.0f} processor s, {peak / 1024:.1f} GiB"
            print(f"{archive.name}, {side}: {used}", flush=True)
        print(f"{archive.name}: {seconds['stock'] / seconds['run']:.2f}x", flush=True)


if __name__ == "__main__":
    main()
