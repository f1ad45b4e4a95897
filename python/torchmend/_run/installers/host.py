"""Works inside an installer, and names the target to the build processes that it starts."""

from __future__ import annotations

import functools
import os
import sys
from dataclasses import replace
from typing import Any

from ..._api.frames import caller, package_of
from ..._hooks import when_imported
from ..._protocol import journal, programs, with_torchmend
from ..._protocol.messages import Target
from ..._protocol.state import state_in, with_state
from . import invocation, project_managers, stand_in, target


def attach(pip_folder: str | None) -> None:
    # A pip that installs build requirements for another one inherits its target.
    found = state_in().target
    if found is None and pip_folder is None and not programs.is_installer():
        # A program that uses `build` as a library may install into any environment.
        found = target.unknown()
    elif found is None:
        own = target.of_this_python([sys.executable, pip_folder] if pip_folder else [])
        found = target.with_sites(replace(own, process=os.getpid()), invocation.of_process("self"))
        journal.send(found)
    elif pip_folder is not None:
        stand_in.offer_to_this_pip(found)
    if pip_folder is None:
        when_imported("build.env", functools.partial(stand_in.offer_to_build, found))
    _tell_builds_of([found])


def attach_to_project_manager(tool: str) -> None:
    found = [target.unknown()]

    def hear(chosen: Target) -> None:
        found.append(chosen)
        journal.send(chosen)

    project_managers.watch(tool, hear)
    _tell_builds_of(found)


def _tell_builds_of(targets: list[Target]) -> None:
    """Each build is given the one that is last when it starts."""

    def edit_variables(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "subprocess.Popen" or not isinstance(variables := arguments[3], dict):
            return
        # A program that imports pip may start processes of its own, and those are no builds.
        is_of_installer = package_of(caller("subprocess")) in ("pip", "build", "pyproject_hooks")
        if is_of_installer or programs.calls_hook(arguments[1]):
            # Build isolation replaces PYTHONPATH.
            variables["PYTHONPATH"] = with_torchmend(variables.get("PYTHONPATH", ""))
            variables.update(with_state(variables, target=targets[-1]))

    sys.addaudithook(edit_variables)
