"""Reads what a project and the user's configuration require of the torch that a build uses.

The supervisor does this for a build, which may lack `packaging` and must not be shown it.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ... import _core
from ..._api.session import torch_on_disk
from ..._protocol.messages import OwnTorch, Target, Wishes
from . import invocation

# They are made for one torch, so they come from where torch does.
PARTS_OF_TORCH = ("torchgen", "functorch", "torchvision", "torchaudio")
_TORCH = re.compile(r"torch\s*($|[\[(<>=!~;@])", re.IGNORECASE)


def of_build(own: OwnTorch) -> Wishes:
    """Never raises, as the build is waiting. If in doubt, the build keeps its own torch."""
    try:
        users = _of_torch(_of_user(own))
        requirements = [*users, *_of_torch(_of_project(own))]
        installed = torch_on_disk(own.target.folders).version or ""
        is_users = bool(excluding(users, installed, own.target))
        replaces = bool(excluding(_of_torch(_at_run_time(own)), installed, own.target))
        excluded_by = excluding(requirements, installed, own.target)
        return Wishes(own, requirements, excluded_by, is_users, replaces)
    except Exception as fault:
        return Wishes(own, [f"torch=={own.version}"], f"that cannot be read ({fault})", True)


def excluding(requirements: Sequence[str], version: str, target: Target) -> str:
    """The requirement that rules this version of torch out, or ""."""
    from packaging.requirements import InvalidRequirement, Requirement

    for text in requirements if version else []:
        try:
            wanted = Requirement(text)
        except InvalidRequirement:
            continue  # the installer reports it
        applies = not wanted.marker or wanted.marker.evaluate(target.markers)
        if applies and (wanted.url or not wanted.specifier.contains(version, prereleases=True)):
            return "torch from a URL" if wanted.url else text
    return ""


def _of_project(own: OwnTorch) -> list[str]:
    system = _read(Path(own.project, "pyproject.toml")).get("build-system", {})
    return [*system.get("requires", []), *_of_packages_in(os.path.dirname(own.root), own.target)]


def _at_run_time(own: OwnTorch) -> list[str]:
    """What the installer will install with the package, as far as the project's files show."""
    installer = invocation.of_process(own.target.process)
    if installer and "--no-deps" in installer.arguments:
        return []
    project = Path(own.project)
    needs = list(_read(project / "pyproject.toml").get("project", {}).get("dependencies", []))
    for file in project.glob("PKG-INFO"):
        needs += re.findall(
            r"^Requires-Dist: *(.*)", file.read_text("utf-8", "replace"), re.MULTILINE
        )
    # setuptools has written this file by the time that it builds. Extras follow in sections.
    for file in (
        *project.glob("*.egg-info/requires.txt"),
        *project.glob("*/*.egg-info/requires.txt"),
    ):
        needs += re.split(r"^\[", file.read_text("utf-8", "replace"), flags=re.MULTILINE)[
            0
        ].splitlines()
    return needs


def _of_user(own: OwnTorch) -> list[str]:
    """Where the user may have chosen the build's torch, that version is pinned."""
    wishes: list[str] = []
    installer = invocation.of_process(own.target.process)
    for listed in installer.files() if installer and _constrains_builds(installer) else []:
        if listed.is_constraint:
            wishes += [f"torch=={own.version}"] if listed.lines is None else listed.lines
    if installer and own.target.is_uv and any(map(_chooses_torch, uv_settings(installer))):
        wishes.append(f"torch=={own.version}")
    if own.target.lock_file:
        tools = _read(Path(own.target.lock_file).with_name("pyproject.toml")).get("tool", {})
        if '"torch"' in json.dumps(tools.get("poetry", {}).get("build-constraints", {})):
            wishes.append(f"torch=={own.version}")
    return wishes


def _of_torch(wishes: list[str]) -> list[str]:
    texts = (text.partition(" --")[0].strip() for text in wishes)
    return [_core.without_passwords(text) for text in texts if _TORCH.match(text)]


def _constrains_builds(installer: invocation.Invocation) -> bool:
    """Plain constraints bind only what is installed, but pip passes its variable on to builds."""
    options = ("-b", "--build-constraint", "--dependency-c")
    has_option = any(word.startswith(options) for word in installer.arguments)
    names = ("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT", "UV_BUILD_CONSTRAINT")
    return has_option or any(installer.variables.get(name) for name in names)


def _of_packages_in(site: str, target: Target) -> list[str]:
    """What the other build requirements require, less those that are lent with torch."""
    wishes = []
    for file in glob.glob(os.path.join(glob.escape(site), "*.dist-info", "METADATA")):
        name = os.path.basename(os.path.dirname(file)).partition("-")[0]
        is_installed = any(os.path.isdir(f"{folder}/{name}") for folder in target.folders)
        if not (name in PARTS_OF_TORCH and is_installed):
            text = Path(file).read_text("utf-8", "replace")
            wishes += re.findall(r"^Requires-Dist: *(.*)", text, re.MULTILINE)
    return wishes


def _uv_files(uv: invocation.Invocation) -> list[Path]:
    start = Path(uv.directory, *uv.uv_values("--project")[:1])
    names = ("uv.toml", "pyproject.toml")
    files = [each / name for each in (start, *start.parents) for name in names]
    files += [Path(uv.directory, each) for each in uv.uv_values("--config-file")]
    home = uv.variables.get("XDG_CONFIG_HOME") or f"{uv.variables.get('HOME', '')}/.config"
    return [*files, Path(home, "uv/uv.toml"), Path("/etc/uv/uv.toml")]


def uv_settings(uv: invocation.Invocation) -> Iterator[dict[str, Any]]:
    """The tables of uv's configuration files that may apply to this command."""
    for file in _uv_files(uv):
        table = _read(file)
        table = table.get("tool", {}).get("uv", {}) if file.name == "pyproject.toml" else table
        yield from (table, table.get("pip", {}))


def _chooses_torch(settings: dict[str, Any]) -> bool:
    """True if these settings of uv's have a say in which torch a build gets."""
    for key in ("build-constraint-dependencies", "extra-build-dependencies"):
        chosen = json.dumps(settings.get(key, "")).lower()
        # A bare name only supplies a requirement that the project forgot.
        if '"match-runtime": true' in chosen or '"torch' in chosen.replace('"torch"', ""):
            return '"torch' in chosen
    return False


def _read(file: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    with contextlib.suppress(OSError, ValueError), open(file, "rb") as stream:
        return tomllib.load(stream)
    return {}
