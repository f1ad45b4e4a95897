"""The only code that knows the private names of `torch.utils.cpp_extension`.

Torch stays the author of every command. Its functions are wrapped where it would check a tool,
write build.ninja, run ninja or import the result, and the core takes over from there.
"""

from __future__ import annotations

import threading
from types import ModuleType

from ..patcher import Patcher
from . import capture, folders, inline, jit, libraries, setup_py, toolkit

_lock = threading.RLock()
_patcher: Patcher | None = None


def patch(module: ModuleType) -> None:
    """Raises, with nothing changed, if the module is not one that torchmend knows."""
    global _patcher
    with _lock:
        if _patcher is not None and _patcher.covers(module):
            return
        unpatch()
        patcher = Patcher(module)
        try:
            for part in (capture, folders, jit, inline, libraries, setup_py, toolkit):
                part.attach(patcher)
        except BaseException:
            patcher.undo()
            raise
        _patcher = patcher


def unpatch() -> None:
    global _patcher
    with _lock:
        if _patcher is not None:
            _patcher.undo()
            _patcher = None


def will_take_over() -> bool:
    """False if torch is unpatched, or a client had put its own way of running ninja in place."""
    return _patcher is not None and _patcher.was_torchs("_run_ninja_build")


def is_patched() -> bool:
    return _patcher is not None
