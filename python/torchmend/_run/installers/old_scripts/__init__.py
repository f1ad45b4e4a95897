"""Restarts a step whose setup script has failed by a habit that today's packaging has ended.

Each module knows one habit. Its `diagnose` gives a `Remedy` for an error that shows the habit, and
its `apply` carries the remedy out in the restarted process.
"""

from __future__ import annotations

import itertools
import json
from typing import Final

from ...._api import script_needs
from ...._api.frames import chain_of
from ...._api.notices import announce
from ...._protocol.messages import Target
from ...._protocol.state import applied_fixes, restart
from ..target import session_in
from . import nested_pip, old_setuptools, own_package, setup_requires

_CODE: Final = "build-dependency"
_HABITS = {
    "pip": nested_pip,
    "setuptools": old_setuptools,
    "setup-requires": setup_requires,
    "own-package": own_package,
}


def apply_remedies() -> None:
    for fix in applied_fixes():
        name, _, carried = fix.partition(":")
        if name in _HABITS:
            detail, permanent_fix = json.loads(carried)
            _HABITS[name].apply(detail)
            script_needs.note(_CODE, permanent_fix)


def retry(error: BaseException, target: Target) -> None:
    """Returns if no remedy is left to try."""
    session = session_in(target)
    if not session.may_repair():
        return
    for cause, (name, habit) in itertools.product(chain_of(error), _HABITS.items()):
        remedy = habit.diagnose(cause, target)
        if remedy is None:
            continue
        fix = f"{name}:{json.dumps([remedy.detail, remedy.permanent_fix])}"
        if fix not in applied_fixes():
            announce(session.python_repair(_CODE, *remedy[:3]))
            restart(fix)
