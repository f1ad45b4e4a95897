"""Has a setup.py that dies of a BuildError print the diagnosis once, and without a traceback.

The frames are setuptools', torch's and ours, and say nothing about the cause. A script that
catches the error gets it whole.
"""

from __future__ import annotations

import os
import shlex
import sys
from types import ModuleType, TracebackType
from typing import Any

from .._api.frames import chain_of
from .._protocol import has
from .._protocol.findings import Diagnostic
from .core import error_of_script
from .patcher import Patcher

# setuptools splits each of these into words, as a shell would.
_COMMANDS = ("CC", "CXX", "CPP", "LDSHARED", "LDCXXSHARED", "AR", "RANLIB")
_FLAGS = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "ARFLAGS")


class ErrorOutput:
    def __init__(self) -> None:
        self._patcher = Patcher(sys)
        self._patcher.wrap("excepthook", _on_uncaught_error)

    def stop(self) -> None:
        self._patcher.undo()

    def watch_commands(self, distutils_dist: ModuleType) -> None:
        self._patcher.wrap("run_commands", _run_commands, distutils_dist.Distribution)

    def watch_editable_build(self, editable_wheel: ModuleType) -> None:
        """Before release 80, setuptools prints the error of such a build, and raises it too."""
        if hasattr(editable_wheel, "traceback"):
            self._patcher.wrap_path("traceback.print_exc", _print_unless_ours, editable_wheel)


def _is_ours(error: BaseException | None) -> bool:
    return type(error).__module__ == "torchmend"


def _leave_to_the_supervisor(error: BaseException) -> None:
    """`torchmend run` ends with the diagnosis if its command is the installer that now fails."""
    if has("is_whole_command") and has("journal"):
        error.args = ("the build has failed, and `torchmend run` gives the cause below",)


def _on_uncaught_error(
    original: Any, kind: type, error: BaseException, trace: TracebackType | None
) -> None:
    for each in filter(_is_ours, chain_of(error)):
        each.__traceback__ = None
        vars(each).pop("__notes__", None)  # setuptools' tips for debugging an editable install
        _leave_to_the_supervisor(each)
    original(kind, error, None if _is_ours(error) else trace)


def _run_commands(original: Any, distribution: Any) -> Any:
    try:
        return original(distribution)
    except Exception as error:
        if cause := _variable_with_open_quote(error):
            raise error_of_script(cause, error) from None
        # setup() turns these into an exit with the error's text, which no excepthook sees.
        core = sys.modules.get("distutils.core")
        kinds = [getattr(core, name, OSError) for name in ("DistutilsError", "CCompilerError")]
        if _is_ours(error) and isinstance(error, (OSError, *kinds)):
            _leave_to_the_supervisor(error)
        raise


def _variable_with_open_quote(error: Exception) -> Diagnostic | None:
    if type(error) is not ValueError or "quot" not in str(error):
        return None
    for name in (*_FLAGS, *_COMMANDS):
        try:
            shlex.split(os.environ.get(name, ""))
        except ValueError:
            message = f"{name} has a quote that is never closed"
            advice = f"close it, or put a backslash before it; to do without it: unset {name}"
            return Diagnostic("variable-invalid", "error", message, name, help=advice)
    return None


def _print_unless_ours(original: Any, *args: Any, **kwargs: Any) -> None:
    if not _is_ours(sys.exc_info()[1]):
        original(*args, **kwargs)
