"""Works inside pip and `build`, on the processes that they start for an isolated build."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from types import FrameType
from typing import Any

from .. import _channel, _core
from .._notices import announce, say_once
from .._session import torch_on_disk
from . import declared, exclusions, target

# The modules between a caller and the process that it starts.
_STARTERS = ("subprocess", "torchmend._cmake.routing")


class Host:
    """Edits each child's arguments and variables as `subprocess` announces them."""

    def __init__(self, boot: str, pip_folder: str | None) -> None:
        self._boot = boot
        self._is_pip = pip_folder is not None
        if target.VARIABLE in os.environ:  # it installs the build requirements for another
            self._target = target.of_this_build()
        else:
            self._target = target.of_this_python([sys.executable, pip_folder] if pip_folder else [])
            _channel.send("target", json.dumps(self._target))

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "subprocess.Popen" or not _is_installers_call():
            return
        _, words, _, variables = arguments
        if isinstance(words, list) and "install" in words:
            try:
                self._on_install(words)
            except Exception as error:
                say_once(f"warning: the build requirements are left as they are: {error}")
        if isinstance(variables, dict):
            # Build isolation replaces PYTHONPATH.
            paths = [path for path in variables.get("PYTHONPATH", "").split(os.pathsep) if path]
            if self._boot not in paths:
                variables["PYTHONPATH"] = os.pathsep.join([self._boot, *paths])
            variables[target.VARIABLE] = json.dumps(self._target)

    def _on_install(self, words: list[Any]) -> None:
        """pip lists the build requirements after "--", and `build` in a file or at the end."""
        if self._is_pip:
            # pip's other install is the user's own, which `pip --python` hands to another Python.
            is_users = words[-len(sys.argv[1:]) :] == sys.argv[1:]
            if is_users or "--no-warn-script-location" not in words or "--" not in words:
                return
            self._target = self._target._replace(index_options=_core.index_options(words))
        start = words.index("--" if self._is_pip else "install") + 1
        file = words.index("-r") + 1 if "-r" in words[start:] else 0
        listed = Path(words[file]).read_text("utf-8").splitlines() if file else words[start:]
        others = [text for text in listed if not exclusions.TORCH.match(os.fsdecode(text))]
        wheel = others != listed and self._stand_in([t for t in listed if t not in others])
        if not wheel:
            return
        # The requirement goes too, for an old pip would download its torch before it chooses.
        if file:
            words[file] = os.path.join(_channel.folder(), f"requirements-{os.getpid()}.txt")
            Path(words[file]).write_text("\n".join(others), "utf-8")
            words.append(wheel)
        else:
            words[start:] = [*others, wheel]
        _channel.send("stand-in")

    def _stand_in(self, wanted: list[str]) -> str:
        session = self._target.session()
        version = torch_on_disk(self._target.folders).version
        if not version:
            announce(session.warn_of_missing_torch())
            return ""
        excluded_by = exclusions.among(wanted, version)
        verdict = session.judge_torch_loan(
            excluded_by or exclusions.in_command(self._target, version)
        )
        if verdict.repairs and os.environ.get(declared.STAND_IN):
            return declared.ask("write_stand_in", _channel.folder(), version)
        if not verdict.repairs:
            announce(verdict)
        return ""


def _is_installers_call() -> bool:
    """A program that imports pip may start processes of its own, and those are no builds."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and frame.f_globals.get("__name__") in _STARTERS:
        frame = frame.f_back
    package = "" if frame is None else frame.f_globals.get("__name__", "").partition(".")[0]
    return package in ("pip", "build", "pyproject_hooks")
