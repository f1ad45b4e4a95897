"""Shows how time, memory and the cache grow with a build's sources, lines, flags and folders.

Each input is built at a usual size and at ten times that, by stock torch and under torchmend. The
sources include nothing of torch, so that the compilers' own time hides as little as it can.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

USUAL = {"sources": 20, "lines": 7200, "flags": 100, "folders": 200}
# Memory is this process's own peak during the call, in which torchmend's work takes place.
TIMED_CALL = """
import json, os, re, sys, time
if os.environ["MENDED"]:
    import torchmend
from torch.utils.cpp_extension import load, load_inline

def resident(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024

kind, numbers = sys.argv[1], range(int(sys.argv[2]))
lines = [f"int value{n};" for n in numbers]
call = {
    "sources": lambda **rest: load("m", [f"s{n}.cpp" for n in numbers], **rest),
    "lines": lambda **rest: load_inline("m", lines, no_implicit_headers=True, **rest),
    "flags": lambda **rest: load("m", ["s0.cpp"], [f"-DF{n}={n}" for n in numbers], **rest),
    "folders": lambda **rest: load(
        "m", ["all.cpp"], extra_include_paths=[f"d{n}" for n in numbers], **rest
    ),
}[kind]
open("/proc/self/clear_refs", "w").write("5")
before, started = resident("VmRSS"), time.perf_counter()
call(is_python_module=False)
print(json.dumps([time.perf_counter() - started, resident("VmHWM") - before]))
"""
SETUP_FILES = 300
# Counts the processor time of setup() and all that it starts, without the import of torch.
TIMED_SETUP = f"""
import os
if os.environ["MENDED"]:
    import torchmend
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

extension = CppExtension("m", [f"s{{n}}.cpp" for n in range({SETUP_FILES})])
before = sum(os.times()[:4])
setup(name="m", ext_modules=[extension], cmdclass={{"build_ext": BuildExtension}})
print(sum(os.times()[:4]) - before)
"""


class Sample(NamedTuple):
    cold_seconds: float
    warm_seconds: float
    mib: float
    cache_mib: float


def write_inputs(folder: Path, kind: str, count: int) -> None:
    for number in range(count if kind == "sources" else 1):
        (folder / f"s{number}.cpp").write_text(f"#include <cstddef>\nint value{number};\n")
    if kind == "folders":
        for number in range(count):
            (folder / f"d{number}").mkdir()
            (folder / f"d{number}/h{number}.h").write_text(f"int value{number};\n")
        (folder / "all.cpp").write_text("".join(f"#include <h{n}.h>\n" for n in range(count)))


def run_python(folder: Path, arguments: list[str], is_mended: bool) -> str:
    """Returns the last line that it prints."""
    environment = {
        **os.environ,
        "MENDED": "1" if is_mended else "",
        "TORCH_EXTENSIONS_DIR": str(folder / "extensions"),
        "TORCHMEND_CACHE_DIR": str(folder / "cache"),
    }
    run = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if run.returncode != 0 or "torchmend:" in run.stderr:
        sys.exit(f"the benchmark needs a healthy machine:\n{run.stderr}")
    return run.stdout.splitlines()[-1]


def measure_setup(is_mended: bool) -> float:
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name), "sources", SETUP_FILES)
        Path(name, "setup.py").write_text(TIMED_SETUP)
        return float(run_python(Path(name), ["setup.py", "build_ext"], is_mended))


def measure(kind: str, count: int, is_mended: bool) -> Sample:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, kind, count)
        arguments = ["-c", TIMED_CALL, kind, str(count)]
        results = [json.loads(run_python(folder, arguments, is_mended)) for _ in ("cold", "warm")]
        (cold, mib), (warm, _) = results
        cached = sum(file.stat().st_size for file in folder.glob("cache/**/*") if file.is_file())
        return Sample(cold, warm, mib, cached / 2**20)


def compare_loads(kinds: list[str]) -> None:
    print(f"{'':<14}{'first call, s':>24}{'warm call, ms':>24}{'memory, MiB':>16}{'cache':>8}")
    print(
        f"{'':<14}"
        + f"{'stock':>8}{'ours':>8}{'ratio':>8}" * 2
        + f"{'stock':>8}{'ours':>8}{'MiB':>8}"
    )
    for kind in kinds:
        for count in (USUAL[kind], 10 * USUAL[kind]):
            stock, ours = (measure(kind, count, is_mended) for is_mended in (False, True))
            cold = (stock.cold_seconds, ours.cold_seconds, ours.cold_seconds / stock.cold_seconds)
            warm = (stock.warm_seconds * 1000, ours.warm_seconds * 1000)
            cells = (*cold, *warm, warm[1] / warm[0], stock.mib, ours.mib, ours.cache_mib)
            print(f"{count:>6} {kind:<7}" + "".join(f"{cell:8.2f}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["setup", *USUAL], default=["setup", *USUAL])
    kinds = parser.parse_args().only
    if "setup" in kinds:
        samples = [(measure_setup(False), measure_setup(True)) for _ in range(3)]
        before, after = map(statistics.median, zip(*samples))
        seconds = f"stock {before:.2f}, ours {after:.2f} ({after / before:.2f}x)"
        print(f"a setup.py of {SETUP_FILES} sources, in processor seconds: {seconds}")
    if kinds != ["setup"]:
        compare_loads([kind for kind in kinds if kind in USUAL])


if __name__ == "__main__":
    main()
