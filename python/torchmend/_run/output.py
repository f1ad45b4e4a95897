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
            print_text("\n" * is_apart + with_name(text), sys.stderr)


def with_name(text: str) -> str:
    return text if text.startswith(("torchmend:", "torchmend.")) else f"torchmend: {text}"


def coloured(text: str) -> str:
    """For a terminal."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return _LABEL.sub(lambda match: f"\x1b[{_COLOURS[match[1][0]]}m{match[0]}\x1b[0m", text)


def print_text(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    print(coloured(text) if stream.isatty() else text, file=stream, flush=True)
