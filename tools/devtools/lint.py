"""Checks format, style, types and layers of every Python, C++ and CUDA file."""

from __future__ import annotations

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import builds, layers
from .builds import dev_tool
from .shell import CHECKOUT, announce, attempt, install_debian_packages, output_of
from .stacks import ensure

COMPILED_ALONE = ("csrc/util/format.cpp", "csrc/bindings/thread_exit.cpp")


def files(*patterns: str) -> list[str]:
    listing = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns)
    return [name for name in listing.splitlines() if (CHECKOUT / name).exists()]


def check_python(fix: bool) -> bool:
    announce("ruff and mypy")
    paths = (".", *(name for name in files("tools") if not Path(name).suffix))
    statuses = [
        attempt(dev_tool("ruff"), "check", *(["--fix"] if fix else []), *paths),
        attempt(dev_tool("ruff"), "format", *([] if fix else ["--check"]), *paths),
        attempt(dev_tool("mypy")),
    ]
    return not any(statuses)


def check_format(fix: bool) -> bool:
    announce("clang-format")
    mode = ["-i"] if fix else ["--dry-run", "--Werror"]
    sources = files("*.cpp", "*.hpp", "*.h", "*.cu", "*.cuh")
    return attempt(dev_tool("clang-format"), *mode, *sources) == 0


def check_layers() -> bool:
    announce("layers")
    problems = [
        *layers.core_problems(CHECKOUT / "csrc"),
        *layers.python_problems(CHECKOUT / "python/torchmend"),
    ]
    print(*problems or ["Every include and import points downward"], sep="\n")
    return not problems


def check_all_but_tidiness(fix: bool) -> bool:
    passed = [check_python(fix), check_format(fix), check_layers()]
    return all(passed)


def flags_outside_cmake(source: str) -> list[str]:
    """Fuzzers, Windows' files and extensions that torch builds are not in the database."""
    if source.startswith(("tests/fuzz/", "csrc/")):
        (fmt,) = ensure("dev").glob("lib/python*/site-packages/cmeel.prefix/include")
        pybind11 = output_of(dev_tool("python"), "-m", "pybind11", "--includes").split()
        folders = [fmt, *(each.removeprefix("-I") for each in pybind11)]
        return ["--", "-std=c++17", "-Icsrc", *(f"-isystem{each}" for each in folders)]
    python = ensure("torch231") / "bin/python"
    (torch,) = ensure("torch231").glob("lib/python*/site-packages/torch/include")
    folders = [
        output_of(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))"),
        torch,
        torch / "torch/csrc/api/include",
        *ensure("cuda121").glob("targets/*/include"),
    ]
    return ["--", "-std=c++17", "-DTORCH_EXTENSION_NAME=lint", *(f"-isystem{f}" for f in folders)]


def units(sources: list[str]) -> list[list[str]]:
    """Groups the core's files by folder, as its build does, so that headers are parsed once."""
    groups: dict[Path, list[str]] = {}
    for source in sources:
        is_alone = not source.startswith("csrc/") or source in COMPILED_ALONE
        groups.setdefault(Path(source) if is_alone else Path(source).parent, []).append(source)
    return list(groups.values())


def check_tidiness() -> bool:
    announce("clang-tidy")
    install_debian_packages("libgtest-dev")
    folder = builds.configure(
        "lint", TORCHMEND_TESTS="ON", TORCHMEND_LAUNCHER="ON", CMAKE_EXPORT_COMPILE_COMMANDS="ON"
    )
    database = (folder / "compile_commands.json").read_text()
    sources = files("*.cpp")
    built = [source for source in sources if str(CHECKOUT / source) in database]
    commands = []
    for first, *others in units(sources):
        includes = (f"--extra-arg=--include={CHECKOUT / other}" for other in others)
        flags = ["-p", str(folder)] if first in built else flags_outside_cmake(first)
        commands.append([first, "--checks=-bugprone-suspicious-include", *includes, *flags])
    tidy = dev_tool("clang-tidy")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        statuses = list(pool.map(lambda command: attempt(tidy, "--quiet", *command), commands))
    return not any(statuses)


def main() -> int:
    parser = argparse.ArgumentParser("tools/lint", description=__doc__)
    parser.add_argument("--fix", action="store_true", help="rewrite what the formatters can")
    parser.add_argument("--quick", action="store_true", help="leave out clang-tidy")
    options = parser.parse_args()
    passed = [check_all_but_tidiness(options.fix)]
    if not options.quick:
        passed.append(check_tidiness())
    return 0 if all(passed) else 1
