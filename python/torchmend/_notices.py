"""Everything that torchmend prints by itself."""

from __future__ import annotations

import contextlib
import logging
import os
import sys

from . import _channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._outcomes import Fields

_LOGGER = logging.getLogger("torchmend")
_said: dict[object, object] = {}


def say(text: str) -> None:
    _LOGGER.warning("torchmend: %s", text)
    _channel.forward_notice(f"torchmend: {text}")


def say_once(text: str, key: object = None) -> None:
    mine = object()
    if _said.setdefault(key or text, mine) is mine:
        say(text)


def announce(report: Fields) -> None:
    """Tells of a report's warnings and applied repairs, each once a process."""
    from . import _core

    for repair in report["repairs"]:
        if repair["outcome"] == "applied":
            say_once(_core.render_notice(repair), (repair["code"], repair["description"]))
    for diagnostic in report["diagnostics"]:
        if diagnostic["severity"] == "warning":
            say_once(_core.render_diagnostic(diagnostic))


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
