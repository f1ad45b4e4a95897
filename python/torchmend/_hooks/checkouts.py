"""Recognises an error that comes from importing a package's sources, not its installed copy."""

from __future__ import annotations

import os
import re
import shlex
import sys
import traceback
from importlib.machinery import PathFinder
from pathlib import Path

from .._api.frames import package_of
from .._protocol.findings import Diagnostic

# What a package raises when it has looked for its library by hand, or has gone on without it.
_OF_A_MISSING_LIBRARY = ("has no attribute 'origin'", "'_OpNamespace'", "No such operator")


def shadowing_checkout(errors: list[BaseException]) -> Diagnostic | None:
    """None unless the errors are about something that only the installed copy has."""
    text = "\n".join(map(str, errors))
    words = dict.fromkeys(re.findall(r"\w+", text))
    frames = (frame for each in errors for frame, _ in traceback.walk_tb(each.__traceback__))
    for package in filter(None, dict.fromkeys([*map(package_of, frames), *words])):
        copies = _copies_of(package)
        for installed in copies[1:]:
            missing = _modules_in(installed) - _modules_in(copies[0])
            is_named = any(each.name.partition(".")[0] in words for each in missing)
            if any(each.suffix == ".so" for each in missing) and (
                is_named or any(sign in text for sign in _OF_A_MISSING_LIBRARY)
            ):
                return Diagnostic(
                    "artifact-missing",
                    "error",
                    f"the unbuilt sources in {copies[0]} shadow the installed {installed}",
                    package,
                    help=_way_out(copies[0].parent),
                )
    return None


def _copies_of(package: str) -> list[Path]:
    """In the order of sys.path; empty if Python takes an installed one."""
    specs = (PathFinder.find_spec(package, [os.path.abspath(entry)]) for entry in sys.path)
    origins = [Path(spec.origin) for spec in specs if spec and spec.origin]
    copies = [origin.parent for origin in origins if origin.stem == "__init__"]
    is_installed = copies and copies[0].parent.name in ("site-packages", "dist-packages")
    return [] if is_installed else copies


def _modules_in(package: Path) -> set[Path]:
    files = (file for file in package.rglob("*") if file.suffix in (".py", ".so"))
    return {file.relative_to(package) for file in files}


def _way_out(entry: Path) -> str:
    """`entry` is the folder on sys.path that holds the sources."""
    script = Path(getattr(sys.modules["__main__"], "__file__", None) or sys.argv[0]).absolute()
    named = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    if str(entry) in map(os.path.abspath, named):
        step = f"take {entry} out of PYTHONPATH"
    elif script.parent == entry and script.is_file():
        step = f"move {script.name} out of {entry}"
    elif Path.cwd() == entry:
        step = "run from another folder"
    else:
        step = f"keep {entry} off sys.path"
    project = entry.parent if entry.name in ("src", "python") else entry
    return f"{step}, or build the sources: torchmend run pip install -e {shlex.quote(str(project))}"
