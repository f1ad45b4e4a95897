"""Works inside pip and `build`, and names the target to the build processes that they start."""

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
from . import invocation, stand_in, target


def attach(pip_folder: str | None) -> None:
    # A pip that installs build requirements for another one inherits its target.
    found = state_in().target
    if found is None and pip_folder is None and not programs.is_installer():
        # Poetry uses `build` as a library, and installs into another environment than its own.
        found = Target(sys.executable, sys.prefix, [])
    elif found is None:
        own = target.of_this_python([sys.executable, pip_folder] if pip_folder else [])
        found = target.with_sites(replace(own, process=os.getpid()), invocation.of_process("self"))
        journal.send(found)
    elif pip_folder is not None:
        stand_in.offer_to_this_pip(found)
    if pip_folder is None:
        when_imported("build.env", functools.partial(stand_in.offer_to_build, found))

    def edit_variables(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "subprocess.Popen" or not isinstance(variables := arguments[3], dict):
            return
        # A program that imports pip may start processes of its own, and those are no builds.
        if package_of(caller("subprocess")) in ("pip", "build", "pyproject_hooks"):
            # Build isolation replaces PYTHONPATH.
            variables["PYTHONPATH"] = with_torchmend(variables.get("PYTHONPATH", ""))
            variables.update(with_state(variables, target=found))

    sys.addaudithook(edit_variables)
