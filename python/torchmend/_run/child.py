"""What a Python under `torchmend run` does beyond `import torchmend`."""

from __future__ import annotations

import os

from .._hooks import is_switched_off, when_imported
from .._protocol import channel
from .installers import finders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def attach(boot: str) -> None:
    # A launcher may forward PYTHONPATH, and not the way to `torchmend run`.
    if not is_switched_off() and channel.RUNNER in os.environ:
        when_imported("subprocess", _watch_for_cmake)
        when_imported("_curses", _take_real_terminal)
        finders.attach(boot)


def _watch_for_cmake(subprocess: ModuleType) -> None:
    from .cmake.routing import watch

    watch(subprocess)


def _take_real_terminal(curses: ModuleType) -> None:
    """curses sets the keyboard's modes on its output, and a supervisor would copy them late."""
    ours = os.environ.get(channel.VARIABLE, "").partition(":")[0]
    for stream in (1, 2):
        if channel.identity(stream) == ours and os.isatty(stream) and os.isatty(0):
            os.dup2(0, stream)
