"""Finds out from the stack who is calling. Every Python under `torchmend run` may load it."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType

IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "_frozen_importlib_external")


def module_of(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__") or "") if frame else ""


def package_of(frame: FrameType | None) -> str:
    return module_of(frame).partition(".")[0]


def file_of(frame: FrameType | None) -> str:
    """Also for a setup.py that setuptools runs by exec(), whose code has no file name."""
    return str(frame.f_globals.get("__file__") or "") if frame else ""


def callers(*skipped: str) -> Iterator[FrameType]:
    """This thread's frames, innermost first, less those of torchmend and of these packages."""
    frame = sys._getframe().f_back
    while frame is not None:
        if package_of(frame) not in ("torchmend", *skipped):
            yield frame
        frame = frame.f_back


def caller(*skipped: str) -> FrameType | None:
    return next(callers(*skipped), None)


def running_setup_script() -> FrameType | None:
    """The frame of the setup.py that this thread is running, however it was started."""
    for frame in callers():
        is_main = frame.f_code.co_name == "<module>" and module_of(frame) == "__main__"
        if is_main and os.path.basename(file_of(frame)) == "setup.py":
            return frame
    return None


def chain_of(error: BaseException | None) -> list[BaseException]:
    """The error and those behind it, since a script may answer one with an error of its own."""
    chain: list[BaseException] = []
    while error is not None and not any(error is each for each in chain):
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
