"""Records how far a trial has got, and what the files that it changes held before.

What a failed trial has generated, copied or linked would otherwise be packed by the next run. The
record is a file in memory, which the trial inherits and its parent reads.
"""

from __future__ import annotations

import contextlib
import enum
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

# Which arguments of an audit event name the files that it changes.
_CHANGED_PATHS = {
    **dict.fromkeys(("open", "os.mkdir", "os.remove", "os.rmdir"), slice(0, 1)),
    **dict.fromkeys(("os.link", "os.symlink"), slice(1, 2)),
    "os.rename": slice(0, 2),
}


class Mark(enum.Enum):
    CLEANED_UP = enum.auto()  # the first run, on its way out, has undone some of its own work
    CALLED_SETUP = enum.auto()
    BUILT = enum.auto()
    FAILED = enum.auto()


class _Before(NamedTuple):
    path: str
    content: bytes | None = None  # None if there was no such file
    mode: int = 0
    modified: int = 0


class TrialLog:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._kept: set[str] = set()

    def add(self, entry: Mark | _Before) -> None:
        with open(self.descriptor, "ab", closefd=False) as file:
            file.write(pickle.dumps(entry))

    def keep(self, path: str) -> None:
        """Is called before the file changes."""
        if path in self._kept:
            return
        self._kept.add(path)
        with contextlib.suppress(OSError):
            if not os.path.lexists(path):
                self.add(_Before(path))
            elif os.path.isfile(path):
                file, status = Path(path).resolve(), os.stat(path)
                self.add(_Before(str(file), file.read_bytes(), status.st_mode, status.st_mtime_ns))

    def watch_files(self, is_wanted: Callable[[str], bool]) -> None:
        """Sees what Python changes, but not what the programs that it starts do."""

        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            paths = _changed_by(event, arguments)
            for path in paths if any(map(is_wanted, paths)) else []:
                self.keep(path)

        sys.addaudithook(on_event)

    def watch_cleanup(self) -> None:
        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in ("subprocess.Popen", "os.system") or _changed_by(event, arguments):
                self.add(Mark.CLEANED_UP)

        sys.addaudithook(on_event)

    def marks(self) -> set[Mark]:
        return {each for each in self._entries() if isinstance(each, Mark)}

    def restore_files(self) -> None:
        for each in reversed([*self._entries()]):
            with contextlib.suppress(OSError):
                if isinstance(each, _Before):
                    _restore(each)

    def _entries(self) -> Iterator[Mark | _Before]:
        with open(self.descriptor, "rb", closefd=False) as file:
            file.seek(0)
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    yield pickle.load(file)


def _changed_by(event: str, arguments: tuple[Any, ...]) -> list[str]:
    """Leaves out reads, and paths relative to a `dir_fd`, which is -1 where there is none."""
    if event not in _CHANGED_PATHS:
        return []
    if not (arguments[2] & (os.O_WRONLY | os.O_RDWR) if event == "open" else arguments[-1] == -1):
        return []
    paths = arguments[_CHANGED_PATHS[event]]
    with contextlib.suppress(OSError):  # the working folder may be gone
        return [os.path.abspath(os.fsdecode(each)) for each in paths if not isinstance(each, int)]
    return []


def _restore(before: _Before) -> None:
    path = Path(before.path)
    if path.is_dir() and not path.is_symlink():
        return path.rmdir()  # it stays if it holds a file that Python has not written
    if not (path.exists() and path.read_bytes() == before.content):
        path.unlink(missing_ok=True)  # a process may have mapped it
        if before.content is None:
            return
        path.write_bytes(before.content)
    path.chmod(before.mode)
    os.utime(path, ns=(before.modified, before.modified))
