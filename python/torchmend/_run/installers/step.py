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
from pathlib import Path
from typing import Any

from ..._protocol import channel
from ..._protocol.restart import STEP, own_command, restart

# Set if the installer is all of the command, so that nothing uses a package before it is checked.
WHOLE_COMMAND = "_TORCHMEND_WHOLE_COMMAND"
REBUILD = "rebuild"  # its value for a command that builds one package again, and resolves nothing

OPEN = "open"  # it has no torch of its own, and has not asked for one yet
LENT = "lent"
KEPT = "kept"  # its own torch, for which there is no other choice
TRIED = "tried"  # its own torch or none, with a loan to follow if that fails
FALLBACK = "fallback"  # as without torchmend, since it has failed with the loan

_VERSION_HAS_CHANGED = 75  # an exit status
_RESULT = re.compile(
    r"(?P<name>[^/-]+)-(?P<version>[^/-]+)(\.dist-info/METADATA|(?P<tags>(-[^/-]+){3,4})\.whl)$"
)


def choice() -> str:
    """That of the step which this process is, or runs below."""
    return os.environ.get(STEP, "").partition(":")[2] or OPEN


def is_decided() -> bool:
    """True if this very process has made its choice, perhaps before it was started again."""
    return os.environ.get(STEP, "").partition(":")[0] == str(os.getpid()) and choice() != OPEN


def choose(whose: str) -> None:
    os.environ[STEP] = f"{os.getpid()}:{whose}"


def choose_with_fallback(first: str, second: str, start_directory: str, *, is_quiet: bool) -> None:
    """Returns in a child. This process ends with it, or starts again if the child fails.

    The output of a quiet try is shown only if it succeeds.
    """
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    held = {each: os.memfd_create("output") for each in (1, 2) if is_quiet}
    child = os.fork()
    if child == 0:
        for stream_number, file in held.items():
            os.dup2(file, stream_number)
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
        choose(KEPT if second == FALLBACK and status == _VERSION_HAS_CHANGED else second)
        restart(
            start_directory,
            {} if "DIST_EXTRA_CONFIG" in os.environ else forcing_variables(channel.folder()),
        )
    for stream_number, file in held.items():
        with open(file, "rb") as kept, open(stream_number, "wb", closefd=False) as shown:
            kept.seek(0)
            shown.write(kept.read())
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
    channel.send(kind, json.dumps({"step": os.environ.get(STEP, "").partition(":")[0], **fields}))


def watch_results(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. Every backend has to write its result, and the name says which package it is.

    A project's version may name its torch. PEP 517 forbids a wheel that differs from the metadata
    which was made for it, so such a package is built as without torchmend, and again at the end.
    """
    is_created = event == "open" and arguments[2] & os.O_CREAT
    path = arguments[0] if is_created else arguments[1] if event == "os.rename" else ""
    if not isinstance(path, (str, os.PathLike)) or not (found := _RESULT.search(str(path))):
        return
    name, version = found["name"].lower().replace(".", "_"), found["version"]
    promised = Path(channel.folder(), f"{name}.version")
    if not makes_wheel():
        promised.write_text("" if choice() == LENT else version)
    elif found["tags"]:
        if choice() == LENT and promised.exists() and promised.read_text() not in ("", version):
            os._exit(_VERSION_HAS_CHANGED)
        tell("wheel", file=os.path.basename(path))
