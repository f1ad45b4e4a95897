"""Finds py-rattler, or has the user's installer fetch it into the folder of toolchains.

It is many times the size of torchmend and few need it, so it is an extra and not a dependency.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from .._api.notices import say
from .._protocol import PACKAGE
from . import folder as toolchains
from . import wheels
from .channel import FetchError

_OLDEST = (0, 25)
_REQUIREMENT = "py-rattler>={}.{}".format(*_OLDEST)
_PREFIX = ".py-rattler-"  # the core takes no name with a dot for a toolchain
LABEL = "py-rattler (about 30 MB)"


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
    return folder / f"{_PREFIX}python{wheels.PYTHON_VERSION}{sys.abiflags}"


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
    installer = wheels.choose_installer() or wheels.pip("pip")
    return shlex.join(installer.command(_REQUIREMENT, _copy_in(folder)))


def _fetch(staging: Path, folder: Path) -> None:
    installer = wheels.choose_installer()
    if installer is None:
        raise FetchError(
            "py-rattler is needed for that, and there is no pip or uv to fetch it with; "
            f"with the pip of any Python, run: {command_for(folder)}"
        )
    say(f"fetching {LABEL} with {installer.name}")
    copy = _copy_in(staging)
    output = installer.install(_REQUIREMENT, copy)
    if not _is_in(copy):
        raise FetchError(
            f"{installer.name} cannot fetch py-rattler ({wheels.reason_in(output)}); add an "
            f"--index-url or --find-links that has it, and run: {command_for(folder)}"
        )
    toolchains.close_to_others(copy)
    shutil.rmtree(_copy_in(folder), ignore_errors=True)  # it holds no usable copy
    toolchains.publish(copy, folder)
