"""Runs a compiler by a faster route, as `python -I -S _launcher.py CORE COMMAND...`.

It starts once for every source file, so it loads only the core and not the package.
"""

from __future__ import annotations

import importlib.util
import os
import signal
import sys


def _environment() -> dict[bytes, bytes]:
    """Returns the environment as it was at startup: Python changes LC_CTYPE in the C locale."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    except OSError:
        return dict(os.environb)
    return {name: value for name, equals, value in entries if equals}


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    spec = importlib.util.spec_from_file_location("_core", sys.argv[1])
    if spec is None or spec.loader is None:
        raise ImportError(f"{sys.argv[1]} is not torchmend's core")
    core = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    context = core.Context(environment=_environment(), working_directory=os.getcwd())
    status, output = core.launch(context, sys.argv[2:])
    sys.stderr.buffer.write(output)
    return int(status)


if __name__ == "__main__":
    sys.exit(main())
