"""Runs a command whose output goes where it would have gone, and keeps a copy."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import IO, Any

_KEPT_AT_EACH_END = 4 << 20
_PATIENCE = 1.0  # in seconds


class _Copier(threading.Thread):
    def __init__(self, pipe: IO[bytes], descriptor: int) -> None:
        super().__init__(daemon=True)
        self._pipe, self._descriptor = pipe, descriptor
        self._head, self._tail = bytearray(), bytearray()
        self._is_reading = False
        self.start()

    def run(self) -> None:
        # If the user's end has been closed, so is the pipe, and the command learns of it.
        with self._pipe, contextlib.suppress(OSError):
            while piece := self._read():
                (self._head if len(self._head) < _KEPT_AT_EACH_END else self._tail).extend(piece)
                del self._tail[:-_KEPT_AT_EACH_END]
                while piece:
                    piece = piece[os.write(self._descriptor, piece) :]

    def _read(self) -> bytes:
        self._is_reading = True
        piece = os.read(self._pipe.fileno(), 1 << 16)
        self._is_reading = False
        return piece

    def finish(self, ended_at: float) -> bytes:
        """Visual C++ leaves servers behind that hold the pipe, so its end may never come."""
        self.join(max(0.0, ended_at + _PATIENCE - time.monotonic()))
        while self.is_alive():
            was_reading = self._is_reading
            self.join(0.05)
            if was_reading and self._is_reading:
                break
        return bytes(self._head + self._tail)


def call(command: Sequence[str], **options: Any) -> tuple[int, bytes]:
    """Like `subprocess.call`. Each stream that is given as PIPE is passed on and kept."""
    child = subprocess.Popen(command, bufsize=0, **options)
    pipes = {1: child.stdout, 2: child.stderr}
    copiers = [_Copier(pipe, descriptor) for descriptor, pipe in pipes.items() if pipe]
    try:
        status = child.wait()
    except BaseException:
        child.kill()
        raise
    ended_at = time.monotonic()
    return status, b"\n".join(each.finish(ended_at) for each in copiers)


def both_streams() -> dict[str, int]:
    """The options for `call`. After `2>&1` one pipe serves, which keeps the lines in order."""
    is_one = (os.isatty(1) and os.isatty(2)) or _is_same_file(1, 2)
    return {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT if is_one else subprocess.PIPE}


def _is_same_file(*descriptors: int) -> bool:
    """`fstat` cannot tell one pipe from another on Windows."""
    if sys.platform != "win32":
        return False
    import ctypes
    import msvcrt

    try:
        handles = (ctypes.c_void_p(msvcrt.get_osfhandle(each)) for each in descriptors)
        return bool(ctypes.WinDLL("kernelbase").CompareObjectHandles(*handles))
    except (AttributeError, OSError):
        return False
