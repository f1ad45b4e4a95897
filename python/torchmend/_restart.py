"""Starts a build's process afresh, so that no state of its first try is left."""

from __future__ import annotations

import os
import sys


def read_words(path: str) -> list[bytes]:
    """Reads a file of /proc whose entries end in NUL. It has none where /proc is not mounted."""
    if not os.path.exists(path):
        return []
    with open(path, "rb") as file:
        return file.read().split(b"\0")[:-1]


def restart(directory: str, changes: dict[bytes, bytes]) -> None:
    """Replaces this process by one with the arguments and variables that it started with."""
    variables = [entry.partition(b"=") for entry in read_words("/proc/self/environ")]
    environment = {name: value for name, _, value in variables if name}
    if not environment:
        return
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os.chdir(directory)
    command = [os.fsencode(sys.executable), *read_words("/proc/self/cmdline")[1:]]
    os.execve(sys.executable, command, {**environment, **changes})
