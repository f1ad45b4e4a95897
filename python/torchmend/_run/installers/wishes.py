"""Collects the requirements that bear on a build which has been given a torch of its own."""

from __future__ import annotations

import glob
import os
import re
from importlib.machinery import PathFinder
from pathlib import Path

from ... import _core
from . import declared, invocation
from .target import Target

# They are made for one torch, so they come from where torch does.
PARTS_OF_TORCH = ("torchgen", "functorch", "torchvision", "torchaudio")
_TORCH = re.compile(r"torch\s*($|[\[(<>=!~;@])", re.IGNORECASE)


def of_build(own: _core.TorchInstall, project: str, target: Target) -> list[str]:
    """Requirements on torch. Where the user may have chosen the build's, that one is pinned."""
    wishes = declared.ask("build_requirements", os.path.join(project, "pyproject.toml"))
    wishes += _of_other_requirements(os.path.dirname(own.root or ""), target)
    installer = invocation.of_process(target.process)
    for listed in installer.files() if installer and _constrains_builds(installer) else []:
        if listed.is_constraint:
            wishes += [f"torch=={own.version}"] if listed.lines is None else listed.lines
    if installer and target.is_uv and declared.ask("uv_chooses_torch", _uv_files(installer)):
        wishes.append(f"torch=={own.version}")
    texts = (text.partition(" --")[0].strip() for text in wishes)
    return [_core.without_passwords(text) for text in texts if _TORCH.match(text)]


def _constrains_builds(installer: invocation.Invocation) -> bool:
    """Plain constraints bind only what is installed, but pip passes its variable on to builds."""
    words = installer.arguments
    has_option = any(
        word.startswith(("-b", "--build-constraint", "--dependency-c")) for word in words
    )
    names = ("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT", "UV_BUILD_CONSTRAINT")
    return has_option or any(installer.variables.get(name) for name in names)


def _of_other_requirements(site: str, target: Target) -> list[str]:
    wishes = []
    for file in glob.glob(os.path.join(glob.escape(site), "*.dist-info", "METADATA")):
        name = os.path.basename(os.path.dirname(file)).partition("-")[0]
        if name not in PARTS_OF_TORCH or PathFinder.find_spec(name, target.folders) is None:
            text = Path(file).read_text("utf-8", "replace")
            wishes += re.findall(r"^Requires-Dist: *(.*)", text, re.MULTILINE)
    return wishes


def _uv_files(installer: invocation.Invocation) -> list[str]:
    variables, words = installer.variables, installer.arguments
    projects = [
        *_core.option_values(words, "--project"),
        variables.get("UV_PROJECT", ""),
    ]
    start = Path(installer.directory, projects[0])
    files = [
        str(each / name)
        for each in (start, *start.parents)
        for name in ("uv.toml", "pyproject.toml")
    ]
    home = variables.get("XDG_CONFIG_HOME") or os.path.join(variables.get("HOME", "/"), ".config")
    named = [
        *_core.option_values(words, "--config-file"),
        variables.get("UV_CONFIG_FILE", ""),
    ]
    files += [os.path.join(installer.directory, each) for each in named]
    return [*files, f"{home}/uv/uv.toml", "/etc/uv/uv.toml"]
