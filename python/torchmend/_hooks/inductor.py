"""Inductor's C++ builds. `patches.py` lists the functions that these handlers stand in for.

Inductor is imported far more often than it compiles, so the core is imported only when needed.
"""

from __future__ import annotations

import functools
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from .._protocol import FAMILY, file_identity, with_torchmend
from . import patches
from .patcher import Patcher

_in_use = ""  # the compiler that Inductor has chosen
_replacements: dict[str, str] = {}


def attach(patcher: Patcher) -> None:
    for patch in patches.INDUCTOR:
        if name := patch.name_in(patcher.module):
            patcher.wrap_path(name, globals()[patch.handler])


def search(original: Any, search: Any) -> Any:
    global _in_use
    named = next(filter(None, search), "")
    if named not in _replacements:
        try:
            _in_use = original(search)
        except (RuntimeError, OSError) as error:
            _in_use = _replace(named, error, "replace_missing_compiler")
    return _replacements.get(named, _in_use)


def _replace(compiler: str, error: Exception, lookup: Any, *arguments: str) -> str:
    from .core import Lookup

    found = Lookup(lookup, compiler, *arguments)
    _replacements[compiler] = found.path or found.fail(error)
    return found.path


def run_compiler(original: Any, *args: Any, **kwargs: Any) -> None:
    from . import core

    given = [*args, *kwargs.values()]
    if original.__name__ == "compile_file":  # the source, the result and the command's words
        words, directory = given[2], "."
    else:  # a command line, and perhaps a folder
        words, directory = shlex.split(given[0]), [*given[1:], None][0] or "."
    as_stock = functools.partial(original, *args, **kwargs)
    core.run_compiler(words, os.path.abspath(directory), as_stock, _output_of)


def _output_of(error: Exception) -> bytes | None:
    if isinstance(error, OSError):
        return str(error).encode(errors="replace")
    # Older releases keep it only in the CalledProcessError that they have raised from.
    output = getattr(error, "output", None) or getattr(error.__cause__, "output", None)
    if isinstance(output, bytes):
        return output
    return output.encode(errors="replace") if isinstance(output, str) else None


def load(original: Any, *args: Any, **kwargs: Any) -> Any:
    start = functools.partial(original, *args, **kwargs)
    if original.__name__ == "load":
        return _loaded(start, start, _in_use)
    return functools.partial(_loaded, start(), lambda: start()(), _in_use)


def _loaded(first: Callable[[], Any], again: Callable[[], Any], compiler: str) -> Any:
    """A run without torchmend may have cached a library that cannot load.

    The compiler's name is part of Inductor's key, so another compiler gives a new entry.
    """
    try:
        return first()
    except (ImportError, OSError) as error:
        _replace(compiler or _in_use, error, "replace_compiler_of_result", str(error))
    return again()


def load_probe(original: Any, command: Any, *args: Any, **kwargs: Any) -> Any:
    """Inductor does without vector instructions if a probe that it has cached cannot load.

    Where only the C++ library is to blame, the probe passes, and the kernels get that repair.
    """
    try:
        return original(command, *args, **kwargs)
    except subprocess.CalledProcessError:
        if command[:2] != [sys.executable, "-c"]:
            raise
        from .core import Lookup

        said = subprocess.run(command, env=kwargs.get("env"), capture_output=True).stderr
        if not Lookup("replace_compiler_of_result", _in_use, said.decode(errors="replace")).path:
            raise
        return None


def start_workers(original: Any, *args: Any, **kwargs: Any) -> Any:
    """The workers are new Pythons, which do not run the user's `import torchmend`."""
    from .._protocol.state import state_in, with_state

    variables = dict(os.environ if kwargs.get("env") is None else kwargs["env"])
    variables["PYTHONPATH"] = with_torchmend(variables.get("PYTHONPATH", ""))
    # Inductor may throw their output away, so notices get a descriptor of their own.
    descriptor = os.dup(2)
    try:
        variables = with_state(
            variables,
            family=state_in().family or FAMILY,
            notice_descriptor=descriptor,
            notice_file=file_identity(descriptor),
        )
        passed = (*kwargs.get("pass_fds", ()), descriptor)
        return original(*args, **{**kwargs, "env": variables, "pass_fds": passed})
    finally:
        os.close(descriptor)
