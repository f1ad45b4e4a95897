"""The only code that knows the private names of `torch.utils.cpp_extension`.

Torch stays the author of every command. Its functions are wrapped where it would check a tool,
write build.ninja, run ninja or import the result, and the core takes over from there.
"""

from __future__ import annotations

import threading
from types import ModuleType

from . import capture, folders, inline, jit, libraries, setup_py, toolkit
from .seams import Seams

_lock = threading.RLock()
_seams: Seams | None = None


def patch(module: ModuleType) -> None:
    """Raises, with nothing changed, if the module is not one that torchmend knows."""
    global _seams
    with _lock:
        if _seams is not None and _seams.covers(module):
            return
        unpatch()
        seams = Seams(module)
        try:
            for part in (capture, folders, jit, inline, libraries, setup_py, toolkit):
                part.attach(seams)
        except BaseException:
            seams.undo()
            raise
        _seams = seams


def unpatch() -> None:
    global _seams
    with _lock:
        if _seams is not None:
            _seams.undo()
            _seams = None


def is_patched() -> bool:
    return _seams is not None
