"""Carries messages from child processes to `torchmend run`, as pip and uv hide their output.

The channel is a file of JSON lines. The variable holds "<the command's stderr>:<the file>".
"""

from __future__ import annotations

import contextlib
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ._core import Report

VARIABLE = "_TORCHMEND_CHANNEL"
# The process ID of a `torchmend run` that has a terminal to ask on.
ASKER = "_TORCHMEND_ASKER"
_LONGEST_WAIT = 600


def identity(descriptor: int) -> str:
    try:
        status = os.fstat(descriptor)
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


def send_findings(
    kind: str, diagnostics: Iterable[object], repairs: Iterable[object] = (), log_path: str = ""
) -> None:
    if VARIABLE not in os.environ or not (diagnostics or repairs):
        return
    import json
    from dataclasses import asdict

    from ._findings import Diagnostic, Repair, public

    fields = {
        "diagnostics": [*map(asdict, public(Diagnostic, diagnostics))],
        "repairs": [*map(asdict, public(Repair, repairs))],
    }
    send(kind, json.dumps({**fields, "log_path": log_path}))


def send_error(error: Exception, report: Report) -> None:
    """Has `torchmend run` end with this BuildError, if the command fails."""
    send("error", f"torchmend.{type(error).__name__}: {error}")
    send_findings("cause", report.diagnostics, report.repairs, report.log_path)


def send_cause(diagnostic: object) -> None:
    """Has `torchmend run` end with this diagnostic: an error only if the command fails."""
    from ._core import render_diagnostic

    is_error = getattr(diagnostic, "severity", "") == "error"
    send("error" if is_error else "warning", f"torchmend: {render_diagnostic(diagnostic)}")
    send_findings("cause" if is_error else "report", [diagnostic])


def folder() -> str:
    """A folder that is private to this `torchmend run`, and ends with it."""
    return os.path.dirname(os.environ[VARIABLE].partition(":")[2])


def shares_stderr() -> bool:
    return os.environ.get(VARIABLE, "").partition(":")[0] == identity(2)


def forward_notice(text: str) -> None:
    """Sends a notice to `torchmend run`, unless this process already writes to the same stderr."""
    if VARIABLE in os.environ and not shares_stderr():
        send("notice", text)


def answer_line(question: str, is_yes: bool) -> bytes:
    import json

    return (json.dumps({"kind": "yes" if is_yes else "no", "text": question}) + "\n").encode()


def ask(question: str) -> bool:
    """Has `torchmend run` put a question to the user. With nobody to answer, it is no."""
    import time

    path = os.environ.get(VARIABLE, "").partition(":")[2]
    with contextlib.suppress(KeyError, OSError, ValueError):
        asker = int(os.environ[ASKER])
        send("question", question)
        deadline = time.monotonic() + _LONGEST_WAIT
        while time.monotonic() < deadline:
            os.kill(asker, 0)
            with open(path, "rb") as file:
                heard = file.read()
            for is_yes in (True, False):
                if answer_line(question, is_yes) in heard:
                    return is_yes
            time.sleep(0.1)
    return False
