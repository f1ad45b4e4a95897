"""Watches a setup.py that asks `torch.cuda.is_available()` where there is no GPU.

After the first "no", the core hears once how the script ended: by calling `setup()`, or by failing.
It may then restart the process, and the answer in that second run is "yes".
"""

from __future__ import annotations

import ast
import atexit
import contextlib
import dis
import os
import re
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from .._api.frames import callers, file_of
from .._api.notices import say_once
from .._protocol import START_DIRECTORY, programs
from . import core
from .patcher import Patcher

_OF_GPU = re.compile("cuda|gpu|nvcc|nvidia", re.IGNORECASE)
_Place = tuple[str, int]  # a file and a line


class Watcher:
    def __init__(self, cuda: Any, script: FrameType) -> None:
        self._frame, self._process = script, os.getpid()
        self._script = os.path.normpath(os.path.join(START_DIRECTORY, file_of(script)))
        # A debugger or another program that runs the script must not be restarted with it.
        is_alone = script.f_back is None or programs.is_build_step()
        self._can_restart = is_alone and bool(programs.command_line())
        # A function's frame is not kept, as that would keep its open files from being closed.
        self._askers: dict[FrameType, str] = {}  # the modules that have asked, with their files
        self._may_exit: list[_Place] = []  # where functions that can raise SystemExit have asked
        self._exit: tuple[BaseException, list[_Place]] | None = None
        self._has_ended, self._last_words = False, ""
        self._patcher = Patcher(cuda)
        self._patcher.wrap("is_available", lambda original: original() or self._answer())

    def stop(self) -> None:
        self._has_ended = True
        self._patcher.undo()

    def watch_setup(self, distutils_dist: Any) -> None:
        """Every `setup()` parses the command line first, once it has its arguments."""
        self._patcher.wrap("parse_command_line", self._on_setup, distutils_dist.Distribution)

    def _answer(self) -> bool:
        frames = list(callers())
        file, folder = self._file_of(frames[0]), os.path.join(os.path.dirname(self._script), "")
        if not file.startswith(folder) or "site-packages" in file[len(folder) :]:
            return False  # torch and other packages get the truth
        if not self._askers:
            self._patcher.wrap("excepthook", self._on_error, sys)
            self._patcher.wrap("exit", self._on_sys_exit, sys)
            atexit.register(self._at_exit)
        self._askers[self._frame] = self._script
        for frame in frames:
            if frame.f_code.co_name == "<module>":
                self._askers[frame] = self._file_of(frame)
            elif {"SystemExit", "exit", "quit"}.intersection(frame.f_code.co_names):
                self._may_exit.append((self._file_of(frame), frame.f_lineno))
        return core.assumes_gpu()

    def _file_of(self, frame: FrameType) -> str:
        is_script = frame.f_globals is self._frame.f_globals
        return self._script if is_script else os.path.abspath(file_of(frame) or "/")

    def _on_setup(self, original: Any, distribution: Any) -> Any:
        if self._askers:
            extensions = distribution.ext_modules or []
            self._end("", [each for item in extensions for each in getattr(item, "sources", [])])
        return original(distribution)

    def _on_error(self, original: Any, kind: type, error: BaseException, trace: Any) -> None:
        self._fail(error, self._places(traceback.walk_tb(trace)))
        original(kind, error, trace)

    def _on_sys_exit(self, original: Any, status: object = None) -> NoReturn:
        self._exit = SystemExit(status), self._places((each, each.f_lineno) for each in callers())
        raise original(status)

    def _at_exit(self) -> None:
        """Python reports no SystemExit, but a finished frame still shows where it stopped."""
        stopped = [frame for frame in self._askers if _has_raised(frame)]
        if self._frame not in stopped:
            if core.assumes_gpu():
                self._end("", [])
        elif error := getattr(sys, "last_value", None):  # the script has replaced the excepthook
            self._fail(error, self._places(traceback.walk_tb(error.__traceback__)))
        else:
            places = [(self._askers[frame], frame.f_lineno) for frame in stopped]
            error = SystemExit(_statement_at(*places[0]))
            self._fail(*self._exit or (error, [*self._may_exit, *places]))
        if self._last_words:
            say_once(self._last_words)

    def _places(self, lines: Iterable[tuple[FrameType, int]]) -> list[_Place]:
        return [(self._file_of(frame), line) for frame, line in lines]

    def _fail(self, error: BaseException, places: list[_Place]) -> None:
        is_scripts = (
            isinstance(error, (Exception, SystemExit)) and type(error).__module__ != "torchmend"
        )
        if is_scripts and not self._has_ended and (core.assumes_gpu() or _is_of_gpu(error, places)):
            self._end(f"{type(error).__name__}: {error}".partition("\n")[0][:500], [])
        self._has_ended = True

    def _end(self, error: str, sources: list[Any]) -> None:
        if self._has_ended or os.getpid() != self._process:
            return
        self._has_ended = True
        try:
            paths = [*map(os.fspath, sources)]
            self._last_words = core.end_setup_script(self._script, error, paths, self._can_restart)
        except Exception as fault:
            say_once(f"warning: the setup script is left as it is: {fault}")


def _has_raised(frame: FrameType) -> bool:
    return not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN")


def _statement_at(file: str, line: int) -> str:
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(Path(file).read_bytes())):
            if not isinstance(node, (ast.Raise, ast.Expr)):
                continue
            if node.lineno <= line <= (node.end_lineno or 0):
                return ast.unparse(node)
    return ""


def _is_of_gpu(error: BaseException, places: list[_Place]) -> bool:
    """True if the error speaks of the GPU, or was raised under a condition that does."""
    if isinstance(error, NameError):
        return True  # only the branch for a GPU has set the name
    if isinstance(error, ImportError) or getattr(error, "errno", None):
        return False
    if _OF_GPU.search(str(error)):
        return True
    for file, line in places:
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            for node in ast.walk(ast.parse(Path(file).read_bytes())):
                if not isinstance(node, (ast.If, ast.Assert)) or node.lineno > line:
                    continue
                # What follows an early return is the condition's other branch.
                returns = isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return)
                is_under = line <= (node.end_lineno or 0) + 3 * returns
                if is_under and _OF_GPU.search(ast.unparse(node.test)):
                    return True
    return False
