"""Triton's build of its launcher, its search for the driver, and its choice of ptxas."""

from __future__ import annotations

import contextlib
import functools
import os
import subprocess
import sys
import threading
from typing import TYPE_CHECKING, Any

from .patcher import Patcher

if TYPE_CHECKING:
    from .core import Lookup

_PTXAS_FINDERS = ("get_ptxas", "_path_to_binary", "path_to_ptxas")
_BLACKWELL = "TRITON_PTXAS_BLACKWELL_PATH"


class _Compile(threading.local):
    capability = 0
    ptxas: Lookup | None = None


_current = _Compile()
_answers: dict[tuple[str, int], Lookup] = {}


def attach(patcher: Patcher) -> None:
    build = sys.modules.get("triton.runtime.build") or sys.modules["triton.common.build"]
    patcher.wrap_path("subprocess.check_call", _compile, build)
    patcher.wrap_path("shutil.which", _which, build)
    driver: Any = build
    if "triton.backends" in sys.modules:
        nvidia = sys.modules["triton.backends"].backends["nvidia"]
        backend, driver = nvidia.compiler, _Home(nvidia.driver.__init__)
    else:
        backend = sys.modules["triton.compiler.backends.cuda"].CUDABackend
    wanted = "libcuda.so.1" if "libcuda.so.1" in getattr(driver, "libraries", ()) else "libcuda.so"
    patcher.wrap("libcuda_dirs", functools.partial(_driver_folders, wanted), driver)
    compiler = _Home(backend.__init__)
    finder = next(name for name in _PTXAS_FINDERS if hasattr(compiler, name))
    patcher.wrap(finder, functools.partial(_ptxas, compiler), compiler)
    patcher.wrap("__init__", _start_backend, backend)
    patcher.wrap("make_cubin", _assemble, backend)


class _Home:
    """Stands for a function's module: some releases list no backend in sys.modules."""

    def __init__(self, function: Any) -> None:
        self.__dict__ = function.__globals__


def _which(original: Any, name: str, *args: Any, **kwargs: Any) -> Any:
    """Pretends that gcc exists if no compiler does, so Triton runs a command we can repair."""
    found = original(name, *args, **kwargs)
    other = {"gcc": "clang", "g++": "clang++"}.get(name)
    return name if found is None and other and original(other) is None else found


def _compile(original: Any, command: list[str], **kwargs: Any) -> int:
    from .core import run_compiler

    output = b""

    def as_stock() -> None:
        nonlocal output
        done = subprocess.run(command, **{**kwargs, "stderr": subprocess.PIPE}, check=False)
        output = done.stderr
        if done.returncode != 0:
            raise subprocess.CalledProcessError(done.returncode, command)
        with contextlib.suppress(OSError):
            os.write(2, output)

    run_compiler(command, os.getcwd(), as_stock, lambda error: output or os.fsencode(str(error)))
    return 0


def _driver_folders(wanted: str, original: Any) -> Any:
    try:
        return original()
    except (AssertionError, OSError, subprocess.SubprocessError) as error:
        from .core import Lookup

        found = Lookup("find_driver_folder", wanted)
        return [found.path or found.fail(error)]


def _start_backend(original: Any, backend: Any, gpu: Any, *args: Any, **kwargs: Any) -> None:
    """Each compile makes a backend first, and this is the only place that shows its GPU."""
    capability = gpu[1] if isinstance(gpu, tuple) else getattr(gpu, "arch", None)
    _current.capability, _current.ptxas = capability if isinstance(capability, int) else 0, None
    original(backend, gpu, *args, **kwargs)


def _ptxas(module: Any, original: Any, *args: Any, **kwargs: Any) -> Any:
    """Chooses before any failure, because Triton writes its PTX for the version of ptxas."""
    tool = original(*args, **kwargs)
    path = tool[0] if isinstance(tool, tuple) else tool.path
    capability = _current.capability
    if not capability or not os.path.basename(path).startswith("ptxas"):
        return tool
    if (path, capability) not in _answers:
        from .core import Lookup

        is_blackwell = path.endswith("blackwell") or path == os.environ.get(_BLACKWELL)
        variable = _BLACKWELL if is_blackwell else "TRITON_PTXAS_PATH"
        refused = _refused_majors(module)
        _answers[path, capability] = Lookup(
            "replace_old_ptxas", path, variable, capability, refused
        )
    _current.ptxas = found = _answers[path, capability]
    if not found.path:
        return tool
    fields = found.path, found.version
    return fields if isinstance(tool, tuple) else type(tool)(*fields)


def _refused_majors(module: Any) -> list[str]:
    refused = []
    for major in range(11, 20):
        try:
            module.ptx_get_version(f"{major}.0")
        except Exception:
            refused.append(str(major))
    return refused


def _assemble(original: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return original(*args, **kwargs)
    except Exception as error:
        if _current.ptxas is None:
            raise
        _current.ptxas.fail(error)
