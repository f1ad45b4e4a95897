"""Finds the target: the environment that an installer is installing into.

pip and `build` run inside it, and describe it to their builds in a variable. uv is no Python
program, so its builds work the target out from uv's process.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import shutil
import site
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ... import _core
from ..._api.session import open_session, torch_on_disk
from . import invocation
from .processes import is_uv_build

VARIABLE = "_TORCHMEND_TARGET"
_SITE = "lib/python{}.{}*/site-packages".format(*sys.version_info)


class Target(NamedTuple):
    """It is handed to builds, and so holds nothing of the installer's arguments."""

    python: str
    prefix: str
    folders: list[str]  # where its packages are
    installer: Sequence[str] = ()  # the words before "install"
    process: int = 0  # the installer's

    @property
    def is_uv(self) -> bool:
        return list(self.installer[1:]) == ["pip"]

    def session(self) -> _core.Session:
        return open_session(torch_on_disk(self.folders), (self.python, self.prefix, self.folders))

    def under(self, installer: invocation.Invocation | None) -> Target:
        """With the folder of --target or --prefix first."""
        sites = installer.sites(self.folders) if installer else []
        return self._replace(folders=[*dict.fromkeys([*sites, *self.folders])])


def of_this_python(installer: Sequence[str] = ()) -> Target:
    directory = os.path.realpath("/proc/self/cwd")
    # `python -m pip` has the project on its path, and a folder named torch there is not installed.
    folders = [path for path in sys.path if os.path.isabs(path) and path != directory]
    if site.ENABLE_USER_SITE and site.getusersitepackages() not in folders:
        folders.insert(0, site.getusersitepackages())  # a first `pip install --user` creates it
    words = list(installer) or [sys.executable, "-m", "pip"]
    return Target(sys.executable, sys.prefix, folders, words)


def of_this_build() -> Target:
    if VARIABLE in os.environ:
        return Target(*json.loads(os.environ[VARIABLE]))
    process = str(os.getpid())
    with contextlib.suppress(OSError):
        while process not in ("0", "1"):
            with open(f"/proc/{process}/stat", "rb") as file:
                parent = file.read().rpartition(b")")[2].split()[1].decode()
            if is_uv_build(process):
                return _of_running_uv(int(parent))
            process = parent
    if os.path.basename(sys.argv[0]) == "_in_process.py":
        # An installer that we do not know, such as Poetry, does not say what it installs into.
        return Target(sys.executable, sys.prefix, [])
    return of_this_python()


def _of_running_uv(process: int) -> Target:
    program, uv = os.readlink(f"/proc/{process}/exe"), invocation.of_process(process)
    # pixi holds uv as a library. A tool's environment is new, and borrows from no other.
    if (
        uv is None
        or os.path.basename(program) != "uv"
        or _core.uv_subcommand(uv.arguments) == "tool"
    ):
        return Target(sys.executable, sys.prefix, [])
    # uv holds a lock inside an environment for as long as it installs into it.
    opened = [os.path.realpath(link) for link in glob.glob(f"/proc/{process}/fd/*")]
    locked = [os.path.dirname(file) for file in opened if os.path.basename(file) == ".lock"]
    locked = [folder for folder in locked if os.path.exists(f"{folder}/pyvenv.cfg")]
    return of_uv(program, uv, next(iter(locked), ""))._replace(process=process)


def of_uv(program: str, uv: invocation.Invocation, prefix: str = "") -> Target:
    found = _of_prefix(prefix or uv_prefix(uv.arguments, uv.variables, uv.directory))
    return found._replace(installer=[program, "pip"]).under(uv)


def _of_prefix(prefix: str) -> Target:
    """An environment of this version of Python. One of another version has no folders."""
    import sysconfig

    folders = []
    for folder in glob.glob(os.path.join(glob.escape(prefix), _SITE)):
        folders += [folder, *_listed_in_path_files(folder)]
    settings = ""
    with contextlib.suppress(OSError), open(f"{prefix}/pyvenv.cfg", errors="replace") as file:
        settings = file.read()
    is_base = os.path.realpath(prefix) == os.path.realpath(sys.base_prefix)
    if is_base or (folders and "include-system-site-packages = true" in settings):
        folders += site.getsitepackages([sys.base_prefix])
    python = os.path.join(prefix, "bin", f"python{sysconfig.get_python_version()}")
    return Target(python, prefix, folders)


def _listed_in_path_files(folder: str) -> Iterator[str]:
    for path in glob.glob(os.path.join(glob.escape(folder), "*.pth")):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            lines = (os.fsdecode(line).strip() for line in file)
            yield from filter(os.path.isdir, (os.path.join(folder, line) for line in lines if line))


def uv_prefix(arguments: Sequence[str], variables: Mapping[str, str], directory: str) -> str:
    """The environment that uv picks for a command, as far as that shows from outside."""
    given = [value for name in ("--python", "-p") for value in _core.option_values(arguments, name)]
    named = [*given, variables.get("UV_PYTHON", "")][0]
    if named:
        place = os.path.join(directory, named)
        file = place if "/" in named else shutil.which(named, path=variables.get("PATH")) or ""
        prefix = place if os.path.isdir(place) else os.path.dirname(os.path.dirname(file))
        if prefix and glob.glob(f"{glob.escape(prefix)}/lib/python3*"):  # a shim's folder has none
            return os.path.normpath(prefix)
    if "--system" in arguments or variables.get("UV_SYSTEM_PYTHON", "").lower() in ("1", "true"):
        return sys.base_prefix
    is_project = _core.uv_subcommand(arguments) not in ("pip", "build")
    if is_project:
        projects = [
            *_core.option_values(arguments, "--project"),
            variables.get("UV_PROJECT", ""),
        ]
        directory = os.path.normpath(os.path.join(directory, projects[0]))
    # uv prefers a .venv to conda's base environment, which is active on most machines with conda.
    conda = variables.get("CONDA_PREFIX", "")
    is_base = variables.get("CONDA_DEFAULT_ENV") in ("base", "root") or os.path.isdir(
        f"{conda}/condabin"
    )
    active = variables.get("VIRTUAL_ENV") or ("" if is_base else conda)
    if is_project and "--active" not in arguments:
        active = variables.get("UV_PROJECT_ENVIRONMENT", "")
    if active:
        return os.path.join(directory, active)
    while directory != "/":
        if os.path.isdir(f"{directory}/.venv"):
            return f"{directory}/.venv"
        directory = os.path.dirname(directory)
    return conda or sys.base_prefix
