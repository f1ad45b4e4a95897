"""Builds all that a release needs, in dist: the source release, the pure-Python wheel, and a
wheel with a core for each CPython and platform.

The wheels are built from the source release. Those for Linux use conda-forge's compilers and its
glibc 2.17, and auditwheel confirms that they need nothing newer. Each wheel is then installed and
tried with no compiler on PATH. Those for aarch64 and Windows are cross-compiled, and tried under
qemu-user and wine.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from . import builds, stacks, windows
from .shell import CHECKOUT, announce, run

PLATFORMS = ("x86_64", "aarch64", "windows")
DIST = CHECKOUT / "dist"
WORK = builds.BUILD / "manylinux"


def build_source_release() -> Path:
    """Returns its unpacked folder, whose name is always the same so that ccache knows its files."""
    announce("The source release")
    python = stacks.ensure("builder3.11") / "bin/python"
    options = ("--quiet", "--sdist", "--no-build-isolation", "--python", python, "--out-dir", DIST)
    run(stacks.uv(), "build", *options)
    shutil.rmtree(WORK / "source", ignore_errors=True)
    shutil.unpack_archive(max(DIST.glob("*.tar.gz"), key=os.path.getmtime), WORK / "source")
    (folder,) = (WORK / "source").iterdir()
    return folder


def build_pure_wheel(sources: Path) -> Path:
    announce("The pure-Python wheel")
    python = stacks.ensure("builder3.11") / "bin/python"
    options = ("--quiet", "--wheel", "--no-build-isolation", "--python", python, "--out-dir", DIST)
    run(stacks.uv(), "build", *options, "-Cwheel.cmake=false", sources)
    return max(DIST.glob("*-py3-none-any.whl"), key=os.path.getmtime)


def try_pure_wheel(wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder, "bin/python")
        run(stacks.uv(), "venv", "--quiet", "--python", sys.executable, folder)
        run(stacks.uv(), "pip", "install", "--quiet", "--no-deps", "--python", python, wheel)
        use = "from torchmend import *; preflight().raise_for_errors()"
        run(python.with_name("torchmend"), "run", "--", python, "-Ic", use, env={"PATH": folder})
    print(f"{wheel.name} installs and runs a command")


def build_wheel(sources: Path, version: str, processor: str) -> Path:
    announce(f"The wheel for Python {version} on {processor}")
    work = WORK / f"{version}-{processor}"
    # Each file of a source release has the same old date, so ninja would keep stale objects.
    shutil.rmtree(work, ignore_errors=True)
    built = builds.build_manylinux_wheel(sources, work, version, processor)
    tools = stacks.ensure("auditwheel") / "bin"
    # auditwheel takes a platform's name only for its own processor, so its choice is checked.
    options = ("--plat", "auto", "--wheel-dir", DIST)
    with tempfile.TemporaryDirectory() as folder:
        # conda's compiler records its own folder as an rpath, which means nothing elsewhere.
        run(tools / "wheel", "unpack", "--dest", folder, built)
        (unpacked,) = Path(folder).iterdir()
        for compiled in (*unpacked.glob("torchmend/_core*.so"), unpacked / "torchmend/_launcher"):
            run(tools / "patchelf", "--remove-rpath", compiled)
        run(tools / "wheel", "pack", "--dest-dir", folder, unpacked)
        repair = (tools / "auditwheel", "repair", *options, *Path(folder).glob("*.whl"))
        run(*repair, env={"PATH": f"{tools}:/usr/bin:/bin"})
    wheel = max(DIST.glob("*.whl"), key=os.path.getmtime)
    if f"manylinux_2_17_{processor}" not in wheel.name:
        wheel.unlink()
        sys.exit(f"{wheel.name} needs a newer system than glibc 2.17")
    return wheel


def try_without_compiler(wheel: Path, version: str, processor: str) -> None:
    if processor == "aarch64":
        python = stacks.ensure(f"aarch64/python{version}") / "bin/python"
        uv, machine = stacks.emulated_uv(), stacks.aarch64_guest()
    else:
        python = (stacks.ensure(f"builder{version}") / "bin/python").resolve()
        uv, machine = (stacks.uv(),), ()
    with tempfile.TemporaryDirectory() as folder:
        scripts = Path(folder, "bin")
        run(*uv, "venv", "--quiet", "--python", python, folder)
        install = ("--quiet", "--only-binary=:all:", "--python", scripts / "python", wheel)
        run(*uv, "pip", "install", *install)
        (launcher,) = Path(folder).glob("lib/python*/site-packages/torchmend/_launcher")
        run(*machine, launcher, "/bin/sh", "-c", ":")
        explain = (*machine, "env", "-i", f"PATH={scripts}", scripts / "torchmend", "explain")
        answer = subprocess.run(
            list(map(str, explain)),
            input="/usr/bin/ld: cannot find -lcudart\n",
            cwd=CHECKOUT,
            capture_output=True,
            text=True,
        )
    if "library-not-found" not in answer.stdout:
        sys.exit(f"{wheel.name} does not work:\n{answer.stdout}{answer.stderr}")
    print(f"{wheel.name} installs and explains a log")


def main() -> int:
    parser = argparse.ArgumentParser("tools/wheels", description=__doc__)
    parser.add_argument("versions", nargs="*", metavar="VERSION", help="only these: 3.12, pure")
    parser.add_argument("--platform", choices=PLATFORMS, help="only this one")
    known = ("pure", *stacks.PYTHONS)
    options = parser.parse_args()
    versions = options.versions or known
    if unknown := set(versions) - set(known):
        parser.error(f"not one of {', '.join(known)}: {', '.join(sorted(unknown))}")
    sources = build_source_release()
    for version in versions:
        if version == "pure":
            try_pure_wheel(build_pure_wheel(sources))
            continue
        for platform in [options.platform] if options.platform else PLATFORMS:
            if platform == "windows":
                windows.install_tools()
                wheel = windows.build_wheel(sources, build_pure_wheel(sources), version, DIST)
                windows.try_under_wine(wheel, version)
            else:
                try_without_compiler(build_wheel(sources, version, platform), version, platform)
    return 0
