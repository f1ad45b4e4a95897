"""Carries messages from child processes to `torchmend run`, as pip and uv hide their output.

The channel is a file of JSON lines. The variable holds "<the command's stderr>:<the file>".
"""

from __future__ import annotations

import contextlib
import os

from .restart import STEP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from .._core import Report

VARIABLE = "_TORCHMEND_CHANNEL"
# Set under `torchmend run`, with or without a supervisor: its Python and that one's path, as JSON.
RUNNER = "_TORCHMEND_PYTHON"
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
    # A step's try with its own torch has another behind it, whose errors are the ones to show.
    is_aside = os.environ.get(STEP, "").endswith((":tried", ":fallback"))
    if not path or (is_aside and kind in ("error", "cause", "suspect")):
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

    from .._api.findings import Diagnostic, Repair, public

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
    from .._core import render_diagnostic

    is_error = getattr(diagnostic, "severity", "") == "error"
    send("error" if is_error else "warning", f"torchmend: {render_diagnostic(diagnostic)}")
    send_findings("cause" if is_error else "report", [diagnostic])


def supervised(command: Iterable[object]) -> list[Any]:
    """For a command that needs a supervisor, below a script that `torchmend run` has become."""
    import json

    python, _ = json.loads(os.environ[RUNNER])
    site = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    start = "import sys; sys.path.append(sys.argv.pop(1)); import torchmend.__main__ as m; m.main()"
    return [python, "-I", "-c", start, site, "run", "--", *command]


def folder() -> str:
    """A folder that is private to this `torchmend run`, and ends with it."""
    return os.path.dirname(os.environ[VARIABLE].partition(":")[2])


def shares_stderr() -> bool:
    return os.environ.get(VARIABLE, identity(2)).partition(":")[0] == identity(2)


def forward_notice(text: str) -> None:
    """Sends a notice to `torchmend run`, unless this process already writes to the same stderr."""
    if VARIABLE in os.environ and not shares_stderr():
        send("notice", text)


def answer_line(question: str, agrees: bool) -> bytes:
    import json

    return (json.dumps({"kind": "yes" if agrees else "no", "text": question}) + "\n").encode()


def ask(question: str) -> bool:
    """Has `torchmend run` put a question to the user. With nobody to answer, it is no."""
    import time

    path = os.environ.get(VARIABLE, "").partition(":")[2]
    with contextlib.suppress(KeyError, OSError, ValueError):
        if not path:
            return ASKER in os.environ and _ask_here(question)
        asker = int(os.environ[ASKER])
        send("question", question)
        deadline = time.monotonic() + _LONGEST_WAIT
        while time.monotonic() < deadline:
            os.kill(asker, 0)
            with open(path, "rb") as file:
                heard = file.read()
            for agrees in (True, False):
                if answer_line(question, agrees) in heard:
                    return agrees
            time.sleep(0.1)
    return False


def _ask_here(question: str) -> bool:
    """Without a supervisor, the process has the terminal itself."""
    import termios

    with open("/dev/tty") as keys, open("/dev/tty", "w") as screen:
        if os.tcgetpgrp(keys.fileno()) != os.getpgrp():
            return False
        termios.tcflush(keys, termios.TCIFLUSH)  # what was typed before is no answer
        print(f"\ntorchmend: {question} [y/N]", file=screen, flush=True)
        return is_yes(keys.readline())


def is_yes(answer: str) -> bool:
    return answer.strip().lower() in ("y", "yes")
