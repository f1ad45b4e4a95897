"""The command and the `--report` file of `torchmend run`, on Linux and on Windows."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from .._protocol.findings import Json
from .._run.output import say
from .output import UsageError


def command_and_report(arguments: argparse.Namespace) -> tuple[list[str], str | None]:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise UsageError("give a command: torchmend run -- COMMAND...")
    path = arguments.report
    if path is not None:
        try:
            open(path, "a").close()  # a bad path is refused before a long build
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return command, path


def write_report(path: str, outcome: Json) -> None:
    try:
        Path(path).write_text(json.dumps(outcome, indent=2) + "\n")
    except OSError as error:
        say(f"cannot write {path}: {error.strerror}")
