"""Times `pip install` of real source releases, stock and under `torchmend run`, in one run.

It needs a GPU, and sets TORCH_CUDA_ARCH_LIST to that GPU's architecture. Each result is checked
against a reference. Get the archives first, with

    pip download --no-deps --no-binary :all: --no-build-isolation causal-conv1d mamba-ssm flash-attn
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

METER = Path(__file__).resolve().parent / "meter.py"
SIDES = {"run": [sys.executable, "-m", "torchmend", "run", "--"], "stock": []}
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
ATTENTION = """
from flash_attn import flash_attn_func
q, k, v = torch.randn(3, 2, 128, 4, 64).half().float()
heads_first = [each.transpose(1, 2) for each in (q, k, v)]
expected = torch.nn.functional.scaled_dot_product_attention(*heads_first).transpose(1, 2)
found = flash_attn_func(*(each.half().cuda() for each in (q, k, v))).float()
"""


class Project(NamedTuple):
    switch: str  # the variable that makes it compile
    check: str
    part: str  # a pattern for the .cu files that --part keeps
    interface: str  # the file that declares what the other .cu files define
    launcher: str  # a pattern for the names of those functions


PROJECTS = {
    "causal_conv1d": Project(
        "CAUSAL_CONV1D_FORCE_BUILD", CONVOLUTION, "fwd", "csrc/causal_conv1d.cpp", r"\w+_cuda"
    ),
    "mamba_ssm": Project(
        "MAMBA_FORCE_BUILD", SCAN, "fwd_fp32", "csrc/selective_scan/selective_scan.cpp", r"\w+_cuda"
    ),
    "flash_attn": Project(
        "FLASH_ATTENTION_FORCE_BUILD",
        ATTENTION,
        "wd_hdim64_fp16_sm80",
        "csrc/flash_attn/src/flash.h",
        r"run_mha_\w+",
    ),
}


def keep_part(project: Project, folder: Path) -> None:
    """Leaves most kernels out. Their declarations become weak, so that the library still loads."""
    script, interface = folder / "setup.py", folder / project.interface
    others = rf'^ *"(?!.*{project.part})csrc/\S+\.cu",\n'
    script.write_text(re.sub(others, "", script.read_text(), flags=re.MULTILINE))
    declaration = rf"void {project.launcher}\("
    interface.write_text(re.sub(declaration, r"__attribute__((weak)) \g<0>", interface.read_text()))


def install(archive: Path, side: str, processors: list[int], is_part: bool) -> float:
    """Returns the seconds of an install with empty caches."""
    os.sched_setaffinity(0, processors)  # for this thread and what it starts
    project = PROJECTS[archive.name.partition("-")[0]]
    capability = subprocess.check_output([sys.executable, "-c", CAPABILITY], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(archive, folder)
        (sources,) = Path(folder).iterdir()
        if is_part:
            keep_part(project, sources)
        variables = {**os.environ, project.switch: "TRUE", "TORCH_CUDA_ARCH_LIST": capability}
        variables["TORCHMEND_CACHE_DIR"] = f"{folder}/cache"
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation"]
        pip += ["--no-deps", "--no-index", "--no-cache-dir", "--target", folder + "/site"]
        metered = [sys.executable, str(METER), f"{folder}/used.json"]
        subprocess.run([*metered, *SIDES[side], *pip, str(sources)], env=variables, check=True)
        seconds, processor, peak = json.loads(Path(folder, "used.json").read_text())
        used = f"{seconds:.0f} s, {processor:.0f} processor s, {peak / 1024:.1f} GiB"
        print(f"{archive.name}, {side}: {used}", flush=True)
        compare = "torch.testing.assert_close(found.cpu(), expected, rtol=2e-3, atol=2e-3)"
        script = f"import torch\n{project.check}\n{compare}"
        subprocess.run([sys.executable, "-c", script], cwd=f"{folder}/site", check=True)
        return float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", nargs="+", type=Path)
    parser.add_argument("--part", action="store_true", help="only one or two of the .cu files")
    parser.add_argument("--together", action="store_true", help="each side on half of the cores")
    options = parser.parse_args()
    processors = sorted(os.sched_getaffinity(0))
    half = len(processors) // 2
    shares = [processors[:half], processors[half:]] if options.together else [processors] * 2
    for archive in options.archives:
        with ThreadPoolExecutor(2 if options.together else 1) as pool:
            ours, stock = pool.map(install, [archive] * 2, SIDES, shares, [options.part] * 2)
        print(f"{archive.name}: {stock / ours:.2f}x", flush=True)


if __name__ == "__main__":
    main()
