"""Finds the target: the environment that an installer is installing into.

An installer that is written in Python names it to its builds in the state. uv and pixi are not, so
their builds work the target out for themselves.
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
from . import environments, project_managers
from .invocation import Invocation, of_process

_PYTHON = "python{}.{}".format(*sys.version_info)


def session_in(target: Target) -> _core.Session:
    return open_session(torch_on_disk(target.folders), target)


def with_sites(target: Target, installer: Invocation | None) -> Target:
    """Puts the folder of the installer's --target, --prefix or --root first."""
    sites = installer.sites(target.folders) if installer else []
    return replace(target, folders=[*dict.fromkeys([*sites, *target.folders])])


def of_this_python(installer: Sequence[str] = ()) -> Target:
    return replace(environments.own(), installer=list(installer) or [sys.executable, "-m", "pip"])


def unknown() -> Target:
    """For a build whose installer does not say what it installs into."""
    return replace(environments.own(), folders=[], sites=[])


def of_this_build() -> Target:
    state = state_in()
    if state.target and state.target.lock_file and f"python{state.target.short_version}" != _PYTHON:
        return unknown()  # Poetry reads a package's metadata with its own Python
    if state.target or not state.frontend:
        return state.target or of_this_python()
    program, uv = os.path.realpath(f"/proc/{state.frontend}/exe"), of_process(state.frontend)
    if os.path.basename(program) == "pixi":  # a build's Python is made from the target's
        lock_file = project_managers.pixi_lock_file(sys.base_prefix)
        return replace(_in_prefix(sys.base_prefix), lock_file=lock_file) if lock_file else unknown()
    # A tool's environment is new.
    if not uv or os.path.basename(program) != "uv" or _core.uv_subcommand(uv.arguments) == "tool":
        return unknown()
    # uv holds a lock inside an environment for as long as it installs into it.
    opened = [os.path.realpath(link) for link in glob.glob(f"/proc/{state.frontend}/fd/*")]
    locked = [os.path.dirname(file) for file in opened if os.path.basename(file) == ".lock"]
    prefix = next((folder for folder in locked if os.path.exists(f"{folder}/pyvenv.cfg")), "")
    found = _in_prefix(prefix or _prefix_of(_python_chosen_by(program, uv)))
    return with_sites(replace(found, installer=[program, "pip"], process=state.frontend), uv)


def of_uv(program: str, uv: Invocation) -> Target:
    """For the supervisor, which may be another Python than uv's. Raises Unusable."""
    python = _python_chosen_by(program, uv)
    is_alike = os.path.realpath(python) == os.path.realpath(sys.executable)
    found = _in_prefix(_prefix_of(python)) if is_alike else environments.of_python(python)
    return with_sites(replace(found, installer=[program, "pip"]), uv)


def _prefix_of(python: str) -> str:
    return os.path.dirname(os.path.dirname(python))


def _in_prefix(prefix: str) -> Target:
    """An environment that was made from the same Python as this one, so it need not be asked."""
    sites, folders = glob.glob(f"{glob.escape(prefix)}/lib/{_PYTHON}*/site-packages"), []
    for folder in sites:
        folders += [folder, *_listed_in_path_files(folder)]
    settings = ""
    with contextlib.suppress(OSError), open(f"{prefix}/pyvenv.cfg", errors="replace") as file:
        settings = file.read()
    is_base = os.path.realpath(prefix) == os.path.realpath(sys.base_prefix)
    if is_base or (folders and "include-system-site-packages = true" in settings):
        folders += site.getsitepackages([sys.base_prefix])
    python = f"{prefix}/bin/{_PYTHON}"
    return replace(environments.own(), python=python, prefix=prefix, folders=folders, sites=sites)


def _listed_in_path_files(folder: str) -> Iterator[str]:
    for path in glob.glob(os.path.join(glob.escape(folder), "*.pth")):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            lines = (os.fsdecode(line).strip() for line in file)
            yield from filter(os.path.isdir, (os.path.join(folder, line) for line in lines if line))


def _python_chosen_by(program: str, uv: Invocation) -> str:
    """Asks `uv python find` which Python a command with these options uses."""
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
        return f"{sys.base_prefix}/bin/{_PYTHON}"
    return os.path.normpath(os.path.join(directory, os.fsdecode(found.stdout).strip()))
