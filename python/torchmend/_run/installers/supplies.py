"""Supplies the build requirements that a project forgot, from the target or from its index.

A module is supplied only once a build has failed without it, because scripts that try an import
and go on without it would otherwise change their minds. It then serves the rest of the command.
What is fetched goes into the folder of `torchmend run`, and ends with it.
"""

from __future__ import annotations

import dataclasses
import fcntl
import functools
import os
import subprocess
from importlib.machinery import PathFinder

from ... import _core
from ..._api.notices import announce
from ..._protocol import channel
from ..._protocol.restart import restart
from . import invocation, target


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
    folder = os.path.join(channel.folder(), name)
    # Builds may run side by side. The lock's file keeps the outcome, so a failure is not repeated.
    with open(f"{folder}.fetch", "a+") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        if os.fstat(record.fileno()).st_size == 0 and _core.BUILD_MODULES[name]:
            record.write(str(_fetch(name, folder, installed_into)))
    PathFinder.invalidate_caches()
    return [folder] if PathFinder.find_spec(name, [folder]) is not None else []


def _marker(name: str) -> str:
    return os.path.join(channel.folder(), f"{name}.wanted")


def _fetch(name: str, folder: str, installed_into: target.Target) -> int:
    installer = invocation.of_process(installed_into.process or "self")
    if installer is None or not installed_into.installer:
        return 1
    files = installer.files()
    if installer.hashed_lines() or "--require-hashes" in installer.arguments:
        return _tell_of_failure(name, installed_into, "the command allows only hashed packages")
    if any(each.lines is None for each in files):
        return _tell_of_failure(name, installed_into, "the command's index options cannot be read")
    options = ["--python", installed_into.python] if installed_into.is_uv else ["--no-user"]
    index_words, index_lines = installer.index_options()
    options += ["--target", folder, *index_words, "-r", "/dev/stdin"]
    options += [word for each in files if each.is_constraint for word in ("-c", each.path)]
    # These would make it one of our builds, or install the user's packages again.
    dropped = ("PYTHONPATH", target.VARIABLE, "PIP_PREFIX", "PIP_REQUIREMENT", "PIP_EDITABLE")
    try:
        finished = subprocess.run(
            [*installed_into.installer, "install", *options],
            cwd=installer.directory,
            env={key: value for key, value in installer.variables.items() if key not in dropped},
            input=os.fsencode("\n".join([*index_lines, _core.BUILD_MODULES[name]])),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        return _tell_of_failure(name, installed_into, str(error))
    output = finished.stdout.decode(errors="replace")
    return finished.returncode and _tell_of_failure(name, installed_into, output)


def _tell_of_failure(name: str, installed_into: target.Target, output: str) -> int:
    from ..._api.findings import Diagnostic, public

    (cause,) = public(Diagnostic, [installed_into.session().missed_module(name)])
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    reason = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "")
    note = f"note: the target environment lacks it too, and fetching it failed: {reason}"
    channel.send_cause(dataclasses.replace(cause, evidence=_core.without_passwords(note)))
    return 1
