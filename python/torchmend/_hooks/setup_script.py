"""Handles a setup.py that asks `torch.cuda.is_available()` where there is no GPU.

From the first "no", the script is traced until it fails or calls `setup()`. The core then decides
whether to run it again with the answer "yes". That second run replaces this process, so that no
state of the first is left. Tracing is the only way to see a script's `sys.exit()` under pip, uv and
plain Python alike.
"""

from __future__ import annotations

import ast
import atexit
import contextlib
import dis
import functools
import os
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

from .. import _core
from .._api.notices import announce, say_once
from .._api.session import open_session, torch_on_disk
from .._protocol import channel
from .._protocol.restart import restart
from .._toolchain.download import Fetcher

# "<process id>:<the first run's error>". exec keeps the id, and no child process has it.
_SECOND_RUN = "_TORCHMEND_SECOND_RUN"
# These do nothing but run the script, so the whole process can safely start again.
_RUNNERS = ("<string>", "<pip-setuptools-caller>", "build_meta.py", "_in_process.py")
_OF_GPU = re.compile("cuda|gpu|nvcc|nvidia", re.IGNORECASE)


def watch(cuda: Any, script: FrameType, start_directory: str) -> None:
    """Wraps `cuda.is_available` for the script that `script` is running."""
    if getattr(cuda.is_available, "__module__", "") == __name__:
        return
    original: Callable[[], bool] = cuda.is_available
    watcher = _Watcher(script, start_directory)

    @functools.wraps(original, assigned=("__name__", "__doc__"))
    def is_available() -> bool:
        return original() or watcher.answer(sys._getframe(1))

    cuda.is_available = is_available


def unwatch(cuda: Any) -> None:
    if getattr(cuda.is_available, "__module__", "") == __name__:
        cuda.is_available = cuda.is_available.__wrapped__
    if isinstance(getattr(sys.gettrace(), "__self__", None), _Watcher):
        sys.settrace(None)


class _Watcher:
    def __init__(self, script: FrameType, start_directory: str) -> None:
        self._frame = script
        self._script = os.path.join(start_directory, script.f_globals["__file__"])
        self._start_directory = start_directory
        self._has_asked = False
        self._error: BaseException | None = None
        process, _, error = os.environ.get(_SECOND_RUN, "").partition(":")
        self._first_error = error if process == str(os.getpid()) else None

    def answer(self, asker: FrameType) -> bool:
        if not self._is_of_project(asker):
            return False
        # Do not displace the trace function of a debugger or a coverage tool.
        if not self._has_asked and sys.gettrace() is None:
            self._frame.f_trace_lines = False
            self._frame.f_trace = self._on_script_event
            sys.settrace(self._on_call)
        self._has_asked = True
        return self._first_error is not None

    def _is_of_project(self, frame: FrameType) -> bool:
        file = os.path.abspath(frame.f_globals.get("__file__") or "/")
        folder = os.path.join(os.path.dirname(os.path.normpath(self._script)), "")
        is_helper = file.startswith(folder) and "site-packages" not in file[len(folder) :]
        return is_helper or frame.f_globals is self._frame.f_globals

    def _on_call(self, frame: FrameType, event: str, argument: object) -> None:
        if frame.f_code.co_name == "setup" and "attrs" in frame.f_locals:
            extensions = frame.f_locals["attrs"].get("ext_modules") or []
            self._judge("", [each for item in extensions for each in getattr(item, "sources", [])])

    def _on_script_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception":
            self._error = argument[1]
        elif event == "return":
            sys.settrace(None)
            # Python reports the end of a frame in the same way whether or not it has raised.
            has_raised = not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN")
            error = self._error if has_raised else None
            if isinstance(error, (Exception, SystemExit)) and type(error).__module__ != "torchmend":
                if self._first_error is None and not _may_be_for_want_of_gpu(error):
                    return None
                self._judge(f"{type(error).__name__}: {error}".partition("\n")[0][:500], [])
            elif error is None and self._first_error is not None:
                self._judge("", [])
        return self._on_script_event

    def _judge(self, error: str, sources: list[Any]) -> None:
        sys.settrace(None)
        try:
            run = _core.SetupRun(
                script=os.path.normpath(self._script),
                error=error,
                sources=[os.fspath(source) for source in sources],
                was_told_yes=self._first_error is not None,
                first_error=self._first_error,
                can_run_again=self._can_run_again(),
            )
            session = open_session(torch_on_disk())
            verdict = session.judge_setup_run(run)
            if Fetcher(session).has_fetched_for(verdict.report):
                verdict = session.judge_setup_run(run)
            if verdict.run_again:
                self._run_again(error)
        except Exception as fault:
            say_once(f"warning: the setup script is left as it is: {fault}")
            return
        report = verdict.report
        if report.ok and report.repairs:
            announce(report)
        elif report.diagnostics:
            _say_last(report.diagnostics[0])

    def _can_run_again(self) -> bool:
        frame = self._frame.f_back
        while frame is not None and os.path.basename(frame.f_code.co_filename) in _RUNNERS:
            frame = frame.f_back
        return frame is None and os.path.exists("/proc/self/environ")

    def _run_again(self, error: str) -> None:
        mark = f"{os.getpid()}:{error}".replace("\0", "")
        restart(self._start_directory, {_SECOND_RUN: mark.encode(errors="replace").decode()})


def _may_be_for_want_of_gpu(error: BaseException) -> bool:
    """True if the error speaks of the GPU, or was raised under a condition that does."""
    if isinstance(error, NameError):
        return True  # only the other branch has set the name
    if isinstance(error, ImportError) or getattr(error, "errno", None):
        return False
    if _OF_GPU.search(str(error)):
        return True
    for frame, line in traceback.walk_tb(error.__traceback__):
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            tree = ast.parse(Path(frame.f_globals.get("__file__") or "").read_bytes())
            for node in ast.walk(tree):
                if not isinstance(node, (ast.If, ast.Assert)) or node.lineno > line:
                    continue
                # What follows an early return is the condition's other branch.
                returns = isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return)
                is_under = line <= (node.end_lineno or 0) + 3 * returns
                if is_under and _OF_GPU.search(ast.unparse(node.test)):
                    return True
    return False


def _say_last(diagnostic: _core.Diagnostic) -> None:
    if channel.VARIABLE in os.environ:
        channel.send_cause(diagnostic)
    else:
        atexit.register(say_once, _core.render_diagnostic(diagnostic))
