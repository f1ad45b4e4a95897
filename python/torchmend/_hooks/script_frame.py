"""Finds the setup.py that this thread is running, however it was started."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType


def running_setup_script() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        names = frame.f_globals
        is_main = frame.f_code.co_name == "<module>" and names.get("__name__") == "__main__"
        if is_main and os.path.basename(names.get("__file__") or "") == "setup.py":
            break
        frame = frame.f_back
    return frame
