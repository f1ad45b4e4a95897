"""Builds the checkout. Build folders persist and share a ccache, so a file is compiled once."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from pathlib import Path

from . import stacks
from .shell import CHECKOUT, announce, output_of, run

BUILD = CHECKOUT / "build/tools"


def dev_tool(name: str) -> Path:
    return stacks.ensure("dev") / "bin" / name


def _environment() -> dict[str, str]:
    return {
        "PATH": f"{stacks.ensure('dev') / 'bin'}:{os.environ['PATH']}",
        # CMake and scikit-build-core default to different names, which ccache tells apart.
        "CXX": os.environ.get("CXX", "g++"),
        "CCACHE_DIR": str(stacks.ROOT / "core-objects"),
        # With these, a clone in another folder reuses the objects of this one.
        "CCACHE_BASEDIR": str(CHECKOUT),
        "CCACHE_NOHASHDIR": "1",
        "CMAKE_BUILD_PARALLEL_LEVEL": str(len(os.sched_getaffinity(0))),
    }


def _shared_definitions() -> dict[str, object]:
    """With these, the core's compile commands are the same in every build folder."""
    (fmt,) = stacks.ensure("dev").glob("lib/python*/site-packages/cmeel.prefix/include")
    (boost,) = stacks.ensure("dev").glob("lib/python*/site-packages/libboost_headers/include")
    ccache = stacks.ensure("ccache") / "bin/ccache"
    return {
        "FMT_INCLUDE_DIR": fmt,
        "BOOST_INCLUDE_DIR": boost,
        "CMAKE_CXX_COMPILER_LAUNCHER": ccache,
    }


def configure(name: str, sources: Path = CHECKOUT, /, **definitions: object) -> Path:
    """Configures a CMake build folder, and returns it."""
    definitions = {
        "CMAKE_BUILD_TYPE": "Release",
        "Python_EXECUTABLE": dev_tool("python"),
        **_shared_definitions(),
        **definitions,
    }
    if not Path("/usr/include/gtest").is_dir():
        definitions["GTest_ROOT"] = stacks.ensure("gtest")
    options = ["-GNinja", "--log-level=WARNING", *(f"-D{k}={v}" for k, v in definitions.items())]
    run(dev_tool("cmake"), "-S", sources, "-B", BUILD / name, *options, env=_environment())
    return BUILD / name


def build(folder: Path) -> None:
    run(dev_tool("cmake"), "--build", folder, env=_environment())


def build_wheel(
    sources: Path,
    folder: Path,
    python_version: str,
    env: Mapping[str, str] | None = None,
    **definitions: object,
) -> Path:
    """Builds the project at `sources` in the build folder `folder`, and returns the wheel."""
    python = stacks.ensure(f"builder{python_version}") / "bin/python"
    definitions = {**_shared_definitions(), **definitions}
    options = ["--quiet", "--wheel", "--no-build-isolation", f"-Cbuild-dir={folder}"]
    options += [f"-Ccmake.define.{key}={value}" for key, value in definitions.items()]
    options += ["--python", str(python), "--out-dir", str(folder / "dist")]
    run(stacks.uv(), "build", *options, sources, env={**_environment(), **(env or {})})
    return max((folder / "dist").glob("*.whl"), key=os.path.getmtime)


@functools.cache
def wheel_for(python_version: str) -> Path:
    announce(f"Building the wheel for Python {python_version}")
    return build_wheel(CHECKOUT, BUILD / f"python{python_version}", python_version)


def build_manylinux_wheel(sources: Path, folder: Path, python_version: str, processor: str) -> Path:
    """Builds against glibc 2.17. For aarch64 it cross-compiles, and runs nothing that it builds."""
    compiler = stacks.ensure(f"manylinux-{processor}") / f"bin/{processor}-conda-linux-gnu-g++"
    if processor == "x86_64":
        return build_wheel(sources, folder, python_version, CMAKE_CXX_COMPILER=compiler)
    target = stacks.ensure(f"aarch64/python{python_version}")
    suffix = f".cpython-{python_version.replace('.', '')}-aarch64-linux-gnu.so"
    return build_wheel(
        sources,
        folder,
        python_version,
        {"_PYTHON_HOST_PLATFORM": "linux-aarch64"},
        CMAKE_CXX_COMPILER=compiler,
        Python_INCLUDE_DIR=target / f"include/python{python_version}",
        PYTHON_MODULE_EXTENSION=suffix,
    )


def install_into(stack: str) -> None:
    python = stacks.ensure(stack) / "bin/python"
    version = output_of(python, "-c", "import sysconfig; print(sysconfig.get_python_version())")
    options = ("--quiet", "--reinstall", "--no-deps", "--python", python)
    run(stacks.uv(), "pip", "install", *options, wheel_for(version))
