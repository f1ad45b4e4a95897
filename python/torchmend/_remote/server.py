"""Runs the core for a Python of another version. Its door is standard input: see `client.py`."""

from __future__ import annotations

import _socket
import contextlib
import itertools
import os
import re
import sys
import threading
from typing import Any

from .. import _core
from .channel import ROOT, Channel, Closed, Proxy

_objects: dict[int, object] = {ROOT: _core}
_numbers = itertools.count(ROOT + 1)


class _Serving(threading.local):
    channel: _Channel | None = None  # None in a thread that the core has started


_serving = _Serving()


class _Object(Proxy):
    def _ask(self, operation: str, *arguments: object) -> Any:
        assert _serving.channel is not None
        return _serving.channel.ask(operation, *arguments)[1]


class _Client:
    """Takes the place of "this process" in a session."""

    def __init__(self, process: int) -> None:
        self.process = process
        # The compilers inherit these.
        with (
            contextlib.suppress(OSError, IndexError),
            open(f"/proc/{process}/status", "rb") as file,
        ):
            os.sched_setaffinity(0, os.sched_getaffinity(process))
            os.umask(int(re.findall(rb"Umask:\s*(\d+)", file.read())[0], 8))

    def raise_if_gone(self) -> None:
        """Waits for an answer, so that ninja's death by Ctrl-C is never taken for a failure."""
        if _serving.channel is not None:
            _ = _Object(ROOT).process

    def mapped_library(self, name: bytes) -> bytes:
        return bytes(_Object(ROOT).mapped_library(name))


class _Channel(Channel):
    def __init__(self, descriptor: int, process: int) -> None:
        super().__init__(descriptor)
        self._process = process

    def lend(self, value: object) -> int:
        _objects[number := next(_numbers)] = value
        return number

    def find(self, number: int, is_own: bool) -> object:
        return _objects[number] if is_own else _Object(number)

    def serve(self) -> None:
        _serving.channel = self
        with contextlib.closing(self.socket), contextlib.suppress(Closed):
            while True:
                self._answer(*self.receive())

    def _answer(self, operation: str, *arguments: Any) -> None:
        if operation == "forget":
            for number in arguments[0]:
                del _objects[number]
            return
        try:
            if operation == "call":
                with contextlib.suppress(OSError):
                    os.chdir(f"/proc/{self._process}/cwd")
                if arguments[0] is _core.Session:
                    arguments[2]["client"] = _Client(self._process)
            result = self.carry_out(operation, *arguments)
        except Exception as error:
            self.send("error", type(error).__name__, error.__reduce__()[1])
        else:
            self.send("result", result)


def _close_inherited_files() -> None:
    """A pipe would stay open after the client has closed it. ninja needs make's jobserver."""
    named = re.findall(r"--jobserver-\w+=(\d+),(\d+)", os.environ.get("MAKEFLAGS", ""))
    start = 3
    for kept in sorted({int(each) for pair in named for each in pair}):
        os.closerange(start, kept)
        start = max(start, kept + 1)
    with contextlib.suppress(OSError):
        os.closerange(start, max(map(int, os.listdir("/proc/self/fd"))) + 1)


def main() -> None:
    if os.fork() != 0:
        os._exit(0)
    _close_inherited_files()
    door = _socket.socket(fileno=0)
    door.setblocking(True)
    while True:
        process, passed, *_ = door.recvmsg(32, _socket.CMSG_SPACE(4), _socket.MSG_CMSG_CLOEXEC)
        if not process:
            break
        channel = _Channel(int.from_bytes(passed[0][2], sys.byteorder), int(process))
        threading.Thread(target=channel.serve).start()
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()
    _objects.clear()  # a job gives its lease back
    os._exit(0)
