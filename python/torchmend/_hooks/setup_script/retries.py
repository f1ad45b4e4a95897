"""Runs a setup script again, and carries what the next run must know.

A script that has failed is simply restarted. One that would have gone on without its CUDA sources
gets a *trial* with them, in a child. If that fails, its files are restored, and the script builds
as it would have at first.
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
from .trial_log import Mark, TrialLog

_FIX = "setup-script"
# How a trial has ended, other than by success. The last two are exit statuses of its own.
FAILED, CHANGES_NOTHING, CHANGES_METADATA = 1, 76, 77


def so_far() -> SetupRetry:
    return (_FIX in applied_fixes() and state_in().setup) or SetupRetry()


def run_again(retry: SetupRetry, variables: dict[str, str | None]) -> None:
    change_state(setup=retry)
    restart(_FIX, variables)


def try_in_child(earlier: SetupRetry, log: TrialLog) -> int | None:
    """Returns None in the child. The parent gets the outcome, if it is to go on with its run."""
    os.set_inheritable(log.descriptor, True)
    ended = run_in_child()
    if ended is None:
        log.watch_cleanup()
        return None
    (child, status), marks = ended, log.marks()
    if status == 0 and Mark.BUILT in marks and Mark.FAILED not in marks:
        os._exit(0)
    log.restore_files()
    outcome = status if status in (CHANGES_NOTHING, CHANGES_METADATA) else FAILED
    if outcome == FAILED:
        journal.send(Outlived(child))
    # With no mark, the script has stopped early, and may be one that cannot be run twice.
    if marks:
        os.set_inheritable(log.descriptor, False)
        run_again(replace(earlier, trial_outcome=outcome), {})
    return outcome


def describe_extensions(distribution: Any) -> str:
    extensions = distribution.ext_modules or []
    return _digest([(each.name, sorted(map(str, each.sources))) for each in extensions])


def describe_metadata(distribution: Any) -> str:
    needs = sorted(map(str, getattr(distribution, "install_requires", None) or []))
    return _digest([distribution.get_name(), distribution.get_version(), needs])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def libraries_of(command: Any) -> list[str]:
    """Where `build_ext` will link them, before it copies any to the sources."""
    command.ensure_finalized()
    with contextlib.suppress(Exception):  # the command may be the project's own
        names = (command.get_ext_fullname(each.name) for each in command.extensions)
        files = (os.path.join(command.build_lib, command.get_ext_filename(e)) for e in names)
        return [*map(os.path.abspath, files)]
    return []
