"""Compares what a project declares with the target's torch, and writes a stand-in for that torch.

The stand-in is a wheel with torch's name and version and nothing inside. It satisfies the
installer, which then downloads no second torch, and the build borrows the real one.

This needs `packaging`, which a build may lack and must not be shown. So builds and installers go
through `ask`, which runs this file in the Python of `torchmend run`.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence

PYTHON = "_TORCHMEND_PYTHON"
# Set while the stand-in may be used.
STAND_IN = "_TORCHMEND_STAND_IN"


def ask(action: str, *arguments: object) -> str:
    """Calls one of the functions below, in a process of its own."""
    if PYTHON not in os.environ:  # this is `torchmend run` itself
        return str(globals()[action](*arguments))
    python, path = json.loads(os.environ[PYTHON])
    request = json.dumps([path, action, arguments])
    command = [python, "-I", "-S", __file__]
    return subprocess.run(command, input=request, capture_output=True, text=True, check=True).stdout


def excluding(requirements: Sequence[str], version: str) -> str:
    """The requirement that rules this version of torch out, or ""."""
    from packaging.requirements import InvalidRequirement, Requirement

    for text in requirements:
        try:
            wanted = Requirement(text)
        except InvalidRequirement:
            continue  # the installer reports it
        applies = wanted.name.lower() == "torch" and (not wanted.marker or wanted.marker.evaluate())
        if applies and (wanted.url or not wanted.specifier.contains(version, prereleases=True)):
            return text
    return ""


def excluding_in_project(pyproject: str, version: str) -> str:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    with open(pyproject, "rb") as file:
        return excluding(tomllib.load(file).get("build-system", {}).get("requires", []), version)


def write_stand_in(folder: str, version: str) -> str:
    import zipfile

    from packaging.version import Version

    version = str(Version(version))
    wheel = os.path.join(folder, f"torch-{version}-py3-none-any.whl")
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(f"{wheel}.{os.getpid()}", "w") as archive:
        for name, text in files.items():
            archive.writestr(f"torch-{version}.dist-info/{name}", text)
    os.replace(f"{wheel}.{os.getpid()}", wheel)
    return wheel


def _answer() -> None:
    path, action, arguments = json.load(sys.stdin)
    sys.path += path
    sys.stdout.buffer.write(os.fsencode(globals()[action](*arguments)))


if __name__ == "__main__":
    _answer()
