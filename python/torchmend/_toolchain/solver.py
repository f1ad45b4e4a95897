"""Finds py-rattler, or has the user's installer fetch it into the folder of toolchains.

It is many times the size of torchmend and few need it, so it is an extra and not a dependency.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .._api.notices import say
from .._api.session import plain_interpreter, working_directory
from .._protocol import PACKAGE, VARIABLE
from .._protocol.state import state_in
from . import folder as toolchains
from .channel import FetchError, without_secrets

_OLDEST = (0, 25)
_REQUIREMENT = "py-rattler>={}.{}".format(*_OLDEST)
_PYTHON_VERSION = "{}.{}".format(*sys.version_info)
_PREFIX = ".py-rattler-"  # the core takes no name with a dot for a toolchain
LABEL = "py-rattler (about 30 MB)"
# These would make the installer one of our builds, hide it, or send it into an environment.
_DROPPED = (
    *("PYTHONPATH", "PYTHONNOUSERSITE", VARIABLE),
    *("PIP_REQUIREMENT", "PIP_EDITABLE", "PIP_REQUIRE_VIRTUALENV", "PIP_REQUIRE_VENV"),
)
# They outrank the user's settings of where and how to install, and leave the index as it is.
_PIP_OPTIONS = ("--prefix=", "--root=/", "--no-cache-dir", "--no-input")
_UV_OPTIONS = ("--link-mode=copy", "--no-cache")


def find(folder: Path) -> Path | None:
    """The folder to import it from. `folder` is that of the toolchains."""
    # An isolated build has neither torchmend's environment nor its Python's own on its path.
    sites = [os.path.dirname(PACKAGE), *sys.path, sysconfig.get_path("platlib")]
    return next(filter(_is_in, [*map(Path, sites), _copy_in(folder)]), None)


def _is_in(site: Path) -> bool:
    if not (site.is_absolute() and os.path.isfile(site / "rattler/__init__.py")):
        return False
    versions = (re.findall(r"\d+", each.name) for each in site.glob("py_rattler-*.dist-info"))
    return any(tuple(map(int, version)) >= _OLDEST for version in versions)


def _copy_in(folder: Path) -> Path:
    return folder / f"{_PREFIX}python{_PYTHON_VERSION}{sys.abiflags}"


def copies_in(folder: Path) -> list[Path]:
    """What has been fetched, for any Python."""
    return sorted(folder.glob(f"{_PREFIX}*")) if folder.is_absolute() else []


def provide(folder: Path) -> Path:
    """Like `find`, but fetches it if need be. The caller must have the user's consent."""
    if site := find(folder):
        return site
    with toolchains.explained(folder), toolchains.locked(folder, shares_failure=True):
        if not find(folder):  # another rank may have fetched it by now
            with toolchains.staging_in(folder) as staging:
                _fetch(staging, folder)
    return _copy_in(folder)


def command_for(folder: Path) -> str:
    """The command by which the user can do what `provide` does."""
    return shlex.join((_choose_installer() or _pip("pip")).command(_copy_in(folder)))


class _Installer(NamedTuple):
    name: str
    program: list[str]
    options: list[str]

    def command(self, target: Path) -> list[str]:
        return [*self.program, "install", *self.options, "--target", str(target), _REQUIREMENT]


def _pip(*program: str) -> _Installer:
    """With these options, the pip of any other Python serves too."""
    options = ["--no-user", "--only-binary=:all:", f"--python-version={_PYTHON_VERSION}"]
    return _Installer("pip", list(program), options)


def _installers() -> Iterator[_Installer]:
    """The one that the user installs with comes first, as it has their index."""
    python = plain_interpreter() or "python3"
    # uv removes the environment of a build, so its command names the Python behind that.
    for_python = ["--only-binary=:all:", f"--python={os.path.realpath(shutil.which(python) or '')}"]
    programs = filter(None, (os.environ.get("UV"), "uv"))
    uvs = [_Installer("uv", [each, "pip"], for_python) for each in programs]
    if "UV" in os.environ or _is_made_by_uv():
        yield from uvs
    yield _pip(python, "-m", "pip")
    yield from uvs
    # Most Pythons carry a wheel of pip, which runs without being installed.
    for wheel in Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"):
        yield _pip(python, str(wheel / "pip"))
    yield from map(_pip, ("pip3", "pip"))


def _is_made_by_uv() -> bool:
    with contextlib.suppress(OSError):
        return b"\nuv = " in Path(sys.prefix, "pyvenv.cfg").read_bytes()
    return False


def _choose_installer() -> _Installer | None:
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


def _fetch(staging: Path, folder: Path) -> None:
    installer = _choose_installer()
    if installer is None:
        raise FetchError(
            "py-rattler is needed for that, and there is no pip or uv to fetch it with; "
            f"with the pip of any Python, run: {command_for(folder)}"
        )
    say(f"fetching {LABEL} with {installer.name}")
    copy = _copy_in(staging)
    options = _UV_OPTIONS if installer.name == "uv" else _PIP_OPTIONS
    finished = _run([*installer.command(copy), *options], TMPDIR=str(staging))
    if finished.returncode != 0 or not _is_in(copy):
        raise FetchError(
            f"{installer.name} cannot fetch py-rattler ({_reason_in(finished.stdout)}); add an "
            f"--index-url or --find-links that has it, and run: {command_for(folder)}"
        )
    toolchains.close_to_others(copy)
    shutil.rmtree(_copy_in(folder), ignore_errors=True)  # it holds no usable copy
    toolchains.publish(copy, folder)


def _reason_in(output: str) -> str:
    """pip blames the requirement even when it has only warned of an index out of reach."""
    unreachable = re.search(r"connection broken by '(\w+)", output)
    reason = re.search(r"^\W*(error:|No solution).*", output, re.IGNORECASE | re.MULTILINE | re.S)
    if unreachable:
        return f"the index cannot be reached: {unreachable[1]}"
    text = re.sub(r"\b(ERROR|error): |[^ -~]", " ", reason[0] if reason else output[-300:])
    return without_secrets(" ".join(text.split()))[:300] or "it gave no reason"
