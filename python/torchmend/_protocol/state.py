"""Reads and hands on the `State`, and restarts a process with it."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from . import START_DIRECTORY, VARIABLE, entry_command
from .messages import State, decode, encode
from .programs import first_environment, own_command


def state_in(variables: Mapping[str, str] = os.environ) -> State:
    state = decode(variables.get(VARIABLE, ""))
    return state if isinstance(state, State) else State()


def with_state(variables: Mapping[str, str], **changes: Any) -> dict[str, str]:
    """A copy of these variables, with changes to the state in them."""
    return {**variables, VARIABLE: encode(replace(state_in(variables), **changes))}


def change_state(**changes: Any) -> None:
    """Changes this process's own state. Only for a process that does nothing but build."""
    os.environ[VARIABLE] = with_state(os.environ, **changes)[VARIABLE]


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

    The parent waits, and gets the child's ID and status. It ends with a child that was interrupted.
    """
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    fixes, is_step = applied_fixes(), state_in().step == os.getpid()
    child = os.fork()
    if child == 0:
        change_state(step=os.getpid() if is_step else 0, restarted=os.getpid(), fixes=fixes)
        return None
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        os._exit(128 - status)
    return child, status
