"""Times a healthy install under `torchmend run` against the same install without it, in one run.

It uses the current Python's torch and pip, and a uv on PATH if there is one. The package is one C++
file without torch's large headers, so that the overhead is not lost in the compile. The two sides
take turns, and medians are reported.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = """
#include <Python.h>
#include <c10/util/Exception.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tiny"};
PyMODINIT_FUNC PyInit_tiny() {
  PyObject* module = PyModule_Create(&definition);
  TORCH_CHECK(module != nullptr);
  return module;
}
"""
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
setup(name="tiny", version="1", ext_modules=[CppExtension("tiny", ["tiny.cpp"])],
      cmdclass={"build_ext": BuildExtension})
"""


def seconds_to_install(command: list[str], cache: str) -> tuple[float, float]:
    """On the clock, and of the processors."""
    variables = {name: value for name, value in os.environ.items() if "BYTECODE" not in name}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tiny.cpp").write_text(SOURCE)
        Path(folder, "setup.py").write_text(SETUP)
        options = ["--no-build-isolation", "--no-index", "--no-deps", "--target", "site", "."]
        started, used = time.perf_counter(), sum(os.times()[:4])
        subprocess.run(
            [*command, *options],
            cwd=folder,
            env={**variables, "TORCHMEND_CACHE_DIR": cache},
            capture_output=True,
            check=True,
        )
        return time.perf_counter() - started, sum(os.times()[:4]) - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    installers = {"pip": [sys.executable, "-m", "pip", "install", "--no-cache-dir"]}
    if shutil.which("uv"):
        installers["uv"] = ["uv", "pip", "install", "--no-cache", "--python", sys.executable]
    for name, stock in installers.items():
        sides = (stock, [sys.executable, "-m", "torchmend", "run", "--", *stock])
        with tempfile.TemporaryDirectory() as cache:
            # The first round fills the file cache, and is dropped.
            samples = [[seconds_to_install(s, cache) for s in sides] for _ in range(rounds + 1)]
        for index, clock in enumerate(("time", "processor time")):
            pairs = [[side[index] for side in sample] for sample in samples[1:]]
            before, after = map(statistics.median, zip(*pairs))
            change = f"{after - before:+.2f} s, {after / before:.2f}x"
            print(f"{name}, {clock}: stock {before:.2f} s, under run {after:.2f} s ({change})")


if __name__ == "__main__":
    main()
