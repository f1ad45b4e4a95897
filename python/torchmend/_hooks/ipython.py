"""`%load_ext torchmend`: short build errors, explained imports, repaired installs."""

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
from .shell_lines import with_runner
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
    _cover_installers(shell)


def _cover_installers(shell: Any) -> None:
    """Has `!`, `%pip` and `%uv` run their installers under `torchmend run`.

    All of them end in the shell's `system` or `getoutput`, which first fill in the line's Python
    values. Only then is the command known, so that is where the line is changed.
    """
    expand = shell.var_expand
    runner = shlex.join([sys.executable, "-m", "torchmend", "run", "--"])

    def var_expand(cmd: str, depth: int = 0, *args: Any, **kwargs: Any) -> str:
        line: str = expand(cmd, depth + 1, *args, **kwargs)
        caller = sys._getframe(1).f_code.co_name
        return with_runner(line, runner) if "system" in caller or "getoutput" in caller else line

    shell.var_expand = var_expand
    _undo.append(lambda: setattr(shell, "var_expand", expand))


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
