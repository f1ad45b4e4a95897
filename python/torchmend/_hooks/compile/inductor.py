"""Inductor's C++ builds. Releases keep these functions in different modules."""

from __future__ import annotations

import functools
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from ..._api.notices import NOTICE_VARIABLE
from ..._protocol import channel
from ..._protocol.family import FAMILY, FAMILY_VARIABLE
from ..patcher import Patcher

_BOOT = os.path.abspath(os.path.join(__file__, "../../../_boot"))


class _Compilers:
    in_use = ""
    replacements: dict[str, str] = {}  # noqa: RUF012


def attach(patcher: Patcher) -> None:
    names = vars(patcher.module)

    def is_own(name: str) -> bool:
        return bool(getattr(names.get(name), "__module__", None) == patcher.module.__name__)

    if is_own("cpp_compiler_search"):
        patcher.wrap("cpp_compiler_search", _search)
    for name in ("_run_compile_cmd", "run_command_line"):
        if is_own(name):
            patcher.wrap(name, _run_line)
    if is_own("compile_file"):
        patcher.wrap("compile_file", _run_words)
    if is_own("CppCodeCache") and "load_async" in vars(names["CppCodeCache"]):
        patcher.wrap_method(names["CppCodeCache"], "load_async", _load_later)
    elif is_own("CppCodeCache"):
        patcher.wrap_method(names["CppCodeCache"], "load", _load)
    for name in ("check_call", "run") if is_own("VecISA") else ():
        patcher.wrap_library("subprocess", name, _load_probe)
    if is_own("SubprocPool"):
        patcher.wrap_library("subprocess", "Popen", _start_workers)


def standard_flag() -> str:
    """The C++ standard that Inductor compiles with. It imports Inductor."""
    try:
        return f"-{import_module('torch._inductor.cpp_builder')._get_cpp_std_cflag()[0]}"
    except (ImportError, AttributeError):
        return "-std=c++17"


def _search(original: Any, search: Any) -> Any:
    named = next(filter(None, search), "")
    if named not in _Compilers.replacements:
        try:
            _Compilers.in_use = original(search)
        except (RuntimeError, OSError) as error:
            from . import calls

            found = calls.ask(lambda session: session.replace_missing_compiler(named))
            if found is None:
                raise
            if not found.path:
                raise calls.explained(error, found.report) from None
            _Compilers.replacements[named] = _Compilers.in_use = found.path
    return _Compilers.replacements.get(named, _Compilers.in_use)


def _output_of(error: Exception) -> bytes | None:
    if isinstance(error, OSError):
        return str(error).encode(errors="replace")
    # Older releases keep it only in the CalledProcessError that they have raised from.
    output = getattr(error, "output", None) or getattr(error.__cause__, "output", None)
    if isinstance(output, bytes):
        return output
    return output.encode(errors="replace") if isinstance(output, str) else None


def _run_line(original: Any, cmd_line: str, *args: Any, **kwargs: Any) -> None:
    from . import calls

    directory = os.path.abspath(next(iter([*args, kwargs.get("cwd")])) or ".")
    as_stock = functools.partial(original, cmd_line, *args, **kwargs)
    calls.run(shlex.split(cmd_line), directory, as_stock, _output_of)


def _run_words(original: Any, input_path: Any, output_path: str, cmd: list[str]) -> None:
    from . import calls

    calls.run(cmd, os.getcwd(), lambda: original(input_path, output_path, cmd), _output_of)


def _load(original: Any, *args: Any, **kwargs: Any) -> Any:
    load = functools.partial(original, *args, **kwargs)
    return _loaded(load, load, _Compilers.in_use)


def _load_later(original: Any, *args: Any, **kwargs: Any) -> Any:
    first = original(*args, **kwargs)
    return functools.partial(_loaded, first, lambda: original(*args, **kwargs)(), _Compilers.in_use)


def _loaded(first: Callable[[], Any], again: Callable[[], Any], compiler: str) -> Any:
    """A run without torchmend may have cached a library that cannot load.

    The compiler's name is part of Inductor's key, so another compiler gives a new entry.
    """
    try:
        return first()
    except (ImportError, OSError) as error:
        from . import calls

        compiler, text = compiler or _Compilers.in_use, str(error)
        found = calls.ask(lambda session: session.replace_compiler_of_result(compiler, text))
        if found is None or not found.report.diagnostics:
            raise
        if not found.path:
            raise calls.explained(error, found.report) from None
        _Compilers.replacements[compiler] = found.path
    return again()


def _load_probe(original: Any, command: Any, *args: Any, **kwargs: Any) -> Any:
    """Inductor does without vector instructions if a probe that it has cached cannot load.

    Where only the C++ library is to blame, the probe passes, and the kernels get that repair.
    """
    try:
        return original(command, *args, **kwargs)
    except subprocess.CalledProcessError:
        if command[:2] != [sys.executable, "-c"]:
            raise
        from . import calls

        said = subprocess.run(command, env=kwargs.get("env"), capture_output=True).stderr
        compiler, text = _Compilers.in_use, said.decode(errors="replace")
        found = calls.ask(lambda session: session.replace_compiler_of_result(compiler, text))
        if found is None or not found.path:
            raise
        return None


def _start_workers(original: Any, *args: Any, **kwargs: Any) -> Any:
    """The workers are new Pythons, which do not run the user's `import torchmend`."""
    variables = dict(os.environ if kwargs.get("env") is None else kwargs["env"])
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [_BOOT, variables.get("PYTHONPATH")]))
    variables[FAMILY_VARIABLE] = FAMILY
    # Inductor may throw their output away, so notices get a way of their own.
    descriptor = os.dup(2)
    try:
        variables[NOTICE_VARIABLE] = f"{descriptor}:{channel.identity(descriptor)}"
        passed = (*kwargs.get("pass_fds", ()), descriptor)
        return original(*args, **{**kwargs, "env": variables, "pass_fds": passed})
    finally:
        os.close(descriptor)
