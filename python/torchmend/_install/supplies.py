"""Supplies the build requirements that a project forgot, from the target or from its index.

A module is supplied only once a build has failed without it, because scripts that try an import
and go on without it would otherwise change their minds. It then serves the rest of the command.
What is fetched goes into the folder of `torchmend run`, and ends with it.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import functools
import os
import subprocess
from importlib.machinery import PathFinder

from .. import _channel, _core
from .._notices import announce
from .._restart import restart
from . import target


@functools.cache
def wanted() -> list[str]:
    marked = [name for name in _core.BUILD_MODULES if os.path.exists(_marker(name))]
    return [*marked, *os.environ.get(_core.SUPPLY_VARIABLE, "").split()]


def retry_with_module(error: BaseException | None, start_directory: str) -> None:
    """Starts this process afresh if it is failing for want of a module that can be supplied."""
    for _ in range(8):  # a script may have raised an error of its own in answer
        if error is None or isinstance(error, ModuleNotFoundError):
            break
        error = error.__cause__ or error.__context__
    name = error.name if isinstance(error, ModuleNotFoundError) else None
    if name not in _core.BUILD_MODULES or name in wanted():
        return
    installed_into = target.of_this_build()
    verdict = installed_into.session().judge_module_loan(name)
    if verdict.repairs and folders_with(name, installed_into):
        with open(_marker(name), "w"):
            announce(verdict)
        restart(start_directory, {})


def folders_with(name: str, installed_into: target.Target) -> list[str]:
    """Where the module and its dependencies are; empty if it cannot be had."""
    if PathFinder.find_spec(name, installed_into.folders) is not None:
        return installed_into.folders
    folder = os.path.join(_channel.folder(), name)
    # Builds may run side by side. The lock's file keeps the outcome, so a failure is not repeated.
    with open(f"{folder}.fetch", "a+") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        if os.fstat(record.fileno()).st_size == 0 and _core.BUILD_MODULES[name]:
            record.write(str(_fetch(name, folder, installed_into)))
    PathFinder.invalidate_caches()
    return [folder] if PathFinder.find_spec(name, [folder]) is not None else []


def _marker(name: str) -> str:
    return os.path.join(_channel.folder(), f"{name}.wanted")


def _fetch(name: str, folder: str, installed_into: target.Target) -> int:
    is_uv = installed_into.installer[1:] == ["pip"]
    options = ["--python", installed_into.python] if is_uv else ["--no-user"]
    index = installed_into.index_options or _core.index_options(installed_into.arguments)
    options += ["--target", folder, *index]
    command = [*installed_into.installer, "install", *options, _core.BUILD_MODULES[name]]
    # These isolate the build, or bind the user's own packages to versions and hashes.
    dropped = ("PYTHONPATH", "PYTHONNOUSERSITE", target.VARIABLE, "UV_CONSTRAINT", "PIP_PREFIX")
    variables = {key: value for key, value in os.environ.items() if key not in dropped}
    variables.update(PIP_CONSTRAINT=os.devnull, PIP_REQUIRE_HASHES="0", UV_REQUIRE_HASHES="0")
    status, output = 127, b""
    with contextlib.suppress(OSError):
        finished = subprocess.run(
            command,
            cwd=installed_into.directory,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        status, output = finished.returncode, finished.stdout
    if status != 0:
        _tell_of_failure(name, installed_into, output.decode(errors="replace"))
    return status


def _tell_of_failure(name: str, installed_into: target.Target, output: str) -> None:
    from .._findings import Diagnostic, public

    (cause,) = public(Diagnostic, [installed_into.session().missed_module(name)])
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    reason = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "")
    note = f"note: the target environment lacks it too, and fetching it failed: {reason}"
    _channel.send_cause(dataclasses.replace(cause, evidence=note))
