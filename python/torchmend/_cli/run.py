"""`torchmend run -- COMMAND`: runs a command with torchmend in each of its Python processes."""

from __future__ import annotations

import argparse
import json
import os
import shutil
from pathlib import Path
from typing import NoReturn

from .._api.settings import mistakes
from .._protocol import entry_command
from .._protocol.findings import SCHEMA_VERSION
from .._protocol.messages import Target
from .._protocol.programs import first_environment
from .._protocol.state import own_python, with_state
from .._run.installers import environments
from .._run.output import say
from .._run.process import become, die_by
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
    if arguments.python is not None:
        _start_again_in(environments.chosen(arguments.python), path, command)
    supervisor = Supervisor(command, environments.expected_by(command))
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


def _start_again_in(target: Target, report: str | None, command: list[str]) -> NoReturn:
    """With that environment active, so the checks and the command see the same variables."""
    changed = {**(first_environment() or os.environ), **environments.activating(target)}
    variables = {name: value for name, value in changed.items() if value is not None}
    if command[0] in ("python", "python3"):  # /usr/bin/python3.9 has no folder of its own
        command = [target.python, *command[1:]]
    words = ["run", *([f"--report={report}"] if report else []), "--", *command]
    state = {"chosen_python": target.python, "told_mistakes": mistakes()}
    entry = entry_command(own_python(), "torchmend.__main__")
    become([*entry, *words], with_state(variables, **state))
