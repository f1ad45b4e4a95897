"""Guesses a program's later calls of one function from its source, without running any of it."""

from __future__ import annotations

import ast
import contextlib
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from .._api.frames import IMPORT_SYSTEM, callers
from .sources import function_of, statements_after
from .statements import Arguments, Reader
from .values import Budget

_MOST_FRAMES = 8
_MOST_SECONDS = 0.2


def later_calls(is_wanted: Callable[[object], bool]) -> list[Arguments]:
    """The arguments of the calls that may follow the one in progress, the likeliest first."""
    with contextlib.closing(Reader(is_wanted, Budget(_MOST_SECONDS))) as reader:
        for frame, _ in zip(callers("torch", "runpy", *IMPORT_SYSTEM), range(_MOST_FRAMES)):
            function = function_of(frame.f_code, frame.f_globals)
            if function is None:
                continue
            scope = reader.module_scope(frame.f_globals)
            if isinstance(function, ast.FunctionDef):
                scope = reader.function_scope(_locals_of(frame), scope)
            rests = statements_after(function.body, frame.f_lineno)
            reader.read_from_the_middle(rests, scope, frame.f_code.co_filename)
        return [*reader.certain, *reader.doubtful]


def _locals_of(frame: FrameType) -> dict[str, Any]:
    snapshot, code = frame.f_locals, frame.f_code
    names = dict(snapshot)
    # Before Python 3.13 the frame keeps this snapshot, which would keep alive what the program
    # later deletes. So it is emptied, unless the program holds it too, from locals().
    if type(snapshot) is dict and sys.gettrace() is None and sys.getrefcount(snapshot) <= 3:
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            snapshot.pop(name, None)
    return names
