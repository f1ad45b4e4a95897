"""Starts a process afresh, so that no state of its first try is left."""

from __future__ import annotations

import os
import sys

# "<process id>:<whose torch it uses>", in a step of a package's build and below it.
STEP = "_TORCHMEND_STEP"


def read_words(path: str) -> list[bytes]:
    """Reads a file of /proc whose entries end in NUL. It has none where /proc is not mounted."""
    if not os.path.exists(path):
        return []
    with open(path, "rb") as file:
        return file.read().split(b"\0")[:-1]


def first_environment(process: object = "self") -> dict[str, str]:
    """The variables that a process started with. Python itself changes LC_CTYPE in the C locale."""
    entries = (os.fsdecode(word).partition("=") for word in read_words(f"/proc/{process}/environ"))
    return {name: value for name, _, value in entries if name}


def own_command() -> list[str]:
    return [sys.executable, *map(os.fsdecode, read_words("/proc/self/cmdline")[1:])]


def restart(directory: str, changes: dict[str, str]) -> None:
    """Replaces this process by one with the arguments and variables that it started with."""
    variables = first_environment()
    if not variables:
        return
    if STEP in os.environ:
        variables[STEP] = os.environ[STEP]
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os.chdir(directory)
    os.execve(sys.executable, own_command(), {**variables, **changes})
