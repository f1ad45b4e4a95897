"""Gives a build script the removed Python names that it has failed on, with their old meaning.

Only a step of a package's build gets them. It does nothing but build, and it ends with the build.
"""

from __future__ import annotations

import importlib
import sys
from types import ModuleType
from typing import Any

from ... import _core
from ..._api.notices import announce
from ..._api.session import session_without_torch
from ..._hooks import also_when_imported
from ..._protocol.state import applied_fixes, restart
from . import step

_FIX = "old-name:"


def retry_with_name(error: BaseException) -> None:
    """Restarts the step if it is failing on a name that can be given back."""
    from ..._hooks.uncaught import cause_of

    cause = cause_of(error) if step.is_this_process() else None
    if cause is None or not cause.subject or _FIX + cause.subject in applied_fixes():
        return
    verdict = session_without_torch().judge_old_name(cause.subject)
    if verdict.repairs:
        announce(verdict)
        restart(_FIX + cause.subject)


def supply_names() -> None:
    """Arranges for the names that this process was restarted for."""
    for fix in applied_fixes():
        if fix.startswith(_FIX):
            _supply(fix.removeprefix(_FIX))


def _supply(name: str) -> None:
    home, _, last = name.rpartition(".")

    def give_back(module: ModuleType) -> None:
        removal = _core.python_removal(name)
        value = _value_of(name) if removal and removal.today else _OldModule(name)
        setattr(module, last, value)
        if isinstance(value, ModuleType):
            sys.modules[name] = value

    also_when_imported(home, give_back)


def _value_of(name: str) -> Any:
    removal = _core.python_removal(name)
    if removal is None or not removal.today:
        raise AttributeError("module '{}' has no attribute '{}'".format(*name.rsplit(".", 1)))
    scope = {}
    if removal.needs:
        importlib.import_module(removal.needs)
        package = removal.needs.partition(".")[0]
        scope[package] = sys.modules[package]
    return eval(removal.today, scope)  # the text is from the core's own table


class _OldModule(ModuleType):
    """A removed module, with those of its members that have an exact replacement."""

    def __getattr__(self, member: str) -> Any:
        return _value_of(f"{self.__name__}.{member}")
