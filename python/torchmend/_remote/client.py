"""The end of the channels in a Python that cannot load the core.

The server lives for as long as a process holds its *door*, the socket through which it is handed
new channels. So it ends when this process dies or calls exec, but serves the processes that this
one has forked, whose proxies stay valid. Each call has a channel to itself, so threads, callbacks
and signal handlers may all call at once.
"""

from __future__ import annotations

import _socket
import builtins
import contextlib
import os
import signal
import sys
import threading
import weakref
from typing import Any

from .._protocol import VARIABLE, entry_command, file_identity
from .._protocol.state import state_in
from . import LeftToTorch, first_variables
from .channel import ROOT, Channel, Closed, Proxy, above_standard_streams

# The server leaves signals to this process, but a terminal's Ctrl-Z stops it too.
_BLOCKED = signal.valid_signals() - {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
_RTLD_DI_LINKMAP = 2


class _ThisProcess:
    """What the core needs to know of the process that it works for."""

    @property
    def process(self) -> int:
        return os.getpid()

    def mapped_library(self, name: bytes) -> bytes:
        """The file that this process has loaded under that name; b"" if there is none."""
        import _ctypes
        import ctypes

        try:
            handle = ctypes.CDLL(os.fsdecode(name), os.RTLD_LAZY | os.RTLD_NOLOAD)._handle
        except OSError:
            return b""
        link_map = ctypes.POINTER(ctypes.c_char_p)()  # its second field is the file's name
        ask = ctypes.CDLL(None).dlinfo
        has_failed = ask(ctypes.c_void_p(handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map))
        file = name if has_failed else link_map[1]
        _ctypes.dlclose(handle)
        return file or b""


class _Object(Proxy):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        vars(self)["_forks"] = _server.forks

    def __del__(self) -> None:
        # After a fork, another process may have a copy of this proxy.
        if _server is not None and self._forks == _server.forks:
            _server.dropped.append(self._number)

    def _ask(self, operation: str, *arguments: object) -> Any:
        kind, *outcome = _server.ask(operation, *arguments)
        if kind == "result":
            return outcome[0]
        name, given = outcome
        known = LeftToTorch if name == "LeftToTorch" else getattr(builtins, name, RuntimeError)
        raise known(*given)


class _Channel(Channel):
    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor)
        self.identity = file_identity(descriptor)
        self.kept: list[object] = []  # what has been lent during this call

    def lend(self, value: object) -> int:
        """To use it in a later call too, the core needs the caller to keep it."""
        _lent[id(value)] = value
        self.kept.append(value)
        return id(value)

    def find(self, number: int, is_own: bool) -> object:
        return _lent[number] if is_own else _Object(number)

    def give_up(self) -> None:
        """Returns once the server has stopped the call, and the compilers that it ran."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(_socket.SHUT_WR)
            while True:
                with contextlib.suppress(KeyboardInterrupt):
                    if not self.socket.recv(1 << 16):
                        break

    def is_intact(self) -> bool:
        """False if the program has closed its descriptor, whose number may be in use again."""
        return file_identity(self.socket.fileno()) == self.identity

    def close(self) -> None:
        if self.is_intact():
            self.socket.close()
        else:
            self.socket.detach()


class _Server:
    def __init__(self) -> None:
        self.forks = 0
        self.dropped: list[int] = []  # the objects that it can forget
        self._door: _Channel | None = None
        self._lock = threading.RLock()
        self._channels: set[_Channel] = set()
        self._idle: list[_Channel] = []

    def ask(self, operation: str, *arguments: object) -> Any:
        try:
            channel = self._take_channel()
            try:
                if self.dropped:
                    dropped, self.dropped = self.dropped, []
                    channel.send("forget", dropped)
                reply = channel.ask(operation, *arguments)
            except BaseException:
                channel.give_up()
                self._channels.discard(channel)
                channel.close()
                raise
        except Closed:
            from .._api.faults import Fault

            raise Fault(f"its core has no process in {_own_python()}") from None
        channel.kept.clear()
        self._idle.append(channel)
        return reply

    def _take_channel(self) -> _Channel:
        with self._lock:
            while self._idle:
                if (channel := self._idle.pop()).is_intact():
                    return channel
            door = self._door = self._door or _start()
            if not door.is_intact():
                raise Closed
            ours, theirs = _socket_pair(_socket.SOCK_STREAM)
            self._channels.add(channel := _Channel(ours))
            passed = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, theirs.to_bytes(4, sys.byteorder))
            try:
                door.socket.sendmsg([b"%d" % os.getpid()], [passed], _socket.MSG_NOSIGNAL)
            except ConnectionError:
                pass  # the channel's first use finds that out too
            finally:
                os.close(theirs)
            return channel

    def note_fork(self) -> None:
        self.forks += 1

    def leave_parents_channels(self) -> None:
        """The server must see them close when the parent dies."""
        for channel in self._channels:
            channel.close()
        self._channels, self._idle, self.dropped, self._lock = set(), [], [], threading.RLock()


def _own_python() -> str:
    return state_in(first_variables).runner


def _socket_pair(kind: int) -> list[int]:
    ends = _socket.socketpair(_socket.AF_UNIX, kind)
    return [above_standard_streams(each.detach()) for each in ends]


def _start() -> _Channel:
    """Returns the door. It avoids `subprocess`, which the program may have patched or mocked."""
    ours, theirs = _socket_pair(_socket.SOCK_SEQPACKET)
    door = _Channel(ours)
    python, *words = entry_command(_own_python(), "torchmend._remote.server")
    is_utf8 = sys.getfilesystemencoding() == "utf-8"  # both sides must encode paths alike
    streams = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_WRONLY, 0) for each in (1, 2)]
    try:
        with contextlib.suppress(FileNotFoundError, PermissionError, ChildProcessError):
            starter = os.posix_spawn(
                python,
                [python, "-X", f"utf8={is_utf8:d}", *words],
                {name: value for name, value in os.environ.items() if name != VARIABLE},
                file_actions=[(os.POSIX_SPAWN_DUP2, theirs, 0), *streams],
                setsigmask=_BLOCKED,
            )
            os.waitpid(starter, 0)  # it forks, so the program has no child that it knows nothing of
    finally:
        os.close(theirs)
    return door


_server = _Server()
_THIS_PROCESS = _ThisProcess()
_lent = weakref.WeakValueDictionary[int, object]({ROOT: _THIS_PROCESS})
os.register_at_fork(before=_server.note_fork, after_in_child=_server.leave_parents_channels)

CORE = _Object(ROOT)
