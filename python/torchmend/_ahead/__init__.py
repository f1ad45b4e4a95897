"""Guesses a program's later calls of one function from its source, without running any of it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from types import FrameType

from .sources import function_of, statements_after
from .statements import Arguments, Reader
from .values import Budget, Scope

_MOST_FRAMES = 8
_MOST_STEPS = 20_000


def later_calls(is_wanted: Callable[[object], bool]) -> list[Arguments]:
    """The arguments of the calls that may follow the one in progress, the likeliest first."""
    reader = Reader(is_wanted, Budget(_MOST_STEPS))
    for frame, _ in zip(_user_frames(), range(_MOST_FRAMES)):
        function = function_of(frame.f_code, frame.f_globals)
        if function is None:
            continue
        scope = reader.module_scope(frame.f_globals)
        if frame.f_locals is not frame.f_globals:
            scope = Scope(reader.copies, frame.f_locals, scope)
        rests = statements_after(function.body, frame.f_lineno)
        reader.read_from_the_middle(rests, scope, frame.f_code.co_filename)
    return [*reader.certain, *reader.doubtful]


def _user_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in ("torch", "torchmend", "importlib", "_frozen_importlib", "runpy"):
            yield frame
        frame = frame.f_back
