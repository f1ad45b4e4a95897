"""`torchmend run -- COMMAND`: runs a command with torchmend in each of its Python processes."""

from __future__ import annotations

import argparse
import os
import shutil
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
from .run_arguments import command_and_report, write_report
from .usage import as_runnable, did_you_mean


def main(arguments: argparse.Namespace) -> int:
    command, path = command_and_report(arguments)
    if arguments.python is not None:
        _start_again_in(environments.chosen(arguments.python), path, command)
    supervisor = Supervisor(command, environments.expected_by(command))
    if path is None:
        supervisor.step_aside_if_possible()
    outcome = {"schema_version": SCHEMA_VERSION, **supervisor.supervise()}
    if path is not None:
        write_report(path, outcome)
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
