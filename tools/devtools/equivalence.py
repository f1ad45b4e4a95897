"""Compiles files under stock torch and by each faster route, and compares the code.

It uses the current interpreter's torch, torchmend and nvcc, and needs pyelftools. A folder stands
for the C++ and CUDA files in it; the default is tests/equivalence/traps.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from . import object_code
from .shell import CHECKOUT

SETUP = """
import glob, json, os, resource, sys, time
if os.environ["TORCHMEND_SPEED"]:
    import torchmend
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
source, includes, flags, out, patience = json.loads(sys.argv[1])
extension = CUDAExtension("unit", [source], include_dirs=includes, extra_compile_args=flags)
setup(name="unit", ext_modules=[extension], cmdclass={"build_ext": BuildExtension},
      script_args=["-q", "build_ext", "--build-temp", out, "--build-lib", out])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
for _ in range(patience):  # the header is made only while this process lives
    time.sleep(0 if glob.glob(os.environ["TORCHMEND_CACHE_DIR"] + "/*/headers/*/*") else 1)
"""


class Built(NamedTuple):
    file: Path | None
    peak_kib: int
    log: str


class Bench:
    def __init__(self, root: Path, options: argparse.Namespace) -> None:
        self.root, self.options = root, options

    def build(
        self, source: Path, speed: str, cache: Path, jobs: int = 1, patience: int = 0
    ) -> Built:
        out = Path(tempfile.mkdtemp(dir=self.root))
        common = [f"-O{self.options.optimise}", *(f"-D{each}" for each in self.options.define)]
        nvcc = [*common, *object_code.NVCC_FLAGS, *self.options.nvcc_flag]
        flags = {"cxx": [*common, *object_code.FLAGS, *self.options.cxx_flag], "nvcc": nvcc}
        if not speed:  # lists the headers
            flags["cxx"].append("-H")
            flags["nvcc"].append("-Xcompiler=-H")
        includes = [str(path.resolve()) for path in (source.parent, *self.options.include)]
        environment = {
            **os.environ,
            "MAX_JOBS": str(jobs),
            "TORCH_CUDA_ARCH_LIST": "8.0+PTX",
            "TORCHMEND_SPEED": speed,
            "TORCHMEND_REPAIR": "none",
            "TORCHMEND_CACHE_DIR": str(cache),
        }
        command = [
            sys.executable,
            "-c",
            SETUP,
            json.dumps([str(source), includes, flags, str(out), patience]),
        ]
        run = subprocess.run(command, cwd=out, env=environment, capture_output=True, text=True)
        if run.returncode != 0:
            return Built(None, 0, run.stdout + run.stderr)
        return Built(next(out.rglob("*.o")), int(run.stdout.split()[-1]), run.stdout + run.stderr)

    def precompile(self, speed: str) -> None:
        """The second build of a kind makes the header that later ones share."""
        for name, patience in (("swish.cpp", 0), ("clamp.cpp", 300)):
            source = CHECKOUT / "benchmarks/sources" / name
            self.build(source, speed, self.root / speed, 2, patience)
        if not any((self.root / speed).glob("*/headers/*/*")):
            sys.exit(f"no header was precompiled under {speed}")

    def compare(self, source: Path) -> list[str]:
        """One verdict for each route."""
        cache = Path(tempfile.mkdtemp(dir=self.root))
        stock = self.build(source, "", cache)
        if stock.file is None or "/ATen/" not in stock.log:
            verdict = "no torch" if stock.file else "stock fails"
            errors = [line for line in stock.log.splitlines() if "error" in line and line[0] != "."]
            print(f"{source}: {verdict}", *(errors[:1] if stock.file is None else ()), flush=True)
            return [verdict]
        routes = {"narrowed": ("max", cache)}
        if self.options.precompiled:
            default = "side by side" if source.suffix == ".cu" else "precompiled"
            routes[default] = ("safe", self.root / "safe")
        verdicts = []
        for route, (speed, folder) in routes.items():
            built = self.build(source, speed, folder, jobs=2 if speed == "safe" else 1)
            count, differing = 0, [built.log[-2000:]]
            if built.file:
                count, differing = object_code.differences(stock.file, built.file)
            fell_back = any(b"route" in note.read_bytes() for note in cache.glob("*/speed/*"))
            outcome = "fell back" if fell_back and folder == cache else "same"
            verdicts.append(f"{route}: {'DIFFERENT' if differing else outcome}")
            details = f"{count} items, {built.peak_kib / stock.peak_kib:.0%} of the memory"
            print(f"{source}: {verdicts[-1]} ({details})", *differing[:5], sep="\n  ", flush=True)
        return verdicts


def main() -> int:
    parser = argparse.ArgumentParser("tools/equivalence", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("-I", dest="include", action="append", default=[], type=Path)
    parser.add_argument("-D", dest="define", action="append", default=[])
    parser.add_argument("-O", dest="optimise", default="0", help="for host code; the default is 0")
    parser.add_argument("--cxx-flag", action="append", default=[])
    parser.add_argument("--nvcc-flag", action="append", default=[])
    parser.add_argument("--precompiled", action="store_true", help="also the default routes")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--keep", type=Path, help="a folder for the objects")
    options = parser.parse_args()
    sources = [
        file.resolve()
        for path in options.paths or [CHECKOUT / "tests/equivalence/traps"]
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file.suffix in (".cpp", ".cu") and "third_party" not in file.parts
    ]
    sources.sort(key=lambda file: file.suffix != ".cu")  # the long ones first
    with tempfile.TemporaryDirectory() as root, ProcessPoolExecutor(options.jobs) as pool:
        bench = Bench(options.keep or Path(root), options)
        if options.precompiled:
            bench.precompile("safe")
        totals = Counter(each for verdicts in pool.map(bench.compare, sources) for each in verdicts)
    for verdict, count in sorted(totals.items()):
        print(f"{count:4} {verdict}")
    return int(any("DIFFERENT" in verdict for verdict in totals))
