"""`torchmend run -- COMMAND`: runs a command with torchmend in each of its Python processes."""

from __future__ import annotations

import argparse
import json
import shutil
from pathlib import Path

from .._protocol.findings import SCHEMA_VERSION
from .._run.output import say
from .._run.process import die_by
from .._run.supervisor import Supervisor
from .output import UsageError
from .usage import as_runnable, did_you_mean


def main(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise UsageError("give a command: torchmend run -- COMMAND...")
    path = arguments.report
    if path is not None:
        try:
            open(path, "a").close()  # a bad path is refused before a long build
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
    supervisor = Supervisor(command)
    if path is None:
        supervisor.step_aside_if_possible()
    outcome = {"schema_version": SCHEMA_VERSION, **supervisor.supervise()}
    if path is not None:
        try:
            Path(path).write_text(json.dumps(outcome, indent=2) + "\n")
        except OSError as error:
            say(f"cannot write {path}: {error.strerror}")
    has_not_started = outcome["status"] in (126, 127) and not shutil.which(command[0])
    if has_not_started and (meant := as_runnable(command)):
        say(did_you_mean("run", *(["--report", path] if path else []), "--", *meant))
    if supervisor.fatal_signal:
        die_by(supervisor.fatal_signal)
    return int(outcome["status"])
