"""Runs a setup script again, and carries what the next run must know.

A script that has failed is simply restarted. One that would have gone on without its CUDA sources
gets a *trial* with them, in a child. If that fails, the script is restarted as it was at first.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from dataclasses import replace
from typing import Any

from ..._protocol import journal
from ..._protocol.messages import Outlived, SetupRetry
from ..._protocol.state import applied_fixes, change_state, restart, run_in_child, state_in

_FIX = "setup-script"
# How a trial has ended, other than by success. The last two are exit statuses of its own.
FAILED, CHANGES_NOTHING, CHANGES_METADATA = 1, 76, 77


def so_far() -> SetupRetry:
    return (_FIX in applied_fixes() and state_in().setup) or SetupRetry()


def run_again(retry: SetupRetry, variables: dict[str, str | None]) -> None:
    change_state(setup=retry)
    restart(_FIX, variables)


def begin_trial(earlier: SetupRetry) -> None:
    """Returns in the child."""
    ended = run_in_child()
    if ended is None:
        return
    child, status = ended
    if status == 0:
        os._exit(0)
    outcome = status if status in (CHANGES_NOTHING, CHANGES_METADATA) else FAILED
    if outcome == FAILED:
        journal.send(Outlived(child))
    run_again(replace(earlier, trial_outcome=outcome), {})


def describe_extensions(distribution: Any) -> str:
    extensions = distribution.ext_modules or []
    return _digest([(each.name, sorted(map(str, each.sources))) for each in extensions])


def describe_metadata(distribution: Any) -> str:
    needs = sorted(map(str, getattr(distribution, "install_requires", None) or []))
    return _digest([distribution.get_name(), distribution.get_version(), needs])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def remove_libraries(distribution: Any, since: float) -> None:
    """Removes what a failed trial has linked, or the next run would pack it into the wheel."""
    command = distribution.command_obj.get("build_ext")
    for extension in distribution.ext_modules or []:
        with contextlib.suppress(Exception):  # the command is the project's, and may be half set up
            name = command.get_ext_filename(command.get_ext_fullname(extension.name))
            library = os.path.join(command.build_lib, name)
            if os.stat(library).st_ctime >= since:
                os.unlink(library)
