"""Runs a command for `torchmend run`, checks what it installed, and sums up what happened."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from .. import _core
from .._api.session import python_of, session_without_torch, torch_on_disk, working_directory
from .._api.settings import mistakes
from .._hooks import is_switched_off
from .._protocol import has, journal
from .._protocol.findings import Diagnostic, Json, Repair, public
from .._protocol.messages import (
    Failed,
    ModuleWanted,
    Outlived,
    Reported,
    Suspected,
    Target,
    Warned,
)
from .._protocol.programs import first_environment
from .._protocol.state import lending_torchmend, with_state
from . import process
from .cmake import routing
from .installers import environments, reinstall, stand_in, step, target
from .installers.invocation import Invocation
from .output import say
from .relay import Relay
from .settle import Built, Settler
from .tee import Tee

_Kind = _core.CommandKind
_MOST_ERRORS = 3
# File times come from a coarser clock than time.time().
_CLOCK_SLACK = 0.02


class Supervisor:
    def __init__(
        self, command: list[str], expected: Target, staging: Mapping[str, str] | None = None
    ) -> None:
        """`expected` is the environment that the command works on, unless its installer names one.

        `staging` are the variables of an install that `rebuild` makes and checks by itself.
        """
        self._expected, self._staging = replace(expected, installer=[]), staging
        self._session, self._command = session_without_torch(expected), command
        self._job = _core.CommandJob(self._session, command)
        self._started = time.time() - _CLOCK_SLACK
        self._said: set[str] = set()
        self._base = self._base_variables()
        self._last = Invocation(command, self._base, working_directory())
        self.was_interrupted = False
        self.fatal_signal = 0
        self.builds: list[Built] = []

    def step_aside_if_possible(self) -> None:
        """Becomes the command, where the hooks inside it can do all the work."""
        if self._job.kind == _Kind.hooked_script or is_switched_off():
            variables = self._variables_with(self._job.next_variables() or {})
            with contextlib.suppress(OSError):  # `supervise` then reports the error
                process.become(self._command, variables)

    def supervise(self) -> Json:
        """Returns the fields of the JSON report."""
        try:
            parent = self._session.work_folder()
        except OSError:
            parent = None
        with tempfile.TemporaryDirectory(prefix="run-", dir=parent) as self._folder:
            self._relay = Relay(Path(self._folder, "journal"))
            status = self._run_with_repairs()
            settler = Settler(self._relay, self._last, self._started, self._run_installer)
            try:
                self.builds = settler.builds()
                if self._staging is None:
                    # A script may have failed at a step after its installs.
                    if not (is_switched_off() or self.was_interrupted):
                        settler.settle(self._targets() if status == 0 else [])
                    settler.forget_wrong_wheels()
            except Exception as fault:
                say(f"warning: the installed packages were not checked: {fault!r}")
            if stand_in.NAME in self._job.supplied_modules:
                stand_in.remove_from_uvs_cache(self._last, self._folder)
            return self._conclude(status, settler)

    def _run_with_repairs(self) -> int:
        job, status = self._job, None
        can_be_repeated = self._last.can_be_repeated()
        while (changes := job.next_variables()) is not None:
            command, variables = self._command, self._variables_with(changes)
            for name in job.supplied_modules:
                if name == stand_in.NAME:
                    command, variables = stand_in.offer_to_uv(command, variables, self._folder)
                else:
                    journal.append(self._relay.path, ModuleWanted(name))
            if status is not None:
                say("running the command again")
                self._relay.forget(Failed, Outlived, Suspected)
                self.fatal_signal = 0
            self._last = self._last._replace(variables=variables)
            if not is_switched_off() and job.kind == _Kind.other:
                command, variables = routing.for_command(command, variables, self._folder)
            tee = Tee(spares_terminals=job.kind in (_Kind.hooked_script, _Kind.shell))
            status = self._run_once(Invocation(command, variables, ""), tee, None)
            run = _core.CommandRun(status=status, log=tee.log if status else b"")
            run.was_interrupted = self.was_interrupted or is_switched_off()
            run.can_be_repeated = can_be_repeated
            run.may_offer_torchmend = status != 0 and not stand_in.is_pinned_by_hash(self._last)
            _add_what_was_heard(run, self._relay, self._expected)
            job.observe(run)
        return status or 0

    def _run_once(self, command: Invocation, tee: Tee, given_input: str | None) -> int:
        """Returns the status as a shell would."""
        child = process.Process(command, self._relay, tee, given_input)
        try:
            status = child.run()
        except OSError as error:
            say(f"cannot run {command.arguments[0]}: {error.strerror}")
            self.was_interrupted = True
            return 127 if isinstance(error, FileNotFoundError) else 126
        self.was_interrupted |= child.was_interrupted
        self.fatal_signal = self.fatal_signal or max(-status, 0)
        return status if status >= 0 else 128 - status

    def _run_installer(self, command: Invocation, given_input: str) -> int:
        if self.was_interrupted:
            return 1
        variables = reinstall.for_one_package(command.variables)
        variables = {**step.forcing_variables(self._folder), **variables}
        # In a folder of the user's, pip would leave the old version's record beside the new one's.
        keeps_version = bool({"--upgrade", "--ignore-installed"}.intersection(command.arguments))
        variables = with_state(
            variables, is_whole_command=True, is_rebuild=not keeps_version, is_of_misfit=True
        )
        command = command._replace(variables=variables)
        return self._run_once(command, Tee(spares_terminals=False), given_input)

    def _base_variables(self) -> dict[str, str]:
        variables = dict(self._staging or first_environment() or os.environ)
        if is_switched_off():
            return variables
        with contextlib.suppress(OSError):
            tools = self._session.toolchain_variables()
            if tools and not has("runner"):
                folder = self._session.toolchains_folder()
                say(f"set {' and '.join(tools)} to reach the tools in {folder}")
                variables.update(tools)
        expected = self._expected
        return lending_torchmend(
            variables,
            usual_prefix=expected.prefix if environments.is_usual(expected.python) else "",
            can_ask=process.has_terminal(),
            is_whole_command=self._job.kind in (_Kind.installer, _Kind.uv_installer),
            is_rebuild=self._staging is not None,
            is_of_misfit=self._staging is not None,
            told_mistakes=tuple(mistakes()),
        )

    def _variables_with(self, changes: dict[str, str]) -> dict[str, str]:
        """Also announces the repairs that have made these changes."""
        if is_switched_off():
            return self._base
        for text, _ in self._job.report().notices():
            if text not in self._said:
                self._said.add(text)
                say(text)
        return {**self._base, **changes}

    def _targets(self) -> list[Target]:
        """Every environment that the command may have installed into."""
        targets = self._relay.heard(Target)
        if self._job.kind == _Kind.uv_installer:
            named = next((word for word in self._command if os.path.basename(word) == "uv"), "uv")
            with contextlib.suppress(environments.Unusable):
                targets.append(target.of_uv(shutil.which(named) or named, self._last))
        return [*targets, self._expected]

    def _conclude(self, status: int, settler: Settler) -> Json:
        """Prints what must come last, and returns the fields of the JSON report."""
        relay, report = self._relay, self._job.report()
        own, failures = public(Diagnostic, report.diagnostics), _fatal_failures(relay)
        outlived = [each for each in relay.heard(Failed) if each not in failures]
        warned = [each.diagnostic for each in relay.heard(Warned)]
        heard = [*(each for sent in relay.heard(Reported) for each in sent.diagnostics), *warned]
        warnings = [each for each in heard + own if each.severity == "warning"]
        # Where the command has failed for another cause, these would be taken for that cause.
        last = [each.text for each in outlived if status == 0][-_MOST_ERRORS:]
        last += map(str, dict.fromkeys(warned))
        has_lent_torch = status == 0 and any(e.code == "build-isolation" for e in relay.repairs())
        if not (settler.repairs or has_lent_torch):
            # The build has filled the screen since this warning was first printed.
            last += [str(each) for each in warnings if each.code == "build-isolation"][:1]
        causes = [e for sent in failures for e in sent.diagnostics] if status else settler.causes
        # A link's warning is left out where the check of the installed package says the same.
        undefined = [each for each in dict.fromkeys(warnings) if each.code == "undefined-symbol"]
        last += [str(each) for each in undefined if each.subject not in [e.subject for e in causes]]
        if status or causes:
            last += list(dict.fromkeys(each.text for each in failures))[-_MOST_ERRORS:]
        if status == 0:
            last += map(str, causes[-_MOST_ERRORS:])
        elif not (failures or report.ok) and any(each.severity == "error" for each in own):
            last.append(report.render(b""))
        for text in [*last, *map(str, settler.warnings)]:
            say(text, is_apart=True)
        repairs = [*public(Repair, report.repairs), *relay.repairs(), *settler.repairs]
        survived = [each for sent in outlived for each in sent.diagnostics]
        diagnostics = [*causes, *own, *heard, *survived, *settler.warnings]
        log_paths = [report.log_path, *(each.log_path for each in failures)]
        lacks_cuda = any(each.code in ("gpu-not-visible", "toolkit-not-found") for each in warned)
        is_incomplete = lacks_cuda or bool(relay.heard(Outlived))
        return {
            "ok": status == 0 and not causes and not is_incomplete,
            "status": status or int(settler.has_broken_package),
            "diagnostics": [*map(asdict, dict.fromkeys(diagnostics))],
            "repairs": [*map(asdict, dict.fromkeys(repairs))],
            "extension": (failures[0].extension or None) if status and failures else None,
            "log_path": next(filter(None, reversed(log_paths)), None) if status else None,
        }


def _fatal_failures(relay: Relay) -> list[Failed]:
    outlived = {each.step for each in relay.heard(Outlived)}
    return [each for each in relay.heard(Failed) if each.step not in outlived]


def _add_what_was_heard(run: _core.CommandRun, relay: Relay, expected: Target) -> None:
    run.has_reported_error = bool(_fatal_failures(relay))
    suspects = [each.diagnostic for each in relay.heard(Suspected)]
    heard = _core.failed_report(suspects, relay.repairs())
    run.suspects, run.repairs = heard.diagnostics, heard.repairs
    # A repair of the whole command must suit the torch and the Python of its builds.
    for each in relay.heard(Target)[:1]:
        torch = torch_on_disk(each.folders)
        has_other_torch = torch.root not in ("", torch_on_disk(expected.folders).root)
        if has_other_torch or each.version != expected.version:
            run.python, run.torch = python_of(each), torch
