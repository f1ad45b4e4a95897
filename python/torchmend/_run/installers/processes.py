"""Tells from a process's command line whether it runs a step of a package's build."""

from __future__ import annotations

import os
import sys

from ..._protocol.restart import read_words


def is_uv_build(process: str = "self") -> bool:
    """uv calls a project's build backend through a script on Python's command line."""
    words = read_words(f"/proc/{process}/cmdline")
    return b"-c" in words and any(b" as backend\n" in word for word in words)


def is_build_step() -> bool:
    """Such a process does nothing but build, so it can safely be started again."""
    script = os.path.basename(sys.argv[0])
    if script == "setup.py" and os.path.isfile(sys.argv[0]):
        # Some projects give that name to a script that sets up a workspace.
        with open(sys.argv[0], "rb") as file:
            text = file.read()
        return any(name in text for name in (b"setuptools", b"distutils", b"skbuild"))
    is_legacy = any(b"pip-setuptools-caller" in word for word in read_words("/proc/self/cmdline"))
    return script == "_in_process.py" or is_legacy or is_uv_build()


def is_installer_program() -> bool:
    """True if pip or `build` is the program itself, so that it can safely be started again."""
    words = [os.fsdecode(word) for word in read_words("/proc/self/cmdline")]
    start = words[1 : len(words) - len(sys.argv) + 1]
    name = os.path.basename(start[-1] if start else "").rstrip("0123456789.").removeprefix("-m")
    return name in ("pip", "build", "pyproject-build") and "-c" not in start


def is_below_build_step() -> bool:
    """True for a Python that a build starts, as CMake does to ask where torch is."""
    is_below_pip = "_TORCHMEND_TARGET" in os.environ and "install" not in sys.argv
    return is_below_pip or ("UV" in os.environ and "/builds-v" in sys.prefix)
