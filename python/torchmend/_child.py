"""What a Python under `torchmend run` does beyond `import torchmend`."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys

from . import _channel
from ._hook import is_switched_off
from ._install import finders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._core import Report


def attach(boot: str) -> None:
    atexit.register(_explain_uncaught_error)
    # A launcher may forward PYTHONPATH, and not the way to `torchmend run`.
    if not is_switched_off() and _channel.VARIABLE in os.environ:
        finders.attach(boot)


def _explain_uncaught_error() -> None:
    """Explains an uncaught error. It runs at exit, as frameworks replace sys.excepthook at will."""
    error = getattr(sys, "last_value", None)
    lines: list[str] = []
    while error is not None and len(lines) < 8:
        if type(error).__module__ == "torchmend":
            return
        if isinstance(error, (AttributeError, ImportError, OSError, RuntimeError)):
            lines.insert(0, f"{type(error).__name__}: {error}")
        error = error.__cause__ or error.__context__
    if not lines:
        return
    from . import _core
    from ._session import open_session, torch_on_disk

    with contextlib.suppress(Exception):
        log = "\n".join(lines).encode(errors="replace")
        session = open_session(torch_on_disk())
        report = session.explain_failure(_core.Request(name="import"), log, None)
        is_about_extension = _core.exception_name(report.code) == "LoadError"
        if is_about_extension or report.code in ("no-kernel-image", "driver-too-old"):
            _channel.send_cause(report.diagnostics[0])
        elif report.code in ("torch-api-removed", "dependency-version"):
            _tell_of_old_python_code(report)


def _tell_of_old_python_code(report: Report) -> None:
    """Points at the last line of the traceback that is not torch's, NumPy's or importlib's."""
    import dataclasses
    import traceback

    from ._findings import Diagnostic, public

    cause = public(Diagnostic, report.diagnostics)[0]
    if cause.file is not None:
        return  # a compiler's error, which a build has reported
    for frame, line in traceback.walk_tb(sys.last_traceback):
        names = frame.f_globals
        if names.get("__name__", "").partition(".")[0] not in ("torch", "numpy", "importlib"):
            file = names.get("__file__") or frame.f_code.co_filename
            cause = dataclasses.replace(cause, file=file, line=line)
    _channel.send_cause(cause)
