"""Tells a fault inside torchmend from the errors of a build, and from the user's own."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TypeVar

from .._core import LeftToTorch
from .notices import say_once

_Error = TypeVar("_Error", bound=BaseException)


class Fault(Exception):
    """Something went wrong inside torchmend; the build is to be done as stock torch does it."""

    def tell(self) -> None:
        if not isinstance(self.__cause__, LeftToTorch):
            say_once(f"warning: building as stock torch does, as torchmend cannot: {self}", Fault)


@contextlib.contextmanager
def own_work() -> Iterator[None]:
    """Marks code in which any exception is a bug of ours, and turns that into a `Fault`."""
    try:
        yield
    except (MemoryError, KeyboardInterrupt):
        raise
    except Exception as error:
        reraise_if_from_signal_handler(error)
        raise Fault(f"{type(error).__name__}: {error}") from error


def reraise_if_from_signal_handler(error: Exception) -> None:
    """Re-raises an exception that came from a signal handler, such as a user's time-out.

    Handlers run in the middle of torchmend's work, and their exceptions are not its faults. A
    handler may be any callable and may have been removed since, so it is recognised by its
    argument: the frame that it interrupted.
    """
    import traceback

    # The first frame has caught the error, and reading its variables would make a reference cycle.
    for frame, _ in list(traceback.walk_tb(error.__traceback__))[1:]:
        values = list(frame.f_locals.values())
        values += [item for value in values if type(value) is tuple for item in value]
        if frame.f_back is not None and any(value is frame.f_back for value in values):
            raise error


def without_frames(error: _Error) -> _Error:
    """Drops the tracebacks of an error that is to be kept. They hold every caller's variables."""
    error.__traceback__ = error.__context__ = None
    if error.__cause__ is not None:
        without_frames(error.__cause__)
    return error
