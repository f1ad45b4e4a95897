"""Finds the target: the environment that an installer is installing into.

pip and `build` run inside it, and name it to their builds in the state. uv is no Python program,
so its builds work the target out from uv's process.
"""

from __future__ import annotations

import contextlib
import glob
import os
import site
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ... import _core
from ..._api.session import open_session, torch_on_disk
from ..._protocol.messages import Target
from ..._protocol.state import state_in
from .invocation import Invocation, of_process

_PYTHON = "python{}.{}".format(*sys.version_info)


def session_in(target: Target) -> _core.Session:
    return open_session(torch_on_disk(target.folders), target)


def with_sites(target: Target, installer: Invocation | None) -> Target:
    """Puts the folder of the installer's --target, --prefix or --root first."""
    sites = installer.sites(target.folders) if installer else []
    return replace(target, folders=[*dict.fromkeys([*sites, *target.folders])])


def of_this_python(installer: Sequence[str] = ()) -> Target:
    directory = os.path.realpath("/proc/self/cwd")
    # `python -m pip` has the project on its path, and a folder named torch there is not installed.
    folders = [path for path in sys.path if os.path.isabs(path) and path != directory]
    if site.ENABLE_USER_SITE and site.getusersitepackages() not in folders:
        folders.insert(0, site.getusersitepackages())  # a first `pip install --user` creates it
    words = list(installer) or [sys.executable, "-m", "pip"]
    return Target(sys.executable, sys.prefix, folders, words)


def of_this_build() -> Target:
    state = state_in()
    if state.target or not state.frontend:
        return state.target or of_this_python()
    program, uv = os.path.realpath(f"/proc/{state.frontend}/exe"), of_process(state.frontend)
    # Poetry and pixi do not say what they install into, and a tool's environment is new.
    if not uv or os.path.basename(program) != "uv" or _core.uv_subcommand(uv.arguments) == "tool":
        return Target(sys.executable, sys.prefix, [])
    # uv holds a lock inside an environment for as long as it installs into it.
    opened = [os.path.realpath(link) for link in glob.glob(f"/proc/{state.frontend}/fd/*")]
    locked = [os.path.dirname(file) for file in opened if os.path.basename(file) == ".lock"]
    prefix = next((folder for folder in locked if os.path.exists(f"{folder}/pyvenv.cfg")), "")
    return replace(of_uv(program, uv, prefix), process=state.frontend)


def of_uv(program: str, uv: Invocation, prefix: str = "") -> Target:
    """An environment for another version of Python gets no folders."""
    prefix = prefix or _prefix_chosen_by(program, uv)
    folders = []
    for folder in glob.glob(os.path.join(glob.escape(prefix), f"lib/{_PYTHON}*/site-packages")):
        folders += [folder, *_listed_in_path_files(folder)]
    settings = ""
    with contextlib.suppress(OSError), open(f"{prefix}/pyvenv.cfg", errors="replace") as file:
        settings = file.read()
    is_base = os.path.realpath(prefix) == os.path.realpath(sys.base_prefix)
    if is_base or (folders and "include-system-site-packages = true" in settings):
        folders += site.getsitepackages([sys.base_prefix])
    return with_sites(Target(f"{prefix}/bin/{_PYTHON}", prefix, folders, [program, "pip"]), uv)


def _listed_in_path_files(folder: str) -> Iterator[str]:
    for path in glob.glob(os.path.join(glob.escape(folder), "*.pth")):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            lines = (os.fsdecode(line).strip() for line in file)
            yield from filter(os.path.isdir, (os.path.join(folder, line) for line in lines if line))


def _prefix_chosen_by(program: str, uv: Invocation) -> str:
    """Asks `uv python find` which environment a command with these options uses."""
    variables, options = dict(uv.variables), ["--system"] * ("--system" in uv.arguments)
    options += uv.uv_values("--python", "-p")[:1]
    directory = uv.directory
    if _core.uv_subcommand(uv.arguments) not in ("pip", "build"):
        directory = os.path.join(directory, *uv.uv_values("--project")[:1])
        if "--active" not in uv.arguments:  # a project's commands ignore the active environment
            variables.pop("CONDA_PREFIX", None)
            variables["VIRTUAL_ENV"] = variables.get("UV_PROJECT_ENVIRONMENT", "")
    for name in ("UV_PROJECT", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY"):
        variables.pop(name, None)
    command = [program, "python", "find", "--no-project", "--no-cache", *options]
    try:
        found = subprocess.run(
            command, cwd=directory, env=variables, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return sys.base_prefix
    python = os.path.join(directory, os.fsdecode(found.stdout).strip())
    return os.path.dirname(os.path.dirname(os.path.normpath(python)))
