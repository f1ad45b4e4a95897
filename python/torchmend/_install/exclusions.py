"""Finds the requirement, if there is one, that asks for another torch than the target's."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from .. import _core
from . import declared
from .target import Target

TORCH = re.compile(r"torch\s*($|[\[(<>=!~;@])", re.IGNORECASE)


def among(requirements: Sequence[str], version: str) -> str:
    return _of_project(declared.ask("excluding", requirements, version))


def in_project(folder: str, version: str) -> str:
    file = _nearest(folder, "pyproject.toml")
    return _of_project(declared.ask("excluding_in_project", str(file), version)) if file else ""


def in_command(target: Target, version: str) -> str:
    """A build must not be lent the torch that its own command is about to replace."""
    words = target.arguments
    wanted = [word for before, word in zip(["", *words], words) if not before.endswith("-binary")]
    options = [("--requirement", "-r"), ("--constraint", "-c"), ("--build-constraint", "-b")]
    for name in (value for option in options for value in _core.option_values(words, *option)):
        with contextlib.suppress(OSError):
            lines = Path(target.directory, name).read_text("utf-8-sig", "replace").splitlines()
            wanted += [re.split(r" #| --|\\", line)[0].strip() for line in lines]
    wanted = [text for text in wanted if TORCH.match(text)]
    if wanted and {"-U", "--upgrade"} & set(words) and not any("==" in text for text in wanted):
        return "the command's upgrade of torch"
    if text := wanted and declared.ask("excluding", wanted, version):
        return f"the command's requirement {text}"
    is_locked = os.path.basename(words[0] if words else "") == "uv" and "pip" not in words
    if lock := is_locked and _nearest(target.directory, "uv.lock"):
        locked = re.findall(r'^name = "torch"\nversion = "([^+"]+)', lock.read_text("utf-8"), re.M)
        if locked and version.partition("+")[0] not in locked:
            return f"torch {locked[0]} in uv.lock"
    return ""


def _of_project(text: str) -> str:
    return text and f"the project's build requirement {text}"


def _nearest(folder: str, name: str) -> Path | None:
    files = (each / name for each in (Path(folder), *Path(folder).parents))
    return next((file for file in files if file.is_file()), None)
