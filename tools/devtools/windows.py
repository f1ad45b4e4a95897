"""Builds the wheels for Windows on Linux, with mingw-w64, and runs programs under wine."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from . import builds, stacks
from .shell import CHECKOUT, announce, install_debian_packages, run

COMPILER = "x86_64-w64-mingw32-g++-posix"
# It is linked into the core, and its licence asks for this notice.
_RUNTIME_NOTICE = "/usr/share/doc/mingw-w64-common/copyright"


def install_tools() -> None:
    install_debian_packages("g++-mingw-w64-x86-64-posix", "wine", "wine64")


def build_core(sources: Path, version: str) -> Path:
    python = stacks.ensure(f"windows-python{version}")
    (pybind11,) = stacks.ensure("dev").glob("lib/python*/site-packages/pybind11/include")
    name = "windows" if sources == CHECKOUT else "windows-release"
    if sources != CHECKOUT:  # a release's files have one old date, so ninja would miss a change
        shutil.rmtree(builds.BUILD / name, ignore_errors=True)
    folder = builds.configure(
        name,
        sources,
        CMAKE_SYSTEM_NAME="Windows",
        CMAKE_CXX_COMPILER=shutil.which(COMPILER) or sys.exit(f"{COMPILER} is not installed"),
        PYBIND11_INCLUDE_DIR=pybind11,
        PYTHON_INCLUDE_DIR=python / "include",
        PYTHON_DLL=python / f"python{version.replace('.', '')}.dll",
    )
    builds.build(folder)
    return folder / "_core.pyd"


def build_wheel(sources: Path, pure_wheel: Path, version: str, destination: Path) -> Path:
    """It is the pure-Python wheel with a core added, so all wheels have the same metadata."""
    announce(f"The wheel for Python {version} on Windows")
    core, tag = build_core(sources, version), f"cp{version.replace('.', '')}"
    wheel = stacks.ensure("auditwheel") / "bin/wheel"
    with tempfile.TemporaryDirectory() as folder:
        run(wheel, "unpack", "--dest", folder, pure_wheel)
        (unpacked,) = Path(folder).iterdir()
        (about,) = unpacked.glob("*.dist-info")
        shutil.copy(core, unpacked / f"torchmend/_core.{tag}-win_amd64.pyd")
        shutil.copy(_RUNTIME_NOTICE, about / "licenses/mingw-w64.txt")
        text = (about / "WHEEL").read_text().replace("Purelib: true", "Purelib: false")
        (about / "WHEEL").write_text(text.replace("py3-none-any", f"{tag}-{tag}-win_amd64"))
        destination.mkdir(parents=True, exist_ok=True)
        run(wheel, "pack", "--dest-dir", destination, unpacked)
    return destination / pure_wheel.name.replace("py3-none-any", f"{tag}-{tag}-win_amd64")


def windows_path(path: object) -> str:
    return "Z:" + str(path).replace("/", "\\")


def try_under_wine(wheel: Path, version: str) -> None:
    python = stacks.ensure(f"windows-python{version}") / "python.exe"
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(wheel, folder, "zip")
        # A prefix links to /, so inside the checkout the source release's build would walk that.
        variables = {**os.environ, "WINEPREFIX": f"{folder}/wine", "WINEDEBUG": "-all"}
        subprocess.run(["winecfg", "-v", "win10"], env=variables, capture_output=True)
        # Python refuses to start under wine unless its streams are pipes.
        answer = subprocess.run(
            ["wine", python, "-B", "-m", "torchmend", "explain"],
            input="LINK : fatal error LNK1181: cannot open input file 'cudart.lib'\n",
            cwd=folder,
            env=variables,
            capture_output=True,
            text=True,
        )
        subprocess.run(["wineserver", "--wait"], env=variables)
    if "library-not-found" not in answer.stdout:
        sys.exit(f"{wheel.name} does not work:\n{answer.stdout}{answer.stderr}")
    print(f"{wheel.name} explains a log under wine")
