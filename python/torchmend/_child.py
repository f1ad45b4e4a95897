"""What a Python under `torchmend run` does beyond `import torchmend`."""

from __future__ import annotations

import os

from . import _channel
from ._hook import is_switched_off, when_imported
from ._install import finders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def attach(boot: str) -> None:
    # A launcher may forward PYTHONPATH, and not the way to `torchmend run`.
    if not is_switched_off() and _channel.VARIABLE in os.environ:
        finders.attach(boot)
        when_imported("subprocess", _watch_for_cmake)


def _watch_for_cmake(subprocess: ModuleType) -> None:
    from ._cmake.routing import watch

    watch(subprocess)
