"""`torchmend run -- COMMAND`: runs a command with torchmend in each of its Python processes."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from .. import _core
from .._api.findings import SCHEMA_VERSION, Diagnostic, Json, Repair, public
from .._api.output import UsageError, say
from .._api.session import open_session, torch_on_disk, working_directory
from .._hooks import is_switched_off
from .._protocol import channel as _channel
from .._protocol.restart import first_environment
from .._run import process
from .._run.cmake import routing
from .._run.installers import step, target
from .._run.installers.invocation import Invocation
from .._run.relay import Relay, advise_install_for
from .._run.settle import Settler
from .._run.tee import Tee
from .._toolchain import trial

_BOOT = Path(__file__).resolve().parent.parent / "_boot"
_MOST_ERRORS = 3
# File times come from a coarser clock than time.time().
_CLOCK_SLACK = 0.02


def main(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise UsageError("give a command: torchmend run -- COMMAND...")
    if arguments.report is not None:
        _write_report(arguments.report, None)  # a bad path is refused before a long build
    torch = torch_on_disk()
    torch.cuda_home = trial.default_cuda_home()
    session = open_session(torch)
    run = _Run(session, command)
    if arguments.report is None:
        run.step_aside_if_possible()
    try:
        parent = session.work_folder()
    except OSError:
        parent = None
    with tempfile.TemporaryDirectory(prefix="run-", dir=parent) as folder:
        outcome = run.supervise(folder)
    if arguments.report is not None:
        _write_report(arguments.report, outcome)
    if run.fatal_signal:
        process.die_by(run.fatal_signal)
    return int(outcome["status"])


def _write_report(path: str, outcome: Json | None) -> None:
    try:
        with open(path, "a" if outcome is None else "w", encoding="utf-8") as file:
            if outcome is not None:
                print(
                    json.dumps({"schema_version": SCHEMA_VERSION, **outcome}, indent=2), file=file
                )
    except OSError as error:
        if outcome is None:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
        say(f"cannot write {path}: {error.strerror}")


class _Run:
    def __init__(self, session: _core.Session, command: list[str]) -> None:
        self._session, self._command = session, command
        self._job = _core.CommandJob(session, command)
        self._started = time.time() - _CLOCK_SLACK
        self._said: set[str] = set()
        self._base = self._base_variables()
        self._last = Invocation(command, self._base, working_directory())
        self._was_interrupted = False
        self.fatal_signal = 0

    def step_aside_if_possible(self) -> None:
        """Becomes the command, where the hook inside it can do all the work."""
        if self._job.kind == _core.CommandKind.hooked_script or is_switched_off():
            with contextlib.suppress(OSError):  # a supervisor then tells of the error
                process.become(
                    self._command, self._variables_with(self._job.next_variables() or {})
                )

    def supervise(self, folder: str) -> Json:
        self._folder = folder
        channel = Path(folder, "channel")
        channel.touch()
        with channel.open("rb") as file:
            self._relay = Relay(file)
            status = self._run_with_repairs()
            settler = Settler(self._relay, self._last, self._started, self._run_installer)
            try:
                # A script may have failed at a step after its installs.
                if not (is_switched_off() or self._was_interrupted):
                    settler.settle(self._targets() if status == 0 else [])
                settler.forget_wrong_wheels()
            except Exception as fault:
                say(f"warning: the installed packages were not checked: {fault!r}")
            return self._conclude(status, settler)

    def _run_with_repairs(self) -> int:
        job, status = self._job, None
        can_be_repeated = self._last.can_be_repeated()
        while (changes := job.next_variables()) is not None:
            command, variables = self._command, self._variables_with(changes)
            if status is not None:
                say("running the command again")
                self._relay.forget_failure()
                self.fatal_signal = 0
            self._last = self._last._replace(variables=variables)
            if not is_switched_off() and job.kind == _core.CommandKind.other:
                command, variables = routing.for_command(command, variables, self._folder)
            tee = Tee(
                spares_terminals=job.kind
                in (_core.CommandKind.hooked_script, _core.CommandKind.shell)
            )
            status = self._run_once(Invocation(command, variables, ""), tee, None)
            run = _core.CommandRun(status=status, log=tee.log if status else b"")
            run.was_interrupted = self._was_interrupted or is_switched_off()
            run.can_be_repeated = can_be_repeated
            _add_what_was_heard(run, self._relay)
            job.observe(run)
        return status or 0

    def _run_once(self, command: Invocation, tee: Tee, given_input: str | None) -> int:
        """Gives the status as a shell would."""
        child = process.Process(command, os.path.join(self._folder, "channel"), tee, given_input)
        try:
            status = child.run(self._relay)
        except OSError as error:
            say(f"cannot run {command.arguments[0]}: {error.strerror}")
            self._was_interrupted = True
            return 127 if isinstance(error, FileNotFoundError) else 126
        self._was_interrupted |= child.was_interrupted
        self.fatal_signal = self.fatal_signal or max(-status, 0)
        return status if status >= 0 else 128 - status

    def _run_installer(self, command: Invocation, given_input: str) -> int:
        if self._was_interrupted:
            return 1
        variables = {
            **step.forcing_variables(self._folder),
            **command.variables,
            step.WHOLE_COMMAND: step.REBUILD,
        }
        # These would add the other packages, or change the folder a second time.
        for name in ("PIP_REQUIREMENT", "PIP_EDITABLE", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY"):
            variables.pop(name, None)
        return self._run_once(
            command._replace(variables=variables), Tee(spares_terminals=True), given_input
        )

    def _base_variables(self) -> dict[str, str]:
        variables = first_environment() or dict(os.environ)
        if is_switched_off():
            return variables
        paths = [
            each for each in variables.get("PYTHONPATH", "").split(os.pathsep) if each != str(_BOOT)
        ]
        variables["PYTHONPATH"] = os.pathsep.join([str(_BOOT), *(paths if any(paths) else [])])
        variables[_channel.RUNNER] = json.dumps([sys.executable, target.of_this_python().folders])
        variables.pop(step.WHOLE_COMMAND, None)
        if self._job.kind in (_core.CommandKind.installer, _core.CommandKind.uv_installer):
            variables[step.WHOLE_COMMAND] = "1"
        with contextlib.suppress(OSError):
            tools = self._session.toolchain_variables()
            if tools and _channel.RUNNER not in os.environ:
                folder = self._session.toolchains_folder()
                say(f"set {' and '.join(tools)} to reach the tools in {folder}")
                variables.update(tools)
        return variables

    def _variables_with(self, changes: dict[str, str]) -> dict[str, str]:
        """Announces the repairs that have made these changes."""
        if is_switched_off():
            return self._base
        for text, _ in self._job.report().notices():
            if text not in self._said:
                self._said.add(text)
                say(text)
        return {**self._base, **changes}

    def _targets(self) -> list[target.Target]:
        """Every environment that the command may have installed into."""
        targets = self._relay.targets()
        if self._job.kind == _core.CommandKind.uv_installer:
            named = next((word for word in self._command if os.path.basename(word) == "uv"), "uv")
            targets.append(target.of_uv(shutil.which(named) or named, self._last))
        for other in self._relay.values("python"):
            found = target.Target(other["executable"], other["prefix"], other["folders"])
            targets.append(found.under(self._last))
        own = target.of_this_python()
        return [*targets, own._replace(installer=[])]

    def _conclude(self, status: int, settler: Settler) -> Json:
        """Prints what must come last, and gives the fields of the JSON report."""
        relay, report = self._relay, self._job.report()
        own = public(Diagnostic, report.diagnostics)
        for text in relay.heard["warning"]:
            say(text, is_apart=True)
        heard = relay.diagnostics("report")
        warnings = [each for each in dict.fromkeys(heard + own) if each.severity == "warning"]
        # The build that this warns of has since filled the screen.
        isolations = [each for each in warnings if each.code == "build-isolation"]
        if isolations and not settler.repairs:
            say(str(isolations[0]), is_apart=True)
        causes = relay.diagnostics("cause") if status else settler.causes
        if status or causes:
            for text in relay.heard["error"][-_MOST_ERRORS:]:
                say(text, is_apart=True)
        if status == 0:
            for cause in causes[-_MOST_ERRORS:]:
                say(str(cause), is_apart=True)
        elif not (relay.heard["error"] or report.ok) and any(e.severity == "error" for e in own):
            if other := _other_python(relay):
                report.add_note(advise_install_for(other["executable"]))
            say(report.render(b""), is_apart=True)
        repairs = [*public(Repair, report.repairs), *relay.repairs(), *settler.repairs]
        log_paths = [report.log_path, *(sent.get("log_path") for sent in relay.values("cause"))]
        lacks_cuda_code = any(each.code == "gpu-not-visible" for each in warnings)
        return {
            "ok": status == 0 and not causes and not lacks_cuda_code,
            "status": status or int(settler.has_broken_package),
            "diagnostics": [*map(asdict, dict.fromkeys([*causes, *own, *heard]))],
            "repairs": [*map(asdict, dict.fromkeys(repairs))],
            "log_path": next(filter(None, reversed(log_paths)), None) if status else None,
        }


def _other_python(relay: Relay) -> Json | None:
    """The Python that the command's builds ran in, if torchmend could not enter it."""
    others = relay.values("python")
    is_entered = relay.heard["build"] or relay.heard["target"]
    return others[0] if others and not is_entered else None


def _add_what_was_heard(run: _core.CommandRun, relay: Relay) -> None:
    run.has_reported_error = bool(relay.heard["error"])
    heard = _core.failed_report(relay.diagnostics("suspect"), relay.repairs())
    run.suspects, run.repairs = heard.diagnostics, heard.repairs
    if other := _other_python(relay):
        run.other_torch = torch_on_disk(other["folders"])
        run.other_python = _core.PythonInstall(
            executable=other["executable"],
            version=other["version"],
            prefix=other["prefix"],
            base_prefix=other["base_prefix"],
            include=f"{other['base_prefix']}/include/python{other['version']}",
            import_paths=other["folders"],
        )
