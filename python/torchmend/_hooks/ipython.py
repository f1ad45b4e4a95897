"""`%load_ext torchmend`: short build errors, explained imports, `%pip` under `torchmend run`."""

from __future__ import annotations

import contextlib
import shlex
import sys
import traceback
from collections.abc import Callable
from typing import Any

from .._api.errors import BuildError
from .._api.frames import package_of
from . import install, is_switched_off
from .uncaught import cause_of

_undo: list[Callable[[], object]] = []


def load(shell: Any) -> None:
    if is_switched_off() or _undo:
        return
    install()
    # IPython shows these lines in place of a traceback. `%debug` still finds the whole one.
    BuildError._render_traceback_ = _short_traceback  # type: ignore[attr-defined]
    _undo.append(lambda: delattr(BuildError, "_render_traceback_"))
    shell.events.register("post_run_cell", _explain_cell)
    _undo.append(lambda: shell.events.unregister("post_run_cell", _explain_cell))
    stock_pip = shell.find_line_magic("pip")

    def pip(line: str) -> None:
        """Run pip in this kernel's environment. What it builds is repaired by torchmend."""
        if not {"install", "wheel", "download"}.intersection(line.split()):
            return stock_pip(line)  # type: ignore[no-any-return]
        python = [sys.executable, "-m"]
        command = shlex.join([*python, "torchmend", "run", "--", *python, "pip"])
        # A cell has a terminal that nobody can type on, so no question must wait there.
        shell.system(f"{command} </dev/null {line}")
        print("Restart the kernel to use a package that was already imported.")
        return None

    shell.register_magic_function(pip, "line", "pip")
    _undo.append(lambda: shell.register_magic_function(stock_pip, "line", "pip"))


def unload(shell: Any) -> None:
    while _undo:
        _undo.pop()()


def _short_traceback(error: BuildError) -> list[str]:
    """The user's own last line, and the message."""
    place = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        if package_of(frame) not in ("torch", "torchmend", "triton", "IPython", "contextlib"):
            summary = traceback.FrameSummary(frame.f_code.co_filename, line, frame.f_code.co_name)
            place = [f"In {summary.name}, line {line}: {summary.line}"]
    return [*place, f"torchmend.{type(error).__name__}: {error}"]


def _explain_cell(result: Any) -> None:
    with contextlib.suppress(Exception):
        if result.error_in_exec is not None and (cause := cause_of(result.error_in_exec)):
            print(f"torchmend: {cause}", file=sys.stderr)
