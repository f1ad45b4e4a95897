"""Runs a compiler by a faster route, as `python -I -S _launcher.py CORE COMMAND...`.

It starts once for every source file, so it loads only the core and not the package. With
`--owner OWNER TASK...` for a command, it does background work for as long as that process lives.
"""

from __future__ import annotations

import contextlib
import importlib.util
import os
import signal
import sys
from collections.abc import Iterator


def _environment() -> dict[bytes, bytes]:
    """Returns the environment as it was at startup: Python changes LC_CTYPE in the C locale."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    except OSError:
        return dict(os.environb)
    return {name: value for name, equals, value in entries if equals}


@contextlib.contextmanager
def _in_background(task: str) -> Iterator[None]:
    # An inherited pipe would stay open after the owner has closed it.
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2:
            with contextlib.suppress(OSError):
                os.close(descriptor)
    os.setpgid(0, 0)
    # A guess keeps its priority: its call may come to wait for it, and only root can raise one.
    if task == "--make-header":
        os.nice(19)
    try:
        yield
    finally:
        os.killpg(0, signal.SIGTERM)  # a stopped gcc leaves its cc1plus running


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    spec = importlib.util.spec_from_file_location("_core", sys.argv[1])
    if spec is None or spec.loader is None:
        raise ImportError(f"{sys.argv[1]} is not torchmend's core")
    core = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    context = core.Context(environment=_environment(), working_directory=os.getcwd())
    if sys.argv[2:3] == ["--owner"]:
        with _in_background(sys.argv[4]):
            core.work_in_background(context, sys.argv[3], sys.argv[4:])
        return 0
    status, output = core.launch(context, sys.argv[2:])
    sys.stderr.buffer.write(output)
    return int(status)


if __name__ == "__main__":
    sys.exit(main())
