"""Passes a command's output on unchanged, and keeps the end of it for a diagnosis.

Output that is bound for a terminal goes through a pseudo-terminal, so colours and progress bars
stay. Input, signals and job control remain with the real terminal.
"""

from __future__ import annotations

import collections
import contextlib
import fcntl
import os
import select
import subprocess
import termios
import time
from typing import Any

from .. import _channel

_MOST_KEPT = 32 << 20
_PIECE = 1 << 16
_KEY_SECONDS = 0.05
_OUTPUT_MODES, _LOCAL_MODES = 1, 3  # the places of these flags among a terminal's attributes


class Tee:
    def __init__(self, *, spares_terminals: bool) -> None:
        self.child_ends: dict[int, int] = {}  # by the descriptor that they stand for
        self._destinations: dict[int, int] = {}  # by the end that is read
        self._modes: dict[int, list[Any]] = {}  # of each pseudo-terminal, as last seen
        self._kept: collections.deque[bytes] = collections.deque()
        self._size = 0
        self._has_changed_modes = False
        self._keys_since: float | None = None
        for stream in (1, 2):
            identity = _channel.identity(stream)
            if identity == "closed" or (spares_terminals and os.isatty(stream)):
                continue
            if 1 in self.child_ends and identity == _channel.identity(1):
                self.child_ends[2] = self.child_ends[1]  # one way for both keeps their order
            else:
                with contextlib.suppress(OSError):  # a container may have no pseudo-terminals
                    self._open(stream)
        self.resize()

    def _open(self, stream: int) -> None:
        ours, theirs = os.openpty() if os.isatty(stream) else os.pipe()
        if os.isatty(stream):
            modes = termios.tcgetattr(stream)
            modes[_OUTPUT_MODES] &= ~termios.OPOST  # the real terminal translates line ends
            termios.tcsetattr(theirs, termios.TCSANOW, modes)
            self._modes[ours] = termios.tcgetattr(theirs)
        self._destinations[ours], self.child_ends[stream] = stream, theirs

    @property
    def log(self) -> bytes:
        return b"".join(self._kept)

    @property
    def is_open(self) -> bool:
        return bool(self._destinations)

    def close_child_ends(self) -> None:
        for end in set(self.child_ends.values()):
            os.close(end)

    def resize(self) -> None:
        for end in self._modes.keys() & self._destinations.keys():
            with contextlib.suppress(OSError):
                size = fcntl.ioctl(self._destinations[end], termios.TIOCGWINSZ, bytes(8))
                fcntl.ioctl(end, termios.TIOCSWINSZ, size)

    def pump(self, seconds: float) -> bool:
        """Passes on what has come, or waits that long for it. False if nothing came."""
        ready = select.select(list(self._destinations), [], [], seconds)[0]
        for end in ready:
            try:
                piece = os.read(end, _PIECE)
                self._copy_modes(end)
                self._keep(piece)
                _write_all(self._destinations[end], piece)
            except OSError:
                piece = b""  # closing our end tells the command, as a closed pipe would have
            if not piece:
                del self._destinations[end]
                os.close(end)
        self._forward_keys()
        return bool(ready)

    def finish(self) -> None:
        """Passes on the rest. A process that outlives the command keeps its way out."""
        for _ in range(256):
            if not self.pump(0.02 if self.is_open else 0):
                break
        for end, stream in self._destinations.items():
            with contextlib.suppress(OSError):
                subprocess.Popen(
                    ["cat"],
                    stdin=end,
                    stdout=stream,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            os.close(end)
        self._destinations.clear()

    def _forward_keys(self) -> None:
        """A pager reads its keys from its stderr, where none would come.

        Other programs switch line editing off too, and read stdin. So only keys that have been
        left waiting are taken.
        """
        for end in self._modes.keys() & self._destinations.keys():
            terminal = self._destinations[end]
            with contextlib.suppress(OSError, termios.error):
                self._copy_modes(end)
                is_raw = (
                    self._has_changed_modes and not self._modes[end][_LOCAL_MODES] & termios.ICANON
                )
                if not (is_raw and select.select([terminal], [], [], 0)[0]):
                    self._keys_since = None
                elif self._keys_since is None:
                    self._keys_since = time.monotonic()
                elif time.monotonic() - self._keys_since > _KEY_SECONDS:
                    os.write(end, os.read(terminal, _PIECE))

    def _keep(self, piece: bytes) -> None:
        self._kept.append(piece)
        self._size += len(piece)
        while self._size > _MOST_KEPT:
            self._size -= len(self._kept.popleft())

    def _copy_modes(self, end: int) -> None:
        """curses sets its modes on the output, and they are meant for the keyboard."""
        with contextlib.suppress(termios.error):
            if end in self._modes and (modes := termios.tcgetattr(end)) != self._modes[end]:
                self._modes[end], self._has_changed_modes = list(modes), True
                modes[_OUTPUT_MODES] |= termios.OPOST
                termios.tcsetattr(self._destinations[end], termios.TCSANOW, modes)


def _write_all(stream: int, piece: bytes) -> None:
    while piece:
        try:
            piece = piece[os.write(stream, piece) :]
        except BlockingIOError:
            select.select([], [stream], [])
