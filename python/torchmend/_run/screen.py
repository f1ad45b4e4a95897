"""Shares a terminal between a command's output, and our notices and progress lines.

Installers redraw their last lines in place: pip with backspaces, and uv by moving the cursor up. So
our text must not move their cursor. It is drawn in a *footer* below the cursor, which is erased
before each piece of their output. A notice stays there until their line ends, and is then printed.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
from collections.abc import Callable

from .._api.notices import progress_line
from .output import coloured, say, with_name

_SAVE, _RESTORE, _ERASE, _DOWN, _PLAIN = "\x1b7", "\x1b8", "\x1b[2K", "\x1b[B", "\x1b[m"
_INDEX = "\x1bD"  # moves down in the same column, and scrolls at the bottom
# Colours and the cursor's visibility may be set after the end of a line.
_LINE_END = re.compile(rb"\n\r*(\x1b\[[\d;?]*[mhl])*\Z")
# Half of an escape sequence or of a character, which our text would break.
_TORN = re.compile(
    rb"(\x1b([ -/]*|\[[0-?]*[ -/]*|\][^\a\x1b]*)"
    rb"|[\xc0-\xff]|[\xe0-\xff][\x80-\xbf]|[\xf0-\xff][\x80-\xbf]{2})\Z"
)
_TAIL = 512


class Screen:
    def __init__(self, write: Callable[[bytes], None] | None = None) -> None:
        """`write` leads to the terminal. It is None if the command's output does not pass here."""
        self.has_footer = write is not None and os.environ.get("TERM") != "dumb"
        self._write = write
        self._lock = threading.Lock()
        self._tail = b"\n"  # the end of the command's output
        self._notices: list[str] = []
        self._progress: list[str] = []
        self._rows = 0  # of the footer as it was drawn

    def pass_on(self, piece: bytes) -> None:
        """Shows a piece of the command's output. Raises OSError."""
        with self._lock:
            self._redraw(piece)

    def say(self, text: str) -> None:
        if self._write is None:
            return say(text, is_apart=os.isatty(2))  # the cursor may be anywhere
        with self._lock, contextlib.suppress(OSError):
            self._notices.append(with_name(text))
            self._redraw()

    def show_progress(self, lines: list[str]) -> None:
        with self._lock, contextlib.suppress(OSError):
            if lines != self._progress:
                self._progress = lines
                self._redraw()

    def note_typed_line(self) -> None:
        """The terminal has echoed an Enter, which has moved the cursor onto the footer."""
        with self._lock, contextlib.suppress(OSError):
            self._tail = b"\n"
            self._redraw()

    def close(self) -> None:
        """Removes the footer for good, and prints the notices that were in it."""
        with self._lock, contextlib.suppress(OSError):
            self.has_footer = False
            self._redraw()

    def _redraw(self, piece: bytes = b"") -> None:
        if self._write is None:
            return
        before = self._erase_footer()
        self._tail = (self._tail + piece)[-_TAIL:]
        after = self._print_notices() + self._draw_footer()
        # One write, so that nothing flickers.
        encoding = getattr(sys.stderr, "encoding", "utf-8")
        self._write(before.encode() + piece + after.encode(encoding, "backslashreplace"))

    def _is_in_line(self) -> bool:
        return not _LINE_END.search(self._tail)

    def _erase_footer(self) -> str:
        rows, self._rows = self._rows, 0
        if rows == 0:
            return ""
        return _SAVE + _DOWN * self._is_in_line() + _DOWN.join([_ERASE] * rows) + _RESTORE

    def _print_notices(self) -> str:
        if not self._notices or (self.has_footer and self._is_in_line()):
            return ""
        text = "\n" * self._is_in_line() + "\n".join(self._notices) + "\n"
        self._notices, self._tail = [], b"\n"
        return coloured(text)

    def _draw_footer(self) -> str:
        if not (self.has_footer and (self._notices or self._progress)) or _TORN.search(self._tail):
            return ""
        size = os.get_terminal_size(2)
        width, height = size.columns or 80, size.lines or 24
        lines = [line.expandtabs() for text in self._notices for line in text.splitlines()]
        rows = [line[at : at + width] for line in lines for at in range(0, len(line), width)]
        rows += [progress_line(each, width) for each in self._progress]
        rows = rows[-max(1, height // 2) :]
        self._rows = len(rows)
        depth = len(rows) - 1 + self._is_in_line()
        # Scrolling would spoil the saved place, so the room is made first.
        room = f"{_INDEX * depth}\x1b[{depth}A" if depth else ""
        text = _INDEX.join(f"\r{row}" for row in rows)
        # A row of wide characters must not wrap.
        text = f"\x1b[?7l{_INDEX * self._is_in_line()}{_PLAIN}{text}\x1b[?7h"
        return room + _SAVE + text + _RESTORE
