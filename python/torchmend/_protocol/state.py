"""Reads and hands on the `State`, and restarts a process with it."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from . import START_DIRECTORY, VARIABLE, entry_command, with_torchmend
from .messages import State, decode, encode
from .programs import first_environment, own_command

_PR_SET_PDEATHSIG = 1
_STOPS = (signal.SIGINT, signal.SIGTERM)


def state_in(variables: Mapping[str, str] = os.environ) -> State:
    state = decode(variables.get(VARIABLE, ""))
    return state if isinstance(state, State) else State()


def with_state(variables: Mapping[str, str], **changes: Any) -> dict[str, str]:
    """A copy of these variables, with changes to the state in them."""
    return {**variables, VARIABLE: encode(replace(state_in(variables), **changes))}


def change_state(**changes: Any) -> None:
    """Changes this process's own state. Only for a process that does nothing but build."""
    os.environ[VARIABLE] = with_state(os.environ, **changes)[VARIABLE]


def is_core_remote() -> bool:
    """True in a Python of another version than the core's."""
    return "torchmend._remote.stand_in" in sys.modules


def own_python() -> str:
    """A Python that can load the core."""
    return state_in().runner if is_core_remote() else sys.executable


def lending_torchmend(variables: Mapping[str, str], **changes: Any) -> dict[str, str]:
    """A copy of these variables, with which a Python of any version imports this torchmend."""
    path = with_torchmend(variables.get("PYTHONPATH", ""))
    return with_state({**variables, "PYTHONPATH": path}, runner=own_python(), **changes)


def supervisor_command() -> list[str]:
    """The words that put a command under a `torchmend run` of its own."""
    return [*entry_command(state_in().runner, "torchmend.__main__"), "run", "--"]


def applied_fixes() -> list[str]:
    """The fixes that this process has been restarted for, oldest first."""
    state = state_in()
    return list(state.fixes) if state.restarted == os.getpid() else []


def restart(
    fix: str, changes: Mapping[str, str | None] | None = None, command: Sequence[str] = ()
) -> None:
    """Starts this process again, with the arguments, variables and folder that it started with.

    Nothing of the first try is left but its state, with `fix` added to `applied_fixes()`. `command`
    takes the place of its own, and a None in `changes` unsets that variable. It returns only where
    /proc is not mounted.
    """
    variables = first_environment()
    if not variables:
        return
    state = replace(state_in(), restarted=os.getpid(), fixes=[*applied_fixes(), fix])
    command = command or own_command()
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os.chdir(START_DIRECTORY)
    changed = {**variables, **(changes or {}), VARIABLE: encode(state)}
    kept = {name: value for name, value in changed.items() if value is not None}
    os.execve(command[0], list(command), kept)


def run_in_child() -> tuple[int, int] | None:
    """Forks. The child takes this process's place in the state, and gets None.

    The parent waits, and gets the child's ID and status. A signal that stops either ends both.
    """
    import ctypes

    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    fixes, is_step = applied_fixes(), state_in().step == os.getpid()
    child = os.fork()
    if child == 0:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))
        change_state(step=os.getpid() if is_step else 0, restarted=os.getpid(), fixes=fixes)
        return None
    heard: list[int] = []

    def pass_on(number: int, _frame: object) -> None:
        heard.append(number)
        # A terminal interrupts the child too, and a second signal would cut its cleanup short.
        time.sleep(0.5 if number == signal.SIGINT else 0)
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, number)

    heeded = [each for each in _STOPS if signal.getsignal(each) != signal.SIG_IGN]
    handlers = {each: signal.signal(each, pass_on) for each in heeded}
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if heard or -status in (*_STOPS, signal.SIGKILL):
        number = heard[0] if heard else -status
        if number == signal.SIGINT:  # a shell leaves its loop only if the signal has killed us
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        os._exit(128 + number)
    for each, handler in handlers.items():
        signal.signal(each, handler)
    return child, status
