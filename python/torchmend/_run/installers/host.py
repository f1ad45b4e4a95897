"""Works inside pip and `build`, on the processes that they start for an isolated build."""

from __future__ import annotations

import json
import os
import sys
from types import FrameType
from typing import Any

from ..._protocol import channel
from . import invocation, target

# The modules between a caller and the process that it starts.
_STARTERS = ("subprocess", "torchmend._run.cmake.routing")


class Host:
    """Edits each child's variables as `subprocess` announces them."""

    def __init__(self, boot: str, pip_folder: str | None) -> None:
        self._boot = boot
        if target.VARIABLE in os.environ:  # it installs the build requirements for another
            self._target = target.of_this_build()
        else:
            own = target.of_this_python([sys.executable, pip_folder] if pip_folder else [])
            self._target = own._replace(process=os.getpid()).under(invocation.of_process("self"))
            channel.send("target", json.dumps(self._target))

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "subprocess.Popen" or not _is_installers_call():
            return
        variables = arguments[3]
        if isinstance(variables, dict):
            # Build isolation replaces PYTHONPATH.
            paths = [path for path in variables.get("PYTHONPATH", "").split(os.pathsep) if path]
            if self._boot not in paths:
                variables["PYTHONPATH"] = os.pathsep.join([self._boot, *paths])
            variables[target.VARIABLE] = json.dumps(self._target)


def _is_installers_call() -> bool:
    """A program that imports pip may start processes of its own, and those are no builds."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and frame.f_globals.get("__name__") in _STARTERS:
        frame = frame.f_back
    package = "" if frame is None else frame.f_globals.get("__name__", "").partition(".")[0]
    return package in ("pip", "build", "pyproject_hooks")
