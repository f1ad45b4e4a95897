"""Builds the libFuzzer targets with ASan and UBSan, and runs each for a while."""

from __future__ import annotations

import argparse
import sys

from . import builds
from .shell import announce, install_debian_packages, output_of, run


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
    for fuzzer in fuzzers:
        announce(fuzzer.name)
        corpus = folder / "corpus" / fuzzer.name
        corpus.mkdir(parents=True, exist_ok=True)
        limits = (f"-max_total_time={options.seconds}", "-timeout=60", "-verbosity=0")
        seed = f"-seed={options.seed}"
        run(fuzzer, *limits, seed, "-print_final_stats=1", f"-artifact_prefix={folder}/", corpus)
    return 0
