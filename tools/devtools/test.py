"""Sets up what is missing, builds and installs the checkout, and runs the tests.

Arguments that are not listed here go to pytest. Naming a test skips the C++ unit tests.
"""

from __future__ import annotations

import argparse

from . import builds, lint, release, stacks, wheels, windows
from .shell import CHECKOUT, announce, attempt, install_debian_packages, output_of, run

DEFAULT_STACKS = ("dev", "newest", "torch231", "torchcpu")
CUDA_STACKS = ("cuda121", "cuda129", "cuda132", "wheels132")
TOOL_STACKS = (*CUDA_STACKS, "gcc8", "gcc16", "ld233", "ccache", "redis", "jupyter", "channel")
PACKAGE_STACKS = ("wheelhouse", "sdists", "rattler", "cutlass-wheels")
LIBRARY_STACKS = ("cutlass31", "cutlass38", "pybind211", "libstdcxx7", *PACKAGE_STACKS)
# Each is also a pytest marker: its tests run only on request.
TARGETS = {
    "wide": "other torches, slow variants of tests and further ways to install",
    "advice": "each code's help, followed as it is printed",
    "clients": "DeepSpeed, rwkv, gsplat and LightSeq from PyPI",
    "packaging": "wheels and pip installs in clean environments",
    "downloads": "toolchains from conda-forge itself, and the install commands that are advised",
    "originals": "old names against the releases of torch, CUB and Thrust that had them",
    "windows": "the wheels for Windows under wine, beside Windows' torch",
    "nfs": "a real NFS server and two clients, as guests under qemu",
    "aarch64": "the cross-compiled wheel, with aarch64's torch and nvcc under qemu-user",
    "stress": "the long concurrency runs",
}
WINDOWS_STACKS = ("windows-python3.11", "windows-torch", "windows-cuda", "windows-wheelhouse")
TORCH_STACKS = {"wide": ("torch113",), "clients": ("clients",)}
EXTRA_TOOLS = {
    "wide": ("poetry", "pdm", "pixi", "python-channel", "newest-python", "sccache"),
    "originals": ("torch1.1.0", "torch1.4.0", "torch1.10.2", "cccl118"),
}
# These need no torch and no CUDA, so the stack `dev` is enough for them.
RULE_TESTS = ("tests/explain", "--ignore=tests/explain/test_real_tools.py")
QUICK_TESTS = (*RULE_TESTS, "tests/tools", "tests/advice")


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser("tools/test", description=__doc__, allow_abbrev=False)
    only = parser.add_mutually_exclusive_group()
    for target, content in TARGETS.items():
        only.add_argument(
            f"--{target}", dest="target", action="store_const", const=target, help=f"only {content}"
        )
    only.add_argument("--rules", action="store_true", help="only the log rules; needs no torch")
    only.add_argument(
        "--quick",
        action="store_true",
        help="the C++ unit tests, the log rules and `tools/lint --quick`; needs no torch",
    )
    only.add_argument("--unit", action="store_true", help="only the C++ unit tests")
    only.add_argument("--install", action="store_true", help="set up, build and install; no tests")
    parser.add_argument("--no-build", action="store_true", help="test what is already installed")
    return parser.parse_known_args()


def install_system_packages() -> None:
    gcc_major = output_of("g++", "-dumpversion").partition(".")[0]
    install_debian_packages("cmake", "g++-11", "clang", "locales", f"gcc-{gcc_major}-locales")


def run_unit_tests() -> None:
    announce("C++ unit tests")
    install_debian_packages("libgtest-dev")
    folder = builds.configure("unit", TORCHMEND_TESTS="ON", TORCHMEND_BINDINGS="OFF")
    builds.build(folder)
    run(builds.dev_tool("ctest"), "--test-dir", folder, "--output-on-failure", "--no-tests=error")


