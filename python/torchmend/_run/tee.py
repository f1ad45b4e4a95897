"""Passes a command's output on unchanged, and keeps the end of it for a diagnosis.

A file or a device is handed to the command as it is, and a file is read afterwards. Output for a
pipe goes through a pipe. Output for a terminal goes through a pseudo-terminal, so colours and
progress bars stay, while input, signals and job control remain with the real terminal.
"""

from __future__ import annotations

import collections
import contextlib
import fcntl
import functools
import os
import select
import stat
import subprocess
import termios
import threading
import time
from typing import Any

from .._protocol import file_identity
from .screen import Screen

_MOST_KEPT = 32 << 20
_PIECE = 1 << 16
_MOST_LAST_PIECES = 256  # a process that outlives the command may never stop writing
_KEY_SECONDS = 0.05
_OUTPUT_MODES, _LOCAL_MODES = 1, 3  # the places of these flags among a terminal's attributes


class Tee:
    def __init__(self, *, spares_terminals: bool) -> None:
        self.child_ends: dict[int, int] = {}  # by the descriptor that they stand for
        self._destinations: dict[int, int] = {}  # by the end that is read
        self._files: dict[int, int] = {}  # where the command's output starts, by descriptor
        self._modes: dict[int, list[Any]] = {}  # of each pseudo-terminal, as last seen
        self._kept: collections.deque[bytes] = collections.deque()
        self._size = 0
        self._lock = threading.Lock()
        self._left_modes: int | None = None  # the real terminal's local modes, as set here
        self._has_changed_modes = False
        self._keys_since: float | None = None
        for stream in (1, 2):
            identity = file_identity(stream)
            if identity == "closed" or (spares_terminals and os.isatty(stream)):
                continue
            if stream == 2 and identity == file_identity(1):
                if 1 in self.child_ends:
                    self.child_ends[2] = self.child_ends[1]  # one pipe keeps their order
            else:
                with contextlib.suppress(OSError):  # a container may have no pseudo-terminals
                    self._open(stream)
        self.resize()
        # The end whose output shares a terminal with our notices, which go to stderr.
        shared = (
            e for e in self._modes if file_identity(self._destinations[e]) == file_identity(2)
        )
        self._shared_end = next(shared, None)
        is_shared = self._shared_end is not None
        self.screen = Screen(functools.partial(_write_all, 2) if is_shared else None)

    def _open(self, stream: int) -> None:
        status = os.fstat(stream)
        if stat.S_ISREG(status.st_mode):
            appends = fcntl.fcntl(stream, fcntl.F_GETFL) & os.O_APPEND
            self._files[stream] = status.st_size if appends else os.lseek(stream, 0, os.SEEK_CUR)
            return
        is_discarded = os.path.samestat(status, os.stat(os.devnull))
        if status.st_rdev and not (is_discarded or os.isatty(stream)):
            return
        ours, theirs = os.openpty() if os.isatty(stream) else os.pipe()
        if os.isatty(stream):
            modes = termios.tcgetattr(stream)
            modes[_OUTPUT_MODES] &= ~termios.OPOST  # the real terminal translates line ends
            termios.tcsetattr(theirs, termios.TCSANOW, modes)
            self._modes[ours] = termios.tcgetattr(theirs)
        self._destinations[ours], self.child_ends[stream] = stream, theirs

    @property
    def log(self) -> bytes:
        with self._lock:
            pieces = list(self._kept)
        for stream, start in self._files.items():
            with contextlib.suppress(OSError), open(f"/proc/self/fd/{stream}", "rb") as file:
                file.seek(max(start, os.fstat(stream).st_size - _MOST_KEPT))
                pieces.append(file.read(_MOST_KEPT))
        return b"".join(pieces)

    @property
    def has_terminal(self) -> bool:
        return bool(self._modes)

    def close_child_ends(self) -> None:
        for end in set(self.child_ends.values()):
            os.close(end)

    def resize(self) -> None:
        for end in list(self._modes):
            with contextlib.suppress(OSError, KeyError):
                size = fcntl.ioctl(self._destinations[end], termios.TIOCGWINSZ, bytes(8))
                fcntl.ioctl(end, termios.TIOCSWINSZ, size)

    def start_pumps(self, has_ended: threading.Event) -> list[threading.Thread]:
        """Starts the threads that pass the output on. They end soon after `has_ended` is set."""
        pumps = []
        for end in list(self._destinations):
            pumps.append(threading.Thread(target=self._pump, args=(end, has_ended), daemon=True))
            pumps[-1].start()
        return pumps

    def _pump(self, end: int, has_ended: threading.Event) -> None:
        stream, pieces_left = self._destinations[end], _MOST_LAST_PIECES
        patience = 20 if end in self._modes else 100  # a terminal's modes change with no output
        # If a write fails, closing our end tells the command, as a closed pipe would have.
        with contextlib.suppress(OSError):
            while pieces_left > 0:
                is_late = has_ended.is_set()
                if _is_ready(end, select.POLLIN, 2 if self._has_changed_modes else patience):
                    if not (piece := os.read(end, _PIECE)):
                        break
                    self._copy_modes(end)
                    self._keep(piece)
                    self._pass_on(end, piece)
                    pieces_left -= is_late
                elif is_late:
                    pieces_left = 0
                self._forward_keys(end)
            else:
                # A process may outlive the command and us, so `cat` takes its output over.
                subprocess.Popen(
                    ["cat"],
                    stdin=end,
                    stdout=stream,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
        if end == self._shared_end:
            self.screen.close()
        self._copy_modes(end, is_last=True)
        del self._destinations[end]
        os.close(end)

    def _pass_on(self, end: int, piece: bytes) -> None:
        if end == self._shared_end:
            return self.screen.pass_on(piece)
        self.screen.show_progress([])  # a `tee` may print this piece on the same terminal
        _write_all(self._destinations[end], piece)

    def _forward_keys(self, end: int) -> None:
        """`less` reads its keys from its stderr. Without them, not even Ctrl-C would end it.

        Other programs switch line editing off too, and read stdin. So only keys that have been
        left waiting are taken.
        """
        terminal = self._destinations[end]
        self._copy_modes(end)
        if end not in self._modes or not self._has_changed_modes:
            return
        with contextlib.suppress(OSError, termios.error):
            # The copy of the modes is old during a password prompt, whose keys must stay.
            reads_lines = termios.tcgetattr(end)[_LOCAL_MODES] & termios.ICANON
            if reads_lines or not _is_ready(terminal, select.POLLIN, 0):
                self._keys_since = None
            elif self._keys_since is None:
                self._keys_since = time.monotonic()
            elif time.monotonic() - self._keys_since > _KEY_SECONDS:
                os.write(end, os.read(terminal, _PIECE))

    def _keep(self, piece: bytes) -> None:
        with self._lock:
            self._kept.append(piece)
            self._size += len(piece)
            while self._size > _MOST_KEPT:
                self._size -= len(self._kept.popleft())

    def _copy_modes(self, end: int, *, is_last: bool = False) -> None:
        """Copies modes such as raw input to the real terminal. curses sets them on its output.

        The copy comes late, when a password prompt may have taken the terminal itself. So the echo
        is switched on again only once the terminal is as it was left here.
        """
        with contextlib.suppress(termios.error):
            if end not in self._modes or (modes := termios.tcgetattr(end)) == self._modes[end]:
                return
            terminal = self._destinations[end]
            real = termios.tcgetattr(terminal)[_LOCAL_MODES]
            is_hidden_by_another = not real & termios.ECHO and real != self._left_modes
            if is_hidden_by_another and modes[_LOCAL_MODES] & termios.ECHO and not is_last:
                return
            self._modes[end], self._has_changed_modes = list(modes), True
            modes[_OUTPUT_MODES] |= termios.OPOST
            if not modes[_LOCAL_MODES] & termios.ICANON:
                modes[_LOCAL_MODES] |= termios.ECHONL  # idle here, and most prompts clear it
            termios.tcsetattr(terminal, termios.TCSANOW, modes)
            self._left_modes = None if is_hidden_by_another else modes[_LOCAL_MODES]


def _is_ready(descriptor: int, event: int, milliseconds: int | None) -> bool:
    listener = select.poll()  # select() refuses descriptors from 1024 on
    listener.register(descriptor, event)
    return bool(listener.poll(milliseconds))


def _write_all(stream: int, piece: bytes) -> None:
    while piece:
        try:
            piece = piece[os.write(stream, piece) :]
        except BlockingIOError:
            _is_ready(stream, select.POLLOUT, None)
