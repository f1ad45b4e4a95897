"""What every Python under `torchmend run` does beyond `import torchmend`.

It only watches for an installer, a build or CMake. The rest is imported when one turns up.
"""

from __future__ import annotations

import os
import sys

from .._hooks import is_switched_off, when_imported
from .._protocol import file_identity, has, programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

# Each is among the first modules that its program imports.
_INSTALLERS = ("pip._internal", "build.env", "poetry.console", "pdm.core")


def attach() -> None:
    # A launcher may forward PYTHONPATH and not the state.
    if is_switched_off() or not has("runner"):
        return
    when_imported("subprocess", _watch_for_cmake)
    sys.meta_path.insert(0, _InstallerWatch())
    if not has("journal"):
        return
    when_imported("_curses", _take_real_terminal)
    is_step = programs.is_build_step()
    # A step may start further Pythons, as CMake does to ask where torch is.
    if is_step or (has("step") and "install" not in sys.argv):
        from .installers import finders

        finders.attach(is_step)


class _InstallerWatch:
    """Adds the audit hook only to an installer, since it slows every call that Python audits."""

    _has_seen = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name not in _INSTALLERS or not path or self._has_seen:
            return
        # Many projects have a package of their own named `build`.
        if name == "build.env" and not os.path.exists(os.path.join(path[0], "py.typed")):
            return
        self._has_seen = True
        if has("journal"):
            from .installers import host

            if name in ("pip._internal", "build.env"):
                host.attach(path[0] if name == "pip._internal" else None)
            else:
                host.attach_to_project_manager(name)
        elif programs.is_installer():
            from .._protocol.state import restart, supervisor_command

            restart("supervise", command=[*supervisor_command(), *programs.own_command()])


def _watch_for_cmake(subprocess: ModuleType) -> None:
    from .cmake.routing import watch

    watch(subprocess)


def _take_real_terminal(curses: ModuleType) -> None:
    """curses sets the keyboard's modes on its output, and the supervisor would copy them late."""
    from .._protocol.state import state_in

    for stream in (1, 2):
        if file_identity(stream) == state_in().stderr and os.isatty(stream) and os.isatty(0):
            os.dup2(0, stream)
