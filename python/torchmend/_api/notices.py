"""Everything that torchmend prints by itself."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
import threading

from .._protocol import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._core import Report, Session

# In a worker: the descriptor of its parent's stderr, and what that must still lead to.
NOTICE_VARIABLE = "_TORCHMEND_NOTICES"
_LOGGER = logging.getLogger("torchmend")
_said: dict[object, object] = {}


def say(text: str) -> None:
    descriptor, _, identity = os.environ.get(NOTICE_VARIABLE, "").partition(":")
    if descriptor.isdigit() and channel.identity(int(descriptor)) == identity:
        os.write(int(descriptor), f"torchmend: {text}\n".encode(errors="replace"))
        return
    _LOGGER.warning(_prefix() + "%s", text)
    channel.forward_notice(f"torchmend: {text}")


def _prefix() -> str:
    """Leaves out our name where the program's log format shows it, as basicConfig's does."""
    record = logging.makeLogRecord({"name": _LOGGER.name, "msg": ""})
    handlers = [*_LOGGER.handlers, *(logging.root.handlers if _LOGGER.propagate else [])]
    with contextlib.suppress(Exception):  # a format may need fields that only real records have
        lines = [handler.format(record) for handler in handlers]
        if lines and all(_LOGGER.name in line for line in lines):
            return " " if lines[0].endswith(":") else ""
    return "torchmend: "


def say_once(text: str, key: object = None) -> None:
    mine = object()
    if _said.setdefault(key or text, mine) is mine:
        say(text)


def announce(report: Report) -> None:
    """Tells of a report's warnings and applied repairs, each once a process."""
    for text, key in report.notices():
        say_once(text, key)
    if report.ok:
        channel.send_findings("report", report.diagnostics, report.repairs)


def announce_in_family(session: Session, report: Report, family: str) -> None:
    """Like `announce`, for processes that work side by side and would all say the same."""
    import hashlib

    for text, key in report.notices():
        mark = hashlib.sha256(family.encode() + (key or text.encode())).hexdigest()[:32]
        if not session.recall(mark):
            session.remember(mark, b"said")
            say_once(text, key)
    channel.send_findings("report", report.diagnostics, report.repairs)


class _Newest(threading.local):
    report: Report | None = None


newest = _Newest()  # kept here, as `last_report()` lives in a module that is slow to import


class Console:
    """Called by the core while a build runs."""

    def __init__(self) -> None:
        self._shows_progress = False

    def echo(self, output: bytes) -> None:
        # Descriptor 1, where torch sends ninja's output, whatever sys.stdout is.
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(AttributeError, OSError, ValueError):
                stream.flush()
        with contextlib.suppress(OSError):
            while output:
                output = output[os.write(1, output) :]

    def notice(self, text: bytes) -> None:
        self.progress(b"")
        say(text.decode(errors="replace"))

    def progress(self, text: bytes) -> None:
        if not (text or self._shows_progress) or os.environ.get("TERM") == "dumb":
            return
        with contextlib.suppress(AttributeError, OSError, ValueError):
            if sys.stderr.isatty():
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                line = f"torchmend: {text.decode(errors='replace')}" if text else ""
                sys.stderr.write(f"\r{line[: width - 1]}\x1b[K")
                sys.stderr.flush()
                self._shows_progress = bool(text)
