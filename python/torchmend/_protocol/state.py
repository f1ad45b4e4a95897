"""Reads and hands on the `State`, and restarts a process with it."""

from __future__ import annotations

import os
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
    fix: str, changes: Mapping[str, str] | None = None, command: Sequence[str] = ()
) -> None:
    """Starts this process again, with the arguments, variables and folder that it started with.

    Nothing of the first try is left but its state, with `fix` added to `applied_fixes()`. `command`
    takes the place of its own. It returns only where /proc is not mounted.
    """
    variables = first_environment()
    if not variables:
        return
    state = replace(state_in(), restarted=os.getpid(), fixes=[*applied_fixes(), fix])
    command = command or own_command()
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os.chdir(START_DIRECTORY)
    os.execve(command[0], list(command), {**variables, **(changes or {}), VARIABLE: encode(state)})
