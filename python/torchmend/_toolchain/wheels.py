"""Has the user's own installer unpack a wheel from their index into a folder of ours."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .._api.session import plain_interpreter, working_directory
from .._protocol import VARIABLE
from .._protocol.state import state_in
from .channel import without_secrets

PYTHON_VERSION = "{}.{}".format(*sys.version_info)
# These would make the installer one of our builds, hide it, or send it into an environment.
_DROPPED = (
    *("PYTHONPATH", "PYTHONNOUSERSITE", VARIABLE),
    *("PIP_REQUIREMENT", "PIP_EDITABLE", "PIP_REQUIRE_VIRTUALENV", "PIP_REQUIRE_VENV"),
)
# They outrank the user's settings of where and how to install, and leave the index as it is.
_PIP_OPTIONS = ("--prefix=", "--root=/", "--no-cache-dir", "--no-input")
_UV_OPTIONS = ("--link-mode=copy", "--no-cache")


class Installer(NamedTuple):
    name: str
    program: list[str]
    options: list[str]

    def command(self, requirement: str, target: Path) -> list[str]:
        return [*self.program, "install", *self.options, "--target", str(target), requirement]

    def install(self, requirement: str, target: Path, *options: str) -> str:
        """Returns what the installer printed. After a failure there is no `target`."""
        overrides = _UV_OPTIONS if self.name == "uv" else _PIP_OPTIONS
        command = [*self.command(requirement, target), *overrides, *options]
        finished = _run(command, TMPDIR=str(target.parent))
        if finished.returncode != 0:
            shutil.rmtree(target, ignore_errors=True)
        return finished.stdout


def pip(*program: str) -> Installer:
    """With these options, the pip of any other Python serves too."""
    options = ["--no-user", "--only-binary=:all:", f"--python-version={PYTHON_VERSION}"]
    return Installer("pip", list(program), options)


def _installers() -> Iterator[Installer]:
    """The one that the user installs with comes first, as it has their index."""
    python = plain_interpreter() or "python3"
    # uv removes the environment of a build, so its command names the Python behind that.
    for_python = ["--only-binary=:all:", f"--python={os.path.realpath(shutil.which(python) or '')}"]
    programs = filter(None, (os.environ.get("UV"), "uv"))
    uvs = [Installer("uv", [each, "pip"], for_python) for each in programs]
    if "UV" in os.environ or _is_made_by_uv():
        yield from uvs
    yield pip(python, "-m", "pip")
    yield from uvs
    # Most Pythons carry a wheel of pip, which runs without being installed.
    for wheel in Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"):
        yield pip(python, str(wheel / "pip"))
    yield from map(pip, ("pip3", "pip"))


def _is_made_by_uv() -> bool:
    with contextlib.suppress(OSError):
        return b"\nuv = " in Path(sys.prefix, "pyvenv.cfg").read_bytes()
    return False


def choose_installer() -> Installer | None:
    """No second one is tried after a failure: it would get round the first one's index."""
    for installer in _installers():
        with contextlib.suppress(OSError):
            if _run([*installer.program, "--help"]).returncode == 0:
                return installer
    return None


def _run(command: list[str], **variables: str) -> subprocess.CompletedProcess[str]:
    # uv reads settings from its working folder, which must be the user's and not a build's.
    directory = f"/proc/{state_in().supervisor}/cwd"
    kept = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    return subprocess.run(
        command,
        cwd=directory if os.path.isdir(directory) else working_directory(),
        env={**kept, "NO_COLOR": "1", **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def found_no_release(output: str) -> bool:
    """True if the index has answered, and has nothing that fits the requirement."""
    is_refused = "No matching distribution" in output or "No solution found" in output
    return is_refused and "connection broken" not in output and "Could not fetch" not in output


def reason_in(output: str) -> str:
    """pip blames the requirement even when it has only warned of an index out of reach."""
    unreachable = re.search(r"connection broken by '(\w+)", output)
    reason = re.search(r"^\W*(error:|No solution).*", output, re.IGNORECASE | re.MULTILINE | re.S)
    if unreachable:
        return f"the index cannot be reached: {unreachable[1]}"
    text = re.sub(r"\b(ERROR|error): |[^ -~]", " ", reason[0] if reason else output[-300:])
    return without_secrets(" ".join(text.split()))[:300] or "it gave no reason"
