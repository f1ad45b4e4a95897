"""`torchmend run` on Windows: runs the command as it is, and ends a failure with its cause."""

from __future__ import annotations

import argparse
import ctypes
import os
import shutil
import signal
import subprocess
from pathlib import Path

from ..._api.report import Report
from ..._hooks import is_switched_off
from ..._protocol.findings import Diagnostic
from ..._run.output import say
from ..._windows import tee
from ..._windows.failures import errors_in
from ..run_arguments import command_and_report, write_report

# Their compilers print to stdout. Installers repeat a failed build's output on stderr.
_BUILDERS = ("setup", "cmake", "ninja", "nmake", "msbuild")
_MOST_MESSAGE_LINES = 25


def main(arguments: argparse.Namespace) -> int:
    command, path = command_and_report(arguments)
    status, output = _run(command)
    causes = errors_in(output) if status else []
    if causes and not _ends_with(output, causes[0]):
        say(str(causes[0]), is_apart=True)
    if path is not None:
        outcome = Report(status == 0, causes).to_dict()
        outcome.update(status=status, extension=None, log_path=None)
        write_report(path, outcome)
    return status


def _run(command: list[str]) -> tuple[int, bytes]:
    # Windows would look beside this Python before PATH, and would not find a .bat or .cmd file.
    words = [shutil.which(command[0]) or command[0], *command[1:]]
    signal.signal(signal.SIGINT, lambda *_: None)  # the console sends Ctrl-C to the child too
    try:
        status, output = tee.call(words, close_fds=False, **_streams_to_keep(command))
    except OSError as error:
        say(f"cannot run {command[0]}: {error.strerror}")
        return 127 if isinstance(error, FileNotFoundError) else 126, b""
    # Windows reports a crash by an unsigned 32-bit status, and Python exits with signed ones only.
    return ctypes.c_int32(status).value, output


def _streams_to_keep(command: list[str]) -> dict[str, int]:
    if is_switched_off():
        return {}
    # Through a pipe, a script's stdout would be buffered, and would fail on most of Unicode.
    if os.isatty(1) and not any(Path(word).stem.lower() in _BUILDERS for word in command[:2]):
        return {"stderr": subprocess.PIPE}
    return tee.both_streams()


def _ends_with(output: bytes, cause: Diagnostic) -> bool:
    """True if a script that imports torchmend has died of this very diagnosis."""
    last_lines = output.rstrip().splitlines()[-_MOST_MESSAGE_LINES:]
    return any(line.startswith(f"error[{cause.code}]".encode()) for line in last_lines)
