"""The file through which processes reach their supervisor, since pip and uv hide their output.

It has one message on each line. Any process may append to it and read it. Without a supervisor,
messages are dropped and requests get no reply.
"""

from __future__ import annotations

import contextlib
import os
import time
from dataclasses import replace
from typing import Any, TypeVar

from . import file_identity
from .messages import FALLBACK, TRIED, Consent, Failed, Question, Suspected, decode, encode
from .state import state_in

_Message = TypeVar("_Message")
_LONGEST_WAIT = 600


def append(path: str, message: object) -> bool:
    """False if it could not be written, as on a full disk."""
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        try:
            line = f"{encode(message)}\n".encode()
            return os.write(descriptor, line) == len(line)
        finally:
            os.close(descriptor)
    return False


def send(message: object) -> None:
    state = state_in()
    if isinstance(message, Failed):
        message = replace(message, step=state.step)
    # Such a step is also tried with the target's torch, and the errors of that try are shown.
    if not (state.choice in (TRIED, FALLBACK) and isinstance(message, (Failed, Suspected))):
        append(state.journal, message)


def read(kind: type[_Message]) -> list[_Message]:
    """The messages of one type so far, from every process. Raises OSError."""
    with open(state_in().journal, "rb") as file:
        return [message for message in map(decode, file) if isinstance(message, kind)]


def ask(request: object, kind: type[Any]) -> Any:
    """Waits for the supervisor's reply. Returns None if it has gone, or takes too long."""
    if not append(state_in().journal, request):
        return None
    deadline = time.monotonic() + _LONGEST_WAIT
    with contextlib.suppress(OSError):
        while time.monotonic() < deadline:
            for reply in read(kind):
                if reply.request == request:
                    return reply
            os.kill(state_in().supervisor, 0)
            time.sleep(0.02)
    return None


def folder() -> str:
    """A folder that is private to this `torchmend run`, and ends with it."""
    return os.path.dirname(state_in().journal)


def shares_stderr() -> bool:
    """False if the user may not see what this process prints."""
    return state_in().stderr in ("", file_identity(2))


def ask_user(question: str) -> bool:
    """With nobody to answer, the answer is no."""
    import termios

    if state_in().journal:
        consent = ask(Question(question), Consent)
        return consent is not None and consent.is_given
    # `torchmend run` has become the script, so the terminal is this process's own.
    with contextlib.suppress(OSError), open("/dev/tty") as keys, open("/dev/tty", "w") as screen:
        if os.tcgetpgrp(keys.fileno()) == os.getpgrp():
            termios.tcflush(keys, termios.TCIFLUSH)  # what was typed before is no answer
            print(f"\ntorchmend: {question} [y/N]", file=screen, flush=True)
            return is_yes(keys.readline())
    return False


def is_yes(answer: str) -> bool:
    return answer.strip().lower() in ("y", "yes")
