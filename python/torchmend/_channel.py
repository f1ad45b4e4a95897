"""Carries messages from child processes to `torchmend run`, as pip and uv hide their output.

The channel is a file of JSON lines. The variable holds "<the parent's stderr>:<the file>".
"""

from __future__ import annotations

import contextlib
import os

VARIABLE = "_TORCHMEND_CHANNEL"


def stderr_identity() -> str:
    try:
        status = os.fstat(2)
    except OSError:
        return "closed"
    return f"{status.st_dev}.{status.st_ino}"


def send(kind: str, text: str = "") -> None:
    path = os.environ.get(VARIABLE, "").partition(":")[2]
    if not path:
        return
    import json

    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, (json.dumps({"kind": kind, "text": text}) + "\n").encode())
        finally:
            os.close(descriptor)


def forward_notice(text: str) -> None:
    """Sends a notice to `torchmend run`, unless this process already writes to the same stderr."""
    if VARIABLE in os.environ and os.environ[VARIABLE].partition(":")[0] != stderr_identity():
        send("notice", text)
