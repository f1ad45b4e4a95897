"""Prints text for the user, in colour on a terminal."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from typing import TextIO

_LABEL = re.compile(r"^ *(error\[[\w-]+\]|warning\[[\w-]+\]|help:)", re.MULTILINE)
_COLOURS = {"e": "1;31", "w": "1;33", "h": "1;36"}


def say(text: str, *, is_apart: bool = False) -> None:
    """A full disk or a closed stream must not change how `torchmend run` ends."""
    with contextlib.suppress(OSError, ValueError):
        if sys.stderr is not None:
            name = "" if text.startswith(("torchmend:", "torchmend.")) else "torchmend: "
            print_text("\n" * is_apart + name + text, sys.stderr)


def print_text(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    if stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        text = _LABEL.sub(lambda match: f"\x1b[{_COLOURS[match[1][0]]}m{match[0]}\x1b[0m", text)
    print(text, file=stream, flush=True)
