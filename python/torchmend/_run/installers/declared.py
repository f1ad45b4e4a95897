"""Reads what a project and the user's configuration ask of the torch that a build uses.

This needs `packaging`, which a build may lack and must not be shown. So builds go through `ask`,
which runs this file in the Python of `torchmend run`.
"""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any


def ask(action: str, *arguments: object) -> Any:
    """Calls one of the functions below, in a process of its own."""
    from ..._protocol.channel import RUNNER

    python, path = json.loads(os.environ[RUNNER])
    request = json.dumps([path, action, arguments])
    command = [python, "-I", "-S", __file__]
    return json.loads(subprocess.check_output(command, input=request, text=True))


def excluding(requirements: Sequence[str], version: str) -> str:
    """The requirement that rules this version of torch out, or ""."""
    from packaging.requirements import InvalidRequirement, Requirement

    for text in requirements:
        try:
            wanted = Requirement(text)
        except InvalidRequirement:
            continue  # the installer reports it
        applies = not wanted.marker or wanted.marker.evaluate({"extra": ""})
        is_met = not wanted.url and wanted.specifier.contains(version, prereleases=True)
        if wanted.name.lower() == "torch" and applies and not is_met:
            return "torch from a URL" if wanted.url else text
    return ""


def build_requirements(pyproject: str) -> list[str]:
    return list(_read(pyproject).get("build-system", {}).get("requires", []))


def uv_chooses_torch(files: Sequence[str]) -> bool:
    """True if one of uv's configuration files has a say in which torch a build gets."""
    for file in files:
        table = _read(file)
        table = table.get("tool", {}).get("uv", {}) if file.endswith("pyproject.toml") else table
        for settings in (table, table.get("pip", {})):
            for key in ("build-constraint-dependencies", "extra-build-dependencies"):
                chosen = json.dumps(settings.get(key, "")).lower()
                # A bare name only supplies a requirement that the project forgot.
                if '"match-runtime": true' in chosen or '"torch' in chosen.replace('"torch"', ""):
                    return '"torch' in chosen
    return False


def _read(file: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    with contextlib.suppress(OSError, ValueError), open(file, "rb") as stream:
        return tomllib.load(stream)
    return {}


def _answer() -> None:
    path, action, arguments = json.load(sys.stdin)
    sys.path += path
    json.dump(globals()[action](*arguments), sys.stdout)


if __name__ == "__main__":
    _answer()
