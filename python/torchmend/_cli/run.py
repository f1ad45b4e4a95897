"""`torchmend run -- COMMAND`: runs a command with torchmend in each of its Python processes."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import site
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from .. import _core, _trial
from .._cmake import routing
from .._findings import SCHEMA_VERSION, Diagnostic, Json, Repair, public
from .._hook import is_switched_off
from .._install import declared, exclusions, target
from .._install.installed import check_new_packages
from .._session import open_session, torch_on_disk
from .output import UsageError, print_text
from .process import Process
from .relay import Relay, advise_install_for
from .tee import Tee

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
    torch.cuda_home = _trial.default_cuda_home()
    session = open_session(torch)
    try:
        parent = session.work_folder()
    except OSError:
        parent = None
    with tempfile.TemporaryDirectory(prefix="run-", dir=parent) as folder:
        outcome = _Run(session, command, folder).finish()
    if arguments.report is not None:
        _write_report(arguments.report, outcome)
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
        _say(f"cannot write {path}: {error.strerror}")


def _say(text: str, *, is_apart: bool = False) -> None:
    with contextlib.suppress(OSError):
        print_text("\n" * is_apart + f"torchmend: {text}", sys.stderr)


class _Run:
    def __init__(self, session: _core.Session, command: list[str], folder: str) -> None:
        self._session, self._command, self._folder = session, command, folder
        self._job = _core.CommandJob(session, command)
        self._started = time.time() - _CLOCK_SLACK
        self._said: set[str] = set()
        self._uv_target = None
        if self._job.kind == _core.CommandKind.uv_installer:
            directory = os.path.realpath("/proc/self/cwd")
            prefix = target.uv_prefix(command, os.environ, directory)
            self._uv_target = target.of_prefix(prefix, command, directory)

    def finish(self) -> Json:
        channel = Path(self._folder, "channel")
        channel.touch()
        with channel.open("rb") as file:
            relay = Relay(file)
            status = self._run_until_settled(relay, str(channel))
        return self._conclude(relay, status)

    def _run_until_settled(self, relay: Relay, channel: str) -> int:
        job, base = self._job, self._base_variables()
        is_off = is_switched_off()
        spares_terminals = job.kind in (_core.CommandKind.hooked_script, _core.CommandKind.shell)
        status = None
        while (changes := job.next_variables()) is not None:
            if not is_off:
                self._announce(job.report())
            if status is not None:
                _say("running the command again")
                relay.forget_failure()
            stand_in = {} if is_off else self._stand_in_variables()
            variables = base if is_off else {**base, **changes, **stand_in}
            command = self._command
            if not is_off and job.kind == _core.CommandKind.other:
                command, variables = routing.for_command(command, variables, self._folder)
            tee = Tee(spares_terminals=spares_terminals)
            try:
                process = Process(command, variables, channel, tee)
            except OSError as error:
                _say(f"cannot run {self._command[0]}: {error.strerror}")
                return 127 if isinstance(error, FileNotFoundError) else 126
            status = process.wait(relay)
            run = _core.CommandRun(status=status, log=tee.log)
            run.was_interrupted = process.was_interrupted or is_off
            run.had_stand_in = "UV_BUILD_CONSTRAINT" in stand_in or bool(relay.heard["stand-in"])
            _add_what_was_heard(run, relay)
            job.observe(run)
        return status or 0

    def _base_variables(self) -> dict[str, str]:
        paths = [str(_BOOT), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
        variables[declared.PYTHON] = json.dumps([sys.executable, target.of_this_python().folders])
        if not is_switched_off():
            with contextlib.suppress(OSError):
                if tools := self._session.toolchain_variables():
                    folder = self._session.toolchains_folder()
                    _say(f"set {' and '.join(tools)} to reach the tools in {folder}")
                    variables.update(tools)
        return variables

    def _stand_in_variables(self) -> dict[str, str]:
        if not self._job.allows_stand_in:
            return {declared.STAND_IN: ""}
        variables = {declared.STAND_IN: "1"}
        installed_into = self._uv_target
        version = installed_into and torch_on_disk(installed_into.folders).version
        constraints = Path(self._folder, "constraints.txt")
        # Only `uv pip` and `uv build` take constraints, from a list that they split at spaces.
        is_taken = "pip" in self._command or "build" in self._command
        if installed_into and version and is_taken and " " not in str(constraints):
            with contextlib.suppress(ImportError, OSError, ValueError):
                if not exclusions.in_command(installed_into, version):
                    wheel = Path(declared.write_stand_in(self._folder, version))
                    constraints.write_text(f"torch @ {wheel.as_uri()}\n")
                    files = f"{os.environ.get('UV_BUILD_CONSTRAINT', '')} {constraints}"
                    variables["UV_BUILD_CONSTRAINT"] = files.strip()
        return variables

    def _announce(self, report: _core.Report) -> None:
        for text, _ in report.notices():
            if text not in self._said:
                self._said.add(text)
                _say(text)

    def _conclude(self, relay: Relay, status: int) -> Json:
        """Prints what must come last, and gives the fields of the JSON report."""
        report = self._job.report()
        own = public(Diagnostic, report.diagnostics)
        for text in relay.heard["warning"]:
            print_text(f"\n{text}", sys.stderr)
        heard = relay.diagnostics("report")
        for warning in dict.fromkeys(heard + own):
            # The build that this warns of has since filled the screen.
            if warning.severity == "warning" and warning.code == "build-isolation":
                _say(str(warning), is_apart=True)
                break
        causes = relay.diagnostics("cause") if status else self._check_new_packages(relay)
        if status == 0:
            for cause in causes[-_MOST_ERRORS:]:
                _say(str(cause), is_apart=True)
        elif relay.heard["error"]:
            for text in relay.heard["error"][-_MOST_ERRORS:]:
                print_text(f"\n{text}", sys.stderr)
        elif not report.ok and any(each.severity == "error" for each in own):
            if other := _other_python(relay):
                report.add_note(advise_install_for(other["executable"]))
            _say(report.render(b""), is_apart=True)
        repairs = [*public(Repair, report.repairs), *relay.repairs()]
        log_paths = [report.log_path, *(sent.get("log_path") for sent in relay.values("cause"))]
        return {
            "ok": status == 0 and not causes,
            "status": status,
            "diagnostics": [*map(asdict, dict.fromkeys([*causes, *own, *heard]))],
            "repairs": [*map(asdict, dict.fromkeys(repairs))],
            "log_path": next(filter(None, reversed(log_paths)), None) if status else None,
        }

    def _check_new_packages(self, relay: Relay) -> list[Diagnostic]:
        if is_switched_off():
            return []
        targets = [target.Target(*json.loads(text)) for text in relay.heard["target"]]
        targets += filter(None, [self._uv_target])
        for other in relay.values("python"):
            folders = other["folders"]
            targets.append(
                target.Target(other["executable"], other["prefix"], folders, [], [], "/")
            )
        own = target.of_this_python()._replace(arguments=self._command)
        targets.append(own._replace(folders=[*own.folders, site.getusersitepackages()]))
        return public(Diagnostic, check_new_packages(targets, self._started))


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
