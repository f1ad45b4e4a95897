"""What a Python under `torchmend run` does beyond `import torchmend`."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._core import Report


def attach(boot: str) -> None:
    atexit.register(_explain_uncaught_error)
    if _isolates_builds():
        sys.addaudithook(lambda event, arguments: _follow_into_child(boot, event, arguments))


def _isolates_builds() -> bool:
    with contextlib.suppress(OSError), open("/proc/self/cmdline", "rb") as file:
        words = file.read().split(b"\0")[:5]
        return any(
            os.path.basename(word).rstrip(b"0123456789.") in (b"pip", b"build") for word in words
        )
    return False


def _follow_into_child(boot: str, event: str, arguments: tuple[Any, ...]) -> None:
    """Puts the boot folder back on a child's PYTHONPATH, which build isolation replaces."""
    if event == "subprocess.Popen" and isinstance(environment := arguments[3], dict):
        paths = [path for path in environment.get("PYTHONPATH", "").split(os.pathsep) if path]
        if boot not in paths:
            environment["PYTHONPATH"] = os.pathsep.join([boot, *paths])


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
    from . import _channel, _core
    from ._session import open_session, torch_on_disk

    with contextlib.suppress(Exception):
        log = "\n".join(lines).encode(errors="replace")
        session = open_session(torch_on_disk())
        report = session.explain_failure(_core.Request(name="import"), log, None)
        is_about_extension = _core.exception_name(report.code) == "LoadError"
        if is_about_extension or report.code in ("no-kernel-image", "driver-too-old"):
            _channel.send("error", f"torchmend: {_core.render_diagnostic(report.diagnostics[0])}")
        elif report.code in ("torch-api-removed", "dependency-version"):
            _tell_of_old_python_code(report)


def _tell_of_old_python_code(report: Report) -> None:
    """Points at the last line of the traceback that is not torch's, NumPy's or importlib's."""
    import dataclasses
    import traceback

    from . import _channel
    from ._findings import Diagnostic, public

    cause = public(Diagnostic, report.diagnostics)[0]
    if cause.file is not None:
        return  # a compiler's error, which a build has reported
    for frame, line in traceback.walk_tb(sys.last_traceback):
        names = frame.f_globals
        if names.get("__name__", "").partition(".")[0] not in ("torch", "numpy", "importlib"):
            file = names.get("__file__") or frame.f_code.co_filename
            cause = dataclasses.replace(cause, file=file, line=line)
    _channel.send("error", f"torchmend: {cause}")
