"""Finds a build requirement that a project forgot, in the target or on the command's index.

What is fetched goes into the folder of `torchmend run`, and ends with it.
"""

from __future__ import annotations

import dataclasses
import fcntl
import os
import subprocess
from collections.abc import Sequence
from importlib.machinery import PathFinder

from ... import _core
from ..._api.notices import report_cause
from ..._protocol import VARIABLE, journal
from ..._protocol.findings import Diagnostic, public
from ..._protocol.messages import Target
from . import invocation
from .target import session_in

# Folders of packages that the setup script has asked pip for.
for_this_build: list[str] = []


def folders_with(name: str, target: Target) -> list[str]:
    """Where the module and its dependencies are; empty if it cannot be had."""
    if PathFinder.find_spec(name, target.folders) is not None:
        return target.folders
    if not _core.BUILD_MODULES[name]:
        return []
    folder, reason = fetch(name, [_core.BUILD_MODULES[name]], target)
    if reason:
        (cause,) = public(Diagnostic, [session_in(target).missed_module(name)])
        note = f"note: the target environment lacks it too, and fetching it failed: {reason}"
        report_cause(dataclasses.replace(cause, evidence=note))
    return [folder] if PathFinder.find_spec(name, [folder]) is not None else []


def fetch(label: str, requirements: Sequence[str], target: Target) -> tuple[str, str]:
    """Returns their folder, and the reason if fetching them has just failed."""
    folder, reason = os.path.join(journal.folder(), label), ""
    # Builds may run side by side. The folder stays after a failed fetch, which is not repeated.
    with open(f"{folder}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(folder):
            os.mkdir(folder)
            reason = _core.without_passwords(_run_installer(requirements, folder, target))
    PathFinder.invalidate_caches()
    return folder, reason


def _run_installer(requirements: Sequence[str], folder: str, target: Target) -> str:
    """Returns the reason for a failure, if there is one to give."""
    installer = invocation.of_process(target.process or "self")
    if installer is None or not target.installer:
        return ""
    files = installer.files()
    if installer.hashed_lines() or "--require-hashes" in installer.arguments:
        return "the command allows only hashed packages"
    if any(each.lines is None for each in files):
        return "the command's index options cannot be read"
    options = ["--python", target.python] if target.is_uv else ["--no-user"]
    index_words, index_lines = installer.index_options()
    options += ["--target", folder, *index_words, "-r", "/dev/stdin"]
    options += [word for each in files if each.is_constraint for word in ("-c", each.path)]
    # These would make it one of our builds, or install the user's packages again.
    dropped = ("PYTHONPATH", VARIABLE, "PIP_PREFIX", "PIP_REQUIREMENT", "PIP_EDITABLE")
    try:
        finished = subprocess.run(
            [*target.installer, "install", *options],
            cwd=installer.directory,
            env={key: value for key, value in installer.variables.items() if key not in dropped},
            input=os.fsencode("\n".join([*index_lines, *requirements])),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        return str(error)
    if finished.returncode == 0:
        return ""
    lines = finished.stdout.decode(errors="replace").strip().splitlines() or ["no reason was given"]
    return next((line for line in lines if "error" in line.lower()), lines[-1]).strip()
