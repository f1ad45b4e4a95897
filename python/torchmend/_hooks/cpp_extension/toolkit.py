"""Corrects what is used before any build: CUDA_HOME, the check for ninja, and an empty CXX."""

from __future__ import annotations

import os
from typing import Any

from ..._api.faults import Fault, without_frames
from ..._api.frames import IMPORT_SYSTEM, caller, module_of
from ..core import NO_TOOLKIT, Build, PythonRepair
from ..patcher import Patcher
from .call import Call, current, headline_of, torch_of


def correct_home(patcher: Patcher) -> None:
    """For Inductor it waits until CUDA_HOME is used, as it runs nvcc and few compiles need that."""
    module, plain = patcher.module, type(patcher.module)
    if not _is_called_by_inductor():
        found = module.CUDA_HOME
        module.CUDA_HOME = corrected = _corrected(module, found)
        return patcher.restore_on_undo(module, "CUDA_HOME", corrected, found)

    def read(_: object) -> Any:
        if not _is_called_by_inductor():
            module.__class__ = plain
            correct_home(patcher)
        return vars(module)["CUDA_HOME"]

    def write(_: object, value: Any) -> None:
        module.__class__ = plain
        module.CUDA_HOME = value

    module.__class__ = type(plain.__name__, (plain,), {"CUDA_HOME": property(read, write)})
    patcher.on_undo(lambda: setattr(module, "__class__", plain))


def _is_called_by_inductor() -> bool:
    return module_of(caller(*IMPORT_SYSTEM)).startswith("torch._inductor")


def _corrected(module: Any, found: Any) -> Any:
    if module.torch.version.cuda is None:
        return found
    return Build(torch_of(module, found)).corrected_cuda_home() or found


def find_cuda_home(patcher: Patcher, original: Any) -> Any:
    return _corrected(patcher.module, original())


def join_cuda_home(patcher: Patcher, original: Any, *paths: str) -> Any:
    module = patcher.module
    _ = module.CUDA_HOME  # torch reads its global directly, which would skip a pending correction
    try:
        return original(*paths)
    except OSError as error:
        if current.is_stock:
            raise
        refusal = without_frames(error)
    if current.call is not None:
        current.call.note_refusal("toolkit", refusal)
        return os.path.join(NO_TOOLKIT, *paths)
    call = Call(module)
    try:
        root = call.require_toolkit()
    except Fault as fault:
        fault.tell()
        raise refusal from None
    # A toolkit that was just fetched must also reach the project's own code.
    if root and (home := _corrected(module, None)) is not None:
        module.CUDA_HOME = home
        return original(*paths)
    _raise_or_announce(call, refusal)
    return os.path.join(root, *paths)


def verify_ninja(patcher: Patcher, original: Any) -> None:
    if current.call is not None:
        return  # the core looks for ninja itself, and only if there is something to build
    try:
        original()
    except RuntimeError as error:
        if current.is_stock:
            raise
        call = Call(patcher.module)
        call.require_ninja()
        _raise_or_announce(call, error)


def fill_in_empty_cxx(call: Call, compiler: Any) -> None:
    """An empty CXX leaves setuptools' commands without a program, and its link then raises."""
    if getattr(compiler, "linker_exe_cxx", None) != []:
        return
    if call.repair(PythonRepair("compiler-not-found", "CXX is empty", "used c++", "unset CXX")):
        for name in ("compiler_cxx", "compiler_so_cxx", "linker_exe_cxx"):
            getattr(compiler, name).insert(0, "c++")


def _raise_or_announce(call: Call, refusal: Exception) -> None:
    if not call.ok:
        raise call.error(headline_of(refusal), refusal, call.name) from None
    call.announce()
