"""Works inside pip and `build`, on the processes that they start for an isolated build."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from typing import Any

from .. import _channel
from .._hook import is_switched_off
from .._notices import announce, say_once
from .._session import torch_on_disk
from . import declared, target

_TORCH = re.compile(r"torch\s*($|[\[(<>=!~;@])", re.IGNORECASE)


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
        if event != "subprocess.Popen" or is_switched_off():
            return
        _, words, _, variables = arguments
        if isinstance(words, list) and "install" in words:
            try:
                self._on_install(words)
            except (OSError, subprocess.SubprocessError) as error:
                say_once(f"warning: the build requirements are left as they are: {error}")
        if isinstance(variables, dict):
            # Build isolation replaces PYTHONPATH.
            paths = [path for path in variables.get("PYTHONPATH", "").split(os.pathsep) if path]
            if self._boot not in paths:
                variables["PYTHONPATH"] = os.pathsep.join([self._boot, *paths])
            variables[target.VARIABLE] = json.dumps(self._target)

    def _on_install(self, words: list[Any]) -> None:
        requirements = [os.fsdecode(word) for word in words]
        if self._is_pip:
            # pip's other install is the user's own, which `pip --python` hands to another Python.
            if "--no-warn-script-location" not in words or "--" not in words:
                return
            if requirements[-len(sys.argv[1:]) :] == sys.argv[1:]:
                return
            # These also name the indexes that requirement files have added.
            self._target = self._target._replace(arguments=requirements)
        elif "-r" in words:
            with open(words[words.index("-r") + 1], encoding="utf-8") as file:
                requirements = file.read().splitlines()
        wanted = [text for text in requirements if _TORCH.match(text)]
        if not wanted:
            return
        session = self._target.session()
        version = torch_on_disk(self._target.folders).version
        if not version:
            return announce(session.warn_of_missing_torch())
        verdict = session.judge_torch_loan(declared.ask("excluding", wanted, version))
        if not verdict.repairs:
            return announce(verdict)
        if os.environ.get(declared.STAND_IN):
            _use_stand_in(words, requirements, version)
        return None


def _use_stand_in(words: list[Any], requirements: list[str], version: str) -> None:
    """Drops the requirement too, for which an old pip would download a torch before it chooses."""
    wheel = declared.ask("write_stand_in", _channel.folder(), version)
    if "-r" in words:
        copy = os.path.join(_channel.folder(), f"requirements-{os.getpid()}.txt")
        with open(copy, "w", encoding="utf-8") as file:
            file.writelines(f"{text}\n" for text in requirements if not _TORCH.match(text))
        words[words.index("-r") + 1] = copy
    words[:] = [*(word for word in words if not _TORCH.match(os.fsdecode(word))), wheel]
    _channel.send("stand-in")
