"""Looks for Visual Studio and the CUDA toolkits where setuptools and torch do."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from .._protocol.messages import Target

_USUAL_TOOLKITS = "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v*.*"


@dataclass(frozen=True)
class Sightings:
    """csrc/windows/tools.hpp describes the fields."""

    studios: list[tuple[str, str]]
    toolkits: list[tuple[str, str]]
    has_cuda_home: bool
    is_in_prompt: bool
    cl_on_path: str | None
    torch_cuda: str | None
    python_prefix: str
    python_version: str


def look_around(target: Target, torch_cuda: str | None) -> Sightings:
    torchs = list(_toolkits_in_torchs_order())
    by_folder: dict[str, tuple[str, str]] = {}
    for origin, root in [*torchs, *_other_toolkits(target)]:
        by_folder.setdefault(os.path.realpath(root).lower(), (origin, os.path.normpath(root)))
    return Sightings(
        studios=_studios(),
        toolkits=list(by_folder.values()),
        has_cuda_home=bool(torchs),
        is_in_prompt="VSCMD_ARG_TGT_ARCH" in os.environ or bool(os.getenv("DISTUTILS_USE_SDK")),
        cl_on_path=_program("cl"),
        torch_cuda=torch_cuda,
        python_prefix=target.base_prefix,
        python_version=target.short_version,
    )


def _program(name: str) -> str | None:
    found = shutil.which(f"{name}.exe")
    return found and os.path.abspath(found)


def _studios() -> list[tuple[str, str]]:
    """vswhere comes with every Visual Studio since 2017, and always to this folder."""
    programs = os.getenv("PROGRAMFILES(X86)") or os.getenv("PROGRAMFILES")
    if not programs:
        return []
    vswhere = os.path.join(programs, "Microsoft Visual Studio", "Installer", "vswhere.exe")
    command = [vswhere, "-products", "*", "-prerelease", "-format", "json", "-utf8"]
    try:
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
        studios = json.loads(answer.decode("utf-8-sig", "replace"))
        studios.sort(key=_age, reverse=True)
        return [
            (each.get("displayName") or "Visual Studio", each["installationPath"])
            for each in studios
        ]
    except (OSError, ValueError, KeyError):
        return []


def _age(studio: dict[str, str]) -> tuple[list[int], str]:
    numbers = re.findall(r"\d+", studio["installationVersion"])
    return [*map(int, numbers)], studio.get("installDate", "")


def _toolkits_in_torchs_order() -> Iterator[tuple[str, str]]:
    yield from ((name, os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if os.getenv(name))
    if nvcc := _program("nvcc"):
        yield "on PATH", os.path.dirname(os.path.dirname(nvcc))
    yield from (("Program Files", root) for root in glob.glob(_USUAL_TOOLKITS))


def _other_toolkits(target: Target) -> Iterator[tuple[str, str]]:
    places = [(name, root) for name, root in os.environ.items() if name.startswith("CUDA_PATH_V")]
    places.append(("conda", os.path.join(target.prefix, "Library")))
    for folder in target.folders:
        places += (("pip", root) for root in glob.glob(rf"{glob.escape(folder)}\nvidia\cu[0-9]*"))
    return ((origin, root) for origin, root in places if os.path.exists(rf"{root}\bin\nvcc.exe"))