def run_pytest(*arguments: str) -> int:
    announce("Python tests")
    pytest = (builds.dev_tool("python"), "-m", "pytest")
    return attempt(*pytest, *arguments, env={"TORCHMEND_STACKS": str(stacks.ROOT)})


def run_without_torch(options: argparse.Namespace, pytest_arguments: list[str]) -> int:
    if not options.no_build:
        builds.install_into("dev")
    if options.rules:
        return run_pytest("--quiet", *RULE_TESTS, *pytest_arguments)
    run_unit_tests()
    status = run_pytest("--quiet", *QUICK_TESTS, *pytest_arguments)
    is_clean = lint.check_all_but_tidiness(fix=False)
    return status or int(not is_clean)


def run_under_wine(options: argparse.Namespace, pytest_arguments: list[str]) -> int:
    """The tests build Windows' wheels themselves, and compare their answers with Linux's core."""
    windows.install_tools()
    if not options.no_build:
        builds.install_into("dev")
    for name in ("dev", "builder3.11", "wheelhouse", *WINDOWS_STACKS):
        stacks.ensure(name)
    return run_pytest("--target=windows", "tests/packaging", *pytest_arguments)


def run_in_guests(options: argparse.Namespace, pytest_arguments: list[str]) -> int:
    install_debian_packages("cmake", "qemu-system-x86", "kmod", "e2fsprogs")
    for name in ("dev", "nfs-guest", "cuda121"):
        stacks.ensure(name)
    if not options.no_build:
        builds.install_into("torch231")
    return run_pytest("--target=nfs", "tests/integration/test_nfs.py", *pytest_arguments)


def run_emulated(options: argparse.Namespace, pytest_arguments: list[str]) -> int:
    """pytest itself runs on aarch64, so the harness and its tests need no changes."""
    for name in ("cuda132", "wheels132", "gcc16", "cutlass38", "wheelhouse"):
        stacks.ensure(f"aarch64/{name}")
    python = stacks.ensure("aarch64/newest") / "bin/python"
    if not options.no_build:
        wheel = wheels.build_wheel(wheels.build_source_release(), "3.11", "aarch64")
        install = ("--quiet", "--reinstall", "--no-deps", "--python", python, wheel)
        run(*stacks.emulated_uv(), "pip", "install", *install)
    announce("Python tests, on aarch64")
    pytest = (python, "-m", "pytest", "--target=aarch64", "tests/aarch64", *pytest_arguments)
    variables = {"TORCHMEND_STACKS": str(stacks.ROOT / "aarch64")}
    return attempt(*stacks.aarch64_guest(), "env", "PATH=/usr/bin:/bin", *pytest, env=variables)


def run_on_stacks(options: argparse.Namespace, pytest_arguments: list[str]) -> int:
    install_system_packages()
    with_torchmend = (*DEFAULT_STACKS, *TORCH_STACKS.get(options.target, ()))
    for name in (*with_torchmend, "builder3.9", "builder3.11", *TOOL_STACKS, *LIBRARY_STACKS):
        stacks.ensure(name)
    for name in EXTRA_TOOLS.get(options.target, ()):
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
    target = [f"--target={options.target}"] if options.target else []
    # The packaging tests share one wheel, whose build already uses every core.
    workers = "0" if options.target == "packaging" else "auto"
    parallel = ("-n", workers, "--maxprocesses=8", "--dist=worksteal")
    return run_pytest(*parallel, *target, *pytest_arguments)


def main() -> int:
    options, pytest_arguments = parse_arguments()
    if options.unit:
        run_unit_tests()
        return 0
    if options.rules or options.quick:
        return run_without_torch(options, pytest_arguments)
    if options.target == "windows":
        return run_under_wine(options, pytest_arguments)
    if options.target == "nfs":
        return run_in_guests(options, pytest_arguments)
    if options.target == "aarch64":
        return run_emulated(options, pytest_arguments)
    return run_on_stacks(options, pytest_arguments)
