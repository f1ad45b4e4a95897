"""The only code that knows the private names of `torch.utils.cpp_extension`.

Torch stays the author of every command. `patches.py` lists the functions that are wrapped. Each
handler gets the `Patcher`, the function that it stands in for, and that function's arguments.
"""

from __future__ import annotations

import functools
import threading
from types import ModuleType

from .. import patches
from ..patcher import Patcher
from . import capture, encodings, inline, jit, libraries, setup_py, toolkit

_PARTS = {
    each.__name__.rpartition(".")[2]: each
    for each in (capture, encodings, inline, jit, libraries, setup_py, toolkit)
}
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
            jit.check_parameters(module)
            for row in patches.CPP_EXTENSION:
                if row.is_optional and not row.name_in(module):
                    continue
                part, _, function = row.handler.partition(".")
                handler = functools.partial(getattr(_PARTS[part], function), patcher)
                # Programs import load_inline by name, and no wrapper of ours is below its writes.
                wrap = patcher.wrap_in_place if row.names == "load_inline" else patcher.wrap_path
                wrap(row.first_in(module), handler)
            libraries.add_finder(patcher)
            toolkit.correct_home(patcher)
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


def patcher_in_use() -> Patcher | None:
    return _patcher
