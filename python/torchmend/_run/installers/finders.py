"""Passes a build's imports to the `Lender`, before and after Python's own search.

A fault in the lender gives one warning, and leaves the import as it is.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec, PathFinder
from types import TracebackType
from typing import Any

from ..._api.frames import IMPORT_SYSTEM, caller, file_of
from ..._api.notices import say_once
from ..._protocol import has
from . import old_names, step
from .lender import Lender

_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
_lender = Lender()
_is_busy = False


def attach(is_step: bool) -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _First())
    sys.meta_path.append(_Last())
    if not is_step:
        return
    if step.begin() and PathFinder.find_spec("torch") is not None:
        _ask(_lender.choose_between_torches)
    if has("fixes"):
        from . import old_scripts

        old_scripts.apply_remedies()
    sys.addaudithook(step.watch_results)
    old_names.supply_names()
    show_error = sys.excepthook

    def on_error(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        try:
            _ask(_lender.retry_with_module, error)
            _ask(old_names.retry_with_name, error)
            _ask(_lender.retry_old_script, error)
        finally:
            show_error(kind, error, trace)

    sys.excepthook = on_error


def _ask(question: Callable[..., Any], *arguments: object) -> Any:
    """Returns None for the imports that the lender makes itself."""
    global _is_busy
    if _is_busy:
        return None
    _is_busy = True
    try:
        return question(*arguments)
    except Exception as fault:
        say_once(f"warning: the build's imports are left as they are: {fault}")
        return None
    finally:
        _is_busy = False


class _First:
    def find_spec(self, name: str, path: object, target: object = None) -> Any:
        return _ask(_lender.find_first, name) if path is None else None

    def find_distributions(self, context: Any = None) -> Iterable[Any]:
        """A project that asks for torch's version must get that of the torch which it is lent."""
        is_torch = getattr(context, "name", None) == "torch"
        return (is_torch and _ask(_lender.distributions, context)) or []


class _Last:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if path is not None or name in ("sitecustomize", "usercustomize"):
            return None
        importer = file_of(caller(*IMPORT_SYSTEM))
        # The standard library tries optional modules while it is half imported, and so unusable.
        if importer.startswith(_STANDARD_LIBRARY) and "-packages/" not in importer:
            return None
        spec: ModuleSpec | None = _ask(_lender.find_last, name, importer)
        return spec

    def find_distributions(self, context: Any = None) -> Iterable[Any]:
        return (context and _ask(_lender.distributions, context)) or []
