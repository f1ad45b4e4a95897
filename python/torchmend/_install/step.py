"""One step of a package's build: whose torch it uses, and what it tells `torchmend run` of that.

A step that is lent the target's torch might have worked without the loan, and the reverse. So it
runs in a child, and if that fails the process starts again with the other choice.
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys
from typing import Any

from .. import _channel
from .._restart import STEP, own_command, restart

# Set if the installer is all of the command, so that nothing uses a package before it is checked.
WHOLE_COMMAND = "_TORCHMEND_WHOLE_COMMAND"

OPEN = "open"  # it has no torch of its own, and has not asked for one yet
LENT = "lent"
KEPT = "kept"  # its own torch, for which there is no other choice
TRIED = "tried"  # its own torch, with a loan to follow if that fails
FALLBACK = "fallback"  # as without torchmend, since it has failed with the loan


def choice() -> str:
    """That of the step which this process is, or runs below."""
    return os.environ.get(STEP, "").partition(":")[2] or OPEN


def is_decided() -> bool:
    """True if this very process has made its choice, perhaps before it was started again."""
    return os.environ.get(STEP, "").partition(":")[0] == str(os.getpid()) and choice() != OPEN


def choose(whose: str) -> None:
    os.environ[STEP] = f"{os.getpid()}:{whose}"


def choose_with_fallback(first: str, second: str, start_directory: str) -> None:
    """Returns in a child. This process ends with it, or starts again if the child fails."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    child = os.fork()
    if child == 0:
        return choose(first)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status not in (0, -signal.SIGINT, -signal.SIGTERM, -signal.SIGKILL):
        if second == FALLBACK:
            # If both fail, the output to show is the one about the user's own torch.
            nowhere = os.open(os.devnull, os.O_WRONLY)
            for descriptor in (1, 2):
                os.dup2(nowhere, descriptor)
        choose(second)
        restart(
            start_directory,
            {} if "DIST_EXTRA_CONFIG" in os.environ else forcing_variables(_channel.folder()),
        )
    os._exit(status if status >= 0 else 128 - status)


def forcing_variables(folder: str) -> dict[str, str]:
    """setuptools keeps what is in a project's build folder for as long as no source is newer."""
    path = os.path.join(folder, f"force-{os.getpid()}.cfg")
    with open(path, "w") as file:
        file.write("[build]\nforce = 1\n")
    return {"DIST_EXTRA_CONFIG": path}


def makes_wheel() -> bool:
    """False for the steps that only ask a project for its requirements or its metadata."""
    words = own_command()
    is_named = {"build_wheel", "build_editable", "bdist_wheel"} & set(words)
    return bool(is_named) or any(re.search(r"backend\.build_(wheel|editable)\(", w) for w in words)


def tell(kind: str, **fields: object) -> None:
    _channel.send(kind, json.dumps({"step": os.environ.get(STEP, "").partition(":")[0], **fields}))


def tell_of_wheel(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. Every backend has to write the file, and its name says which package it is."""
    is_created = event == "open" and arguments[2] & os.O_CREAT
    path = arguments[0] if is_created else arguments[1] if event == "os.rename" else ""
    if isinstance(path, (str, os.PathLike)) and os.fspath(path).endswith(".whl"):
        tell("wheel", file=os.path.basename(path))
