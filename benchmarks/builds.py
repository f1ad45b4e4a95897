"""Times builds under stock torch and under each TORCHMEND_SPEED, in one run.

It uses the current interpreter's torch and nvcc. Every build is a new process, the sides take
turns, and medians are reported.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SIDES = ("stock", "safe", "max")

# torch is imported before the clock starts; torchmend and cpp_extension after.
TIMED = """
import json, os, resource, sys, time, torch
started = time.perf_counter()
if os.environ["TORCHMEND_SPEED"]:
    import torchmend
from torch.utils.cpp_extension import load, load_inline
exec(sys.argv[1])
seconds = time.perf_counter() - started
print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024]))
"""
WKV = "import wkv_kernels; wkv_kernels.extension()"
HAS_BARE_INLINE = "'no_implicit_headers' in inspect.signature(extension.load_inline).parameters"
TWICE = "at::Tensor twice(const at::Tensor& x) { return x.add(x); }"
BY_HAND = "#include <torch/csrc/Exceptions.h>\n#include <torch/csrc/utils/pybind.h>\n"


class Sample(NamedTuple):
    seconds: float
    peak_mib: float
    disk_mib: float


class Row(NamedTuple):
    title: str
    sample: Sample
    variant: str = ""  # in place of the side's name


Rows = Iterator[Row]


class Side:
    """An empty cache and a copy of the sources."""

    def __init__(self, root: Path, name: str) -> None:
        self.name = name
        self.root = Path(tempfile.mkdtemp(dir=root))
        self.sources = self.root / "sources"
        for folder in (HERE / "sources", HERE.parent / "examples/wkv"):
            shutil.copytree(folder, self.sources, dirs_exist_ok=True)
        self.environment = {
            "TORCH_CUDA_ARCH_LIST": "8.0",
            **os.environ,
            "PYTHONPATH": os.pathsep.join([str(self.sources), *sys.path[1:]]),
            "TORCHMEND_SPEED": "" if name == "stock" else name,
            "TORCH_EXTENSIONS_DIR": str(self.root / "built/extensions"),
            "TORCHMEND_CACHE_DIR": str(self.root / "built/cache"),
        }

    def build(self, statement: str) -> Sample:
        command = [sys.executable, "-c", TIMED, statement]
        run = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if run.returncode != 0 or "torchmend:" in run.stderr:
            sys.exit(f"the benchmark needs a healthy machine:\n{run.stderr}")
        seconds, peak = json.loads(run.stdout.splitlines()[-1])
        files = [path.stat() for path in (self.root / "built").rglob("*") if path.is_file()]
        return Sample(seconds, peak, sum({f.st_ino: f.st_size for f in files}.values()) / 2**20)

    def load(self, file: str) -> Sample:
        return self.build(f"load({Path(file).stem!r}, [{str(self.sources / file)!r}])")

    def load_inline(self, name: str, source: str, **options: bool) -> Sample:
        return self.build(f"load_inline({name!r}, {source!r}, functions=['twice'], **{options})")


def ask_torch(expression: str) -> str:
    script = f"import inspect, torch, torch.utils.cpp_extension as extension; print({expression})"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return run.stdout.splitlines()[-1]


def everyday(side: Side) -> Rows:
    yield Row("first WKV build", side.build(WKV))
    yield Row("second extension", side.load("clamp.cpp"))
    yield Row("later extension", side.load("swish.cpp"))
    binding = side.sources / "wkv_op.cpp"
    binding.write_text(binding.read_text().replace("v must be like k", "v must match k"))
    yield Row("WKV, binding edited", side.build(WKV))


def cuda(side: Side) -> Rows:
    if side.name != "safe":  # it leaves nvcc as it is
        yield Row(".cu with torch/extension.h", side.load("scale.cu"))


def seen_beforehand(side: Side) -> Rows:
    if side.name != "safe":
        yield Row("needs full headers, seen before", side.load("doubtful.cpp"))


def seen_late(side: Side) -> Rows:
    if side.name != "safe":
        yield Row("needs full headers, seen late", side.load("surprising.cpp"))


def inline(side: Side) -> Rows:
    if side.name != "safe":
        yield Row("load_inline", side.load_inline("plain", TWICE))
    if side.name == "stock" and ask_torch(HAS_BARE_INLINE) == "True":
        bare = side.load_inline("bare", BY_HAND + TWICE, no_implicit_headers=True)
        yield Row("load_inline", bare, "no_implicit_headers=True")


def torchs_header(side: Side) -> Rows:
    """Torch writes this header into its own installation, where every later build would find it."""
    if side.name != "stock":
        return
    header = Path(ask_torch("extension.include_paths()[0]"), "torch/extension.h.gch")
    try:
        for name in ("first", "later"):
            sample = side.load_inline(name, TWICE, use_pch=True)
            sample = sample._replace(disk_mib=sample.disk_mib + header.stat().st_size / 2**20)
            yield Row("load_inline", sample, f"use_pch=True, {name}")
    finally:
        side.build("torch.utils.cpp_extension.remove_extension_h_precompiler_headers()")


Scenario = Callable[[Side], Rows]
SCENARIOS: list[Scenario] = [everyday, cuda, seen_beforehand, seen_late, inline]


def report(results: dict[str, dict[str, list[Sample]]]) -> None:
    print(f"{'':<27}{'seconds':>8}{'faster':>8}{'peak MiB':>10}{'disk MiB':>10}")
    for title, variants in results.items():
        print(title)
        medians = {
            variant: Sample(*map(statistics.median, zip(*samples)))
            for variant, samples in variants.items()
        }
        for variant, (seconds, peak, disk) in medians.items():
            ratio = f"{medians['stock'].seconds / seconds:.2f}x" if "stock" in medians else ""
            print(f"  {variant:<25}{seconds:8.1f}{ratio:>8}{peak:10.0f}{disk:10.0f}")


def main() -> None:
    known = {each.__name__: each for each in (*SCENARIOS, torchs_header)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="builds at once; give each 2 cores")
    parser.add_argument("--only", nargs="+", choices=known, default=list(known))
    options = parser.parse_args()
    print(f"torch {ask_torch('torch.__version__')}, {os.cpu_count()} processors")
    results: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as root:

        def measure(task: tuple[Scenario, str]) -> list[Row]:
            side = Side(Path(root), task[1])
            rows = []
            for title, sample, variant in task[0](side):
                rows.append(Row(title, sample, variant or side.name))
                print(f"  {title}, {rows[-1].variant}: {sample.seconds:.1f} s", file=sys.stderr)
            shutil.rmtree(side.root)
            return rows

        for scenarios, jobs in ((SCENARIOS, options.jobs), ([torchs_header], 1)):
            tasks = [
                (scenario, side)
                for scenario in scenarios
                if scenario.__name__ in options.only
                for run in range(options.runs)
                for side in (SIDES[::-1] if run % 2 else SIDES)
            ]
            with ThreadPoolExecutor(jobs) as pool:
                for rows in pool.map(measure, tasks):
                    for title, sample, variant in rows:
                        results[title][variant].append(sample)
    report(results)


if __name__ == "__main__":
    main()
