"""Sets up what is missing, builds and installs the checkout, and runs the tests.

Arguments that are not listed here go to pytest. Naming a test skips the C++ unit tests.
"""

from __future__ import annotations

import argparse

from . import builds, release, stacks
from .shell import CHECKOUT, announce, attempt, install_debian_packages, output_of, run

DEFAULT_STACKS = ("dev", "newest", "torch231", "torchcpu")
CUDA_STACKS = ("cuda121", "cuda129", "cuda132", "wheels132")
TOOL_STACKS = (*CUDA_STACKS, "gcc8", "gcc16", "ld233", "ccache", "redis", "jupyter", "channel")
LIBRARY_STACKS = ("cutlass31", "cutlass38", "pybind211", "libstdcxx7", "wheelhouse")
# Each is also a pytest marker: its tests run only on request.
TARGETS = {
    "wide": "other torches, the slow examples and further ways to install",
    "clients": "DeepSpeed, rwkv, gsplat and LightSeq from PyPI",
    "packaging": "wheels and pip installs in clean environments",
    "downloads": "toolchains from conda-forge itself, and the install commands that are advised",
    "stress": "the long concurrency runs",
}
TORCH_STACKS = {"wide": ("torch113",), "clients": ("clients",)}


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser("tools/test", description=__doc__, allow_abbrev=False)
    only = parser.add_mutually_exclusive_group()
    for target, content in TARGETS.items():
        only.add_argument(
            f"--{target}", dest="target", action="store_const", const=target, help=f"only {content}"
        )
    only.add_argument("--unit", action="store_true", help="only the C++ unit tests")
    only.add_argument("--install", action="store_true", help="set up, build and install; no tests")
    parser.add_argument("--no-build", action="store_true", help="test what is already installed")
    return parser.parse_known_args()


def install_system_packages() -> None:
    gcc_major = output_of("g++", "-dumpversion").partition(".")[0]
    install_debian_packages(
        "libgtest-dev", "cmake", "g++-11", "clang", "locales", f"gcc-{gcc_major}-locales"
    )


def run_unit_tests() -> None:
    announce("C++ unit tests")
    folder = builds.configure("unit", TORCHMEND_TESTS="ON", TORCHMEND_BINDINGS="OFF")
    builds.build(folder)
    run(builds.dev_tool("ctest"), "--test-dir", folder, "--output-on-failure", "--no-tests=error")


def main() -> int:
    options, pytest_arguments = parse_arguments()
    install_system_packages()
    if options.unit:
        run_unit_tests()
        return 0

    with_torchmend = (*DEFAULT_STACKS, *TORCH_STACKS.get(options.target, ()))
    for name in (*with_torchmend, "builder3.9", "builder3.11", *TOOL_STACKS, *LIBRARY_STACKS):
        stacks.ensure(name)
    release.ensure()
    if not options.no_build:
        for name in with_torchmend:
            builds.install_into(name)
    if options.install:
        return 0

    names_a_test = any(
        argument.startswith("-k") or (CHECKOUT / argument.partition("::")[0]).exists()
        for argument in pytest_arguments
    )
    if not (names_a_test or options.target or options.no_build):
        run_unit_tests()
    announce("Python tests")
    target = [f"--target={options.target}"] if options.target else []
    # The packaging tests share one wheel, whose build already uses every core.
    workers = "0" if options.target == "packaging" else "auto"
    pytest = (builds.dev_tool("python"), "-m", "pytest", "-n", workers, "--maxprocesses=8")
    environment = {"TORCHMEND_STACKS": str(stacks.ROOT)}
    return attempt(*pytest, "--dist=worksteal", *target, *pytest_arguments, env=environment)
