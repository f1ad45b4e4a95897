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
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .. import _core
from .._restart import read_words
from .._session import open_session, torch_on_disk
from .processes import is_uv_build

VARIABLE = "_TORCHMEND_TARGET"
_SITE = "lib/python{}.{}*/site-packages".format(*sys.version_info)


class Target(NamedTuple):
    python: str
    prefix: str
    folders: list[str]  # where its packages are
    installer: list[str]  # the words before "install"
    arguments: list[str]  # the installer's
    directory: str  # where the installer runs
    index_options: Sequence[str] = ()  # of pip, with those that requirement files added

    def session(self) -> _core.Session:
        return open_session(torch_on_disk(self.folders), (self.python, self.prefix, self.folders))


def of_this_python(installer: Sequence[str] = ()) -> Target:
    directory = os.path.realpath("/proc/self/cwd")
    # `python -m pip` has the project on its path, and a folder named torch there is not installed.
    folders = [path for path in sys.path if os.path.isabs(path) and path != directory]
    words = list(installer) or [sys.executable, "-m", "pip"]
    return Target(sys.executable, sys.prefix, folders, words, sys.argv[1:], directory)


def of_this_build() -> Target:
    if VARIABLE in os.environ:
        return Target(*json.loads(os.environ[VARIABLE]))
    process = str(os.getpid())
    with contextlib.suppress(OSError):
        while process not in ("0", "1"):
            with open(f"/proc/{process}/stat", "rb") as file:
                parent = file.read().rpartition(b")")[2].split()[1].decode()
            if is_uv_build(process):
                return _of_running_uv(f"/proc/{parent}", os.readlink(f"/proc/{parent}/exe"))
            process = parent
    return of_this_python()._replace(arguments=[])


def _of_running_uv(process: str, program: str) -> Target:
    arguments = [*map(os.fsdecode, read_words(f"{process}/cmdline"))]
    entries = (os.fsdecode(word).partition("=") for word in read_words(f"{process}/environ"))
    variables = {name: value for name, _, value in entries}
    # uv holds a lock inside a virtual environment for as long as it installs into it.
    opened = [os.path.realpath(link) for link in glob.glob(f"{process}/fd/*")]
    locked = [os.path.dirname(file) for file in opened if os.path.basename(file) == ".lock"]
    locked = [folder for folder in locked if os.path.exists(f"{folder}/pyvenv.cfg")]
    directory = os.readlink(f"{process}/cwd")
    prefix = next(iter(locked), None) or uv_prefix(arguments, variables, directory)
    target = of_prefix(prefix, arguments, directory)
    # A tool's environment is new, and borrows from no other.
    folders = [] if _core.uv_subcommand(arguments) == "tool" else target.folders
    return target._replace(installer=[program, "pip"], folders=folders)


def of_prefix(prefix: str, arguments: Sequence[str], directory: str) -> Target:
    """An environment of this version of Python. One of another version has no folders."""
    import sysconfig

    folders = []
    for site in glob.glob(os.path.join(glob.escape(prefix), _SITE)):
        folders += [site, *_listed_in_path_files(site)]
    settings = ""
    with contextlib.suppress(OSError), open(f"{prefix}/pyvenv.cfg", errors="replace") as file:
        settings = file.read()
    is_base = os.path.realpath(prefix) == os.path.realpath(sys.base_prefix)
    if is_base or (folders and "include-system-site-packages = true" in settings):
        import site as site_module

        folders += site_module.getsitepackages([sys.base_prefix])
    python = os.path.join(prefix, "bin", f"python{sysconfig.get_python_version()}")
    return Target(python, prefix, folders, [], list(arguments), directory)


def _listed_in_path_files(site: str) -> Iterator[str]:
    for path in glob.glob(os.path.join(glob.escape(site), "*.pth")):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            lines = (os.fsdecode(line).strip() for line in file)
            yield from filter(os.path.isdir, (os.path.join(site, line) for line in lines if line))


def uv_prefix(arguments: Sequence[str], variables: Mapping[str, str], directory: str) -> str:
    """The environment that uv picks for a command, as far as that shows from outside."""
    named = [*_core.option_values(arguments, "--python", "-p"), variables.get("UV_PYTHON", "")][0]
    if named:
        place = os.path.join(directory, named)
        file = place if "/" in named else shutil.which(named, path=variables.get("PATH")) or ""
        prefix = place if os.path.isdir(place) else os.path.dirname(os.path.dirname(file))
        if prefix and glob.glob(f"{glob.escape(prefix)}/lib/python3*"):  # a shim's folder has none
            return os.path.normpath(prefix)
    if "--system" in arguments or variables.get("UV_SYSTEM_PYTHON", "").lower() in ("1", "true"):
        return sys.base_prefix
    is_project = _core.uv_subcommand(arguments) not in ("pip", "build")
    for name in ("UV_PROJECT_ENVIRONMENT",) if is_project else ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if variables.get(name):
            return os.path.join(directory, variables[name])
    while directory != "/":
        if os.path.isdir(f"{directory}/.venv"):
            return f"{directory}/.venv"
        directory = os.path.dirname(directory)
    return sys.base_prefix
