"""On Windows torch runs every build itself, and a failed one is given its diagnosis."""

from __future__ import annotations

import contextlib
import subprocess
import sys
from types import ModuleType
from typing import Any

from .._windows import tee
from .patcher import Patcher

# Where setuptools starts the linker, in one release or another.
_SPAWNERS = ("distutils.spawn", "distutils.compilers.C.base")
_patcher: Patcher | None = None


def patch(module: ModuleType) -> None:
    """Raises, with nothing changed, if the module is not one that torchmend knows."""
    global _patcher
    if _patcher is not None and _patcher.covers(module):
        return
    unpatch()
    _patcher = patcher = Patcher(module)
    builder = vars(module).get("_BUILD_EXTENSION_CLASS") or module.BuildExtension
    try:
        patcher.wrap("_jit_compile", _load)
        patcher.wrap("_join_cuda_home", _explain)
        patcher.wrap("build_extensions", _build_extensions, builder)
        patcher.wrap_path("subprocess.run", _run_ninja)
    except BaseException:
        unpatch()
        raise


def unpatch() -> None:
    global _patcher
    if _patcher is not None:
        _patcher.undo()
        _patcher = None


def _load(original: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return original(*args, **kwargs)
    except Exception as error:
        _raise_explained(error, args[0] if args else kwargs.get("name"))
        raise


def _explain(original: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return original(*args, **kwargs)
    except Exception as error:
        _raise_explained(error, None)
        raise


def _raise_explained(error: Exception, extension: str | None) -> None:
    """Torch's error stays above ours in the traceback, since it holds the whole log."""
    ours = None
    with contextlib.suppress(Exception):  # a fault of ours must not hide the build's error
        from .._windows.failures import explained

        ours = explained(error, extension)
    if ours is not None:
        raise ours from error


def _build_extensions(original: Any, *args: Any, **kwargs: Any) -> Any:
    patcher = Patcher(sys)
    try:
        for name, module in list(sys.modules.items()):
            if name.endswith(_SPAWNERS) and vars(module).get("subprocess") is subprocess:
                patcher.wrap_path("subprocess.check_call", _run_tool, module)
        return _explain(original, *args, **kwargs)
    finally:
        patcher.undo()


def _run_ninja(original: Any, *args: Any, **options: Any) -> Any:
    """In a verbose build, torch lets ninja print, and keeps nothing for its error."""
    if len(args) != 1 or options.get("stdout") != 1 or not options.get("check"):
        return original(*args, **options)
    del options["check"]
    _check_call(args[0], **{**options, "stdout": subprocess.PIPE})
    return subprocess.CompletedProcess(args[0], 0)


def _run_tool(original: Any, *args: Any, **options: Any) -> Any:
    if len(args) != 1 or not set(options) <= {"env"}:
        return original(*args, **options)
    _check_call(args[0], **options, **tee.both_streams())
    return 0


def _check_call(command: list[str], **options: Any) -> None:
    status, output = tee.call(command, **options)
    if status:
        error = subprocess.CalledProcessError(status, command)
        vars(error)["_torchmend_output"] = output  # torch would print `output` a second time
        raise error
