"""Everything that torchmend says by itself, to the user or to `torchmend run`.

The protocol is slow to import, and most processes have nobody to send to. So it is imported late.
"""

from __future__ import annotations

import contextlib
import logging
import os
import sys
import threading

from .._protocol import FAMILY, file_identity, has

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._core import Report, Session
    from .._protocol.findings import Diagnostic, Repair

_LOGGER = logging.getLogger("torchmend")
_said: dict[object, object] = {}
_shown = ""  # the wordings of the progress line, which all threads share


def say(text: str) -> None:
    _show_progress("")
    if has("notice_file"):
        from .._protocol.state import state_in

        state = state_in()
        if file_identity(state.notice_descriptor) == state.notice_file:
            os.write(state.notice_descriptor, f"torchmend: {text}\n".encode(errors="replace"))
            return
    _LOGGER.warning(_prefix() + "%s", text)
    if has("journal"):
        from .._protocol import journal, messages

        if not journal.shares_stderr():
            journal.send(messages.Notice(text))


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


def announce(report: Report, *, is_of_build: bool = False) -> None:
    """Tells of a report's warnings and applied repairs, each once a process."""
    for text, key in report.notices(has("journal")):
        say_once(text, key)
    if report.ok and has("journal"):
        from .._protocol import journal, messages

        journal.send(messages.Reported(*findings_of(report), is_of_build))


def announce_in_family(session: Session, report: Report, family: str = "") -> None:
    """Like `announce`, for processes that work side by side and would all say the same."""
    import hashlib

    from .._protocol.state import state_in

    family = family or state_in().family or FAMILY
    for text, key in report.notices():
        mark = hashlib.sha256(family.encode() + (key or text.encode())).hexdigest()[:32]
        if session.recall(mark):
            _said.setdefault(key or text, None)
        else:
            session.remember(mark, b"said")
    announce(report)


def findings_of(report: Report) -> tuple[list[Diagnostic], list[Repair]]:
    from .._protocol.findings import Diagnostic, Repair, public

    return public(Diagnostic, report.diagnostics), public(Repair, report.repairs)


def report_failure(text: str, report: Report, extension: str = "") -> None:
    """Has the supervisor end with this text, if the command fails."""
    if has("journal"):
        from .._protocol import journal, messages

        journal.send(messages.Failed(text, *findings_of(report), report.log_path, extension))


def report_cause(diagnostic: object) -> bool:
    """Has the supervisor end with this diagnostic. False if there is no supervisor."""
    from .._protocol import findings, journal, messages

    (cause,) = findings.public(findings.Diagnostic, [diagnostic])
    is_error = cause.severity == "error"
    journal.send(messages.Failed(str(cause), [cause]) if is_error else messages.Warned(cause))
    return has("journal")


class _Newest(threading.local):
    report: Report | None = None


newest = _Newest()  # for `last_report()`, whose own module is slow to import


def progress_line(wordings: str, width: int) -> str:
    """The first wording that fits, or else the start of the last."""
    lines = [f"torchmend: {each}" for each in wordings.split("\n")]
    return next((line for line in lines if len(line) <= width), lines[-1][:width])


def _can_draw() -> bool:
    with contextlib.suppress(AttributeError, OSError, ValueError):
        return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return False


def _show_progress(wordings: str) -> None:
    global _shown
    if not (wordings or _shown):
        return
    _shown = wordings
    if _can_draw():
        with contextlib.suppress(OSError, ValueError):
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            sys.stderr.write(f"\r{wordings and progress_line(wordings, width - 1)}\x1b[K")
            sys.stderr.flush()
    elif has("shows_progress"):  # an installer hides this process's output
        from .._protocol import journal, messages

        journal.send(messages.Progress(os.getpid(), wordings))


class Console:
    """Called by the core while a build runs."""

    def __init__(self) -> None:
        self.shows_progress = _can_draw() or has("shows_progress")
        self._is_in_line = False

    def echo(self, output: bytes) -> None:
        wordings = _shown if _can_draw() else ""
        if wordings:
            _show_progress("")
        self._is_in_line = not output.endswith(b"\n") and os.isatty(1)
        # Descriptor 1, where torch sends ninja's output, whatever sys.stdout is.
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(AttributeError, OSError, ValueError):
                stream.flush()
        try:
            while output:
                output = output[os.write(1, output) :]
        except OSError as error:
            # The installer was killed. Stock torch's ninja would die of this write too.
            if isinstance(error, BrokenPipeError) and has("step"):
                import signal

                signal.raise_signal(signal.SIGTERM)
        # Output that goes through `tee` reaches the terminal later, and needs the line free.
        if wordings and os.isatty(1) and not self._is_in_line:
            _show_progress(wordings)

    def notice(self, text: bytes) -> None:
        say_once(text.decode(errors="replace"))

    def progress(self, text: bytes) -> None:
        if self.shows_progress and not (text and self._is_in_line):
            _show_progress(text.decode(errors="replace"))

    def close(self) -> None:
        """An interrupt leaves the line standing, and a traceback must not start on it."""
        _show_progress("")
