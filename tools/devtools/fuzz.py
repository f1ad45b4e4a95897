"""Builds the libFuzzer targets with ASan and UBSan, and runs each for a while."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import builds
from .shell import CHECKOUT, announce, install_debian_packages, output_of


def run_fuzzer(fuzzer: Path, folder: Path, *options: str) -> subprocess.CompletedProcess[str]:
    """Keeps the output, since several run at once."""
    corpus = folder / "corpus" / fuzzer.name
    corpus.mkdir(parents=True, exist_ok=True)
    reporting = ("-verbosity=0", "-print_final_stats=1", f"-artifact_prefix={folder}/")
    return subprocess.run(
        [str(fuzzer), *options, *reporting, str(corpus)],
        cwd=CHECKOUT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def main() -> int:
    parser = argparse.ArgumentParser("tools/fuzz", description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="time for each target")
    parser.add_argument("--seed", type=int, default=1, help="0 picks a new one at each run")
    options = parser.parse_args()

    install_debian_packages("clang")
    clang_major = output_of("clang++", "-dumpversion").partition(".")[0]
    install_debian_packages(f"libclang-rt-{clang_major}-dev")
    announce("Building the fuzzers")
    folder = builds.configure(
        "fuzz", TORCHMEND_FUZZ="ON", TORCHMEND_BINDINGS="OFF", CMAKE_CXX_COMPILER="clang++"
    )
    builds.build(folder)

    fuzzers = sorted(folder.glob("tests/fuzz/*_fuzzer"))
    if not fuzzers:
        sys.exit(f"no fuzzer was built in {folder}")
    limits = (f"-max_total_time={options.seconds}", "-timeout=60", f"-seed={options.seed}")
    failed = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = pool.map(lambda fuzzer: run_fuzzer(fuzzer, folder, *limits), fuzzers)
        for fuzzer, finished in zip(fuzzers, runs):
            announce(fuzzer.name)
            print(finished.stdout, end="")
            if finished.returncode != 0:
                failed.append(fuzzer.name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")
    return 0
