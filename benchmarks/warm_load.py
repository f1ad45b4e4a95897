"""Times the import and a warm load() against stock torch, in one run and with the current torch.

Every sample is a new process. Stock and torchmend take turns, and medians are reported.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

WKV = Path(__file__).resolve().parents[1] / "examples/wkv"

# torch itself is imported before the clock starts; cpp_extension, which gets patched, after.
TIMED_LOAD = """
import json, os, sys, time, torch
started = time.perf_counter()
if os.environ["MENDED"]:
    import torchmend
import wkv_kernels
called = time.perf_counter()
if torch.version.cuda:
    wkv_kernels.extension()
else:
    wkv_kernels.load("swish", [str(wkv_kernels.HERE.parents[1] / "benchmarks/sources/swish.cpp")])
ended = time.perf_counter()
print(json.dumps([ended - started, ended - called]))
"""
TIMED_IMPORT = """
import time
started = time.perf_counter()
import torchmend
print(time.perf_counter() - started)
"""
FILL_CACHE = """
import sys, torchmend
from torch.utils.cpp_extension import load
for number in range(int(sys.argv[1])):
    load(f"filler{number}", [sys.argv[2]], extra_cflags=["-w"], is_python_module=False)
"""


class Sample(NamedTuple):
    with_imports: float
    call: float


class Side:
    """Stock torch or torchmend, with folders of its own."""

    def __init__(self, root: Path, is_mended: bool) -> None:
        self.root = root / ("torchmend" if is_mended else "stock")
        self.environment = {
            "TORCH_CUDA_ARCH_LIST": "8.0",
            **{name: value for name, value in os.environ.items() if "BYTECODE" not in name},
            "MENDED": "1" if is_mended else "",
            "PYTHONPATH": os.pathsep.join([str(WKV), *sys.path[1:]]),
            "PYTHONPYCACHEPREFIX": str(root / "bytecode"),
            "TORCH_EXTENSIONS_DIR": str(self.root / "extensions"),
            "TORCHMEND_CACHE_DIR": str(self.root / "cache"),
        }

    def python(self, script: str, *arguments: str) -> str:
        command = [sys.executable, "-c", script, *arguments]
        run = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if run.returncode != 0 or "torchmend:" in run.stderr:
            sys.exit(f"the benchmark needs a healthy machine:\n{run.stderr}")
        return run.stdout

    def warm_load(self) -> Sample:
        return Sample(*json.loads(self.python(TIMED_LOAD).splitlines()[-1]))


def compare(sides: list[Side], runs: int) -> list[Sample]:
    samples: dict[Side, list[Sample]] = {side: [] for side in sides}
    for order, _ in zip(itertools.cycle([sides, sides[::-1]]), range(runs)):
        for side in order:
            samples[side].append(side.warm_load())
    return [Sample(*map(statistics.median, zip(*samples[side]))) for side in sides]


def show(title: str, stock: float, mended: float) -> None:
    print(f"{title:<46} {stock * 1000:9.1f} {mended * 1000:9.1f} ms  {mended / stock:6.3f}")


def show_warm(title: str, sides: list[Side], runs: int) -> None:
    stock, mended = compare(sides, runs)
    show(f"{title}, the call", stock.call, mended.call)
    show(f"{title}, with imports", stock.with_imports, mended.with_imports)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warm-runs", type=int, default=9)
    parser.add_argument("--entries", type=int, default=1000, help="in the full cache")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sides = [Side(Path(folder), is_mended) for is_mended in (False, True)]
        versions = (
            "import torch, torchmend._hooks.cpp_extension, wkv_kernels; print(torch.__version__)"
        )
        print(f"torch {sides[1].python(versions).strip()}, {os.cpu_count()} processors")
        imports = [float(sides[1].python(TIMED_IMPORT)) for _ in range(options.warm_runs)]
        print(f"import torchmend: {statistics.median(imports) * 1000:.1f} ms")
        print(f"{'':<46} {'stock':>9} {'torchmend':>9} {'':<3} {'ratio':>6}")

        compare(sides, 1)  # builds it
        show_warm("warm load", sides, options.warm_runs)
        if options.entries:
            filler = Path(folder, "filler.cpp")
            filler.write_text("int filler;\n")
            sides[1].python(FILL_CACHE, str(options.entries), str(filler))
            show_warm(f"warm load among {options.entries} entries", sides, options.warm_runs)


if __name__ == "__main__":
    main()
