"""Opens built libraries as torch would. A process must map only one file for each name."""

from __future__ import annotations

import contextlib
import copy
import ctypes
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any

from ..core import is_mapped
from ..patcher import Patcher
from .call import Call, current, entered

failed: dict[str, Exception] = {}  # by the path at which torch would have put the library
_modules: dict[str, ModuleType] = {}


def add_finder(patcher: Patcher) -> None:
    sys.meta_path.append(_FINDER)
    patcher.on_undo(lambda: sys.meta_path.remove(_FINDER) if _FINDER in sys.meta_path else None)


def library_path(directory: Any, name: str) -> str:
    return os.path.join(os.path.abspath(directory), f"{name}.so")


def note_failure(file: str, error: Exception) -> None:
    """Keeps a copy, since an error that is raised gains a traceback with its callers' variables."""
    with contextlib.suppress(Exception):  # not every exception can be copied
        failed[file] = copy.copy(error)


def _register_path(shown: str) -> None:
    """Tells the loader that this path is the mapped library, so it opens even once deleted."""
    for name in {shown, os.path.realpath(shown)}:
        with contextlib.suppress(OSError):  # another process has put its own build there
            ctypes.CDLL(name, mode=os.RTLD_NOLOAD)


def open_library(
    torch_import: Any, hashed_file: str, shown: str, preload: list[str], is_python_module: bool
) -> Any:
    """What torch's importer would return for `shown`, taken from the file `hashed_file`."""
    for library in preload:
        ctypes.CDLL(library)
    if not is_python_module:
        folder, stem = os.path.split(os.path.splitext(hashed_file)[0])
        result = torch_import(stem, folder, False)
        known = sys.modules["torch"].ops.loaded_libraries
        known.discard(os.path.realpath(hashed_file))
        known.add(os.path.realpath(shown))
        _register_path(shown)
        return None if result is None else shown
    name = os.path.splitext(os.path.basename(shown))[0]
    loader = importlib.machinery.ExtensionFileLoader(name, hashed_file)
    spec = importlib.machinery.ModuleSpec(name, loader, origin=hashed_file)
    spec.has_location = True
    module = importlib.util.module_from_spec(spec)
    as_stock = importlib.util.spec_from_file_location(name, shown)  # absolute in newer Pythons
    module.__file__ = spec.origin = loader.path = getattr(as_stock, "origin", shown)
    loader.exec_module(module)
    _register_path(shown)
    _modules[name] = module
    return module


def import_library(
    patcher: Patcher, original: Any, module_name: str, path: Any, is_python_module: bool
) -> Any:
    call = current.call
    file = library_path(path, module_name)
    if call is not None and call.opened:
        return call.opened.pop()
    # gsplat catches a failed build's error and imports whatever the folder holds.
    if call is None and file in failed and not current.is_stock:
        raise copy.copy(failed[file])
    with entered(None):
        if not is_mapped(file):
            return original(module_name, path, is_python_module)
        hashed_file = (call or Call(patcher.module)).reload(file, module_name)
        shown = os.path.join(path, os.path.basename(file))
        return open_library(original, hashed_file, shown, [], is_python_module)


class _LoadedFinder:
    """Lets `import_module(name)` find a module after load(), which fails on newer torch."""

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in _modules:
            return None
        own_spec = _modules[name].__spec__
        return importlib.machinery.ModuleSpec(name, self, loader_state=own_spec)  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _modules[spec.name]

    def exec_module(self, module: Any) -> None:
        module.__spec__ = module.__spec__.loader_state


_FINDER = _LoadedFinder()
