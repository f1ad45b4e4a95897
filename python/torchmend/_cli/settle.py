"""Makes each package that a command has built fit the torch that is beside it when the command ends.

Nothing is predicted. Each build has said which torch it used, and the target is read afterwards.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .. import _core
from .._findings import Diagnostic, Repair, public
from .._install import declared, rebuild, step
from .._install.installed import describe, new_packages
from .._install.invocation import Invocation
from .._install.target import Target
from .._session import torch_on_disk
from .output import say
from .relay import Relay

if TYPE_CHECKING:
    from importlib.metadata import Distribution

# Runs a command with this standard input, and gives its status.
Runner = Callable[[Invocation, str], int]


class Built(NamedTuple):
    name: str
    version: str
    torch: str  # "" if it did without
    is_fallback: bool  # it had failed with the torch that was installed at the time
    wishes: list[str]
    target: Target


class Settler:
    def __init__(self, relay: Relay, command: Invocation, since: float, run: Runner) -> None:
        self._relay, self._command, self._since, self._run = relay, command, since, run
        self.causes: list[Diagnostic] = []
        self.repairs: list[Repair] = []
        self.has_broken_package = False

    def forget_wrong_wheels(self) -> None:
        """Also for a command that has failed, or that only built wheels."""
        for built in self._builds():
            torch = torch_on_disk(built.target.folders).version
            if (
                built.torch
                and torch
                and torch != built.torch
                and not declared.excluding(built.wishes, torch)
            ):
                rebuild.forget_wheels(
                    built.name, built.version, built.target, self._installer(built.target)
                )

    def settle(self, targets: Sequence[Target]) -> None:
        seen = set()
        for target in [*(each.target for each in reversed(self._builds())), *targets]:
            for package in list(new_packages(target, self._since)):
                mark = os.path.realpath(package.locate_file("")), package.metadata["Name"]
                if mark not in seen:
                    seen.add(mark)
                    with contextlib.suppress(OSError, ValueError, KeyError):
                        self._settle_package(package, target)

    def _settle_package(self, package: Distribution, target: Target) -> None:
        name, installer = package.metadata["Name"], self._installer(target)
        torch, session = torch_on_disk(target.folders).version or "", target.session()
        built = self._build_of(name, target)
        described = describe(package, installer.arguments)
        obstacle = session.check_installed(described)
        if built is None:  # it came from the installer's cache, or from an index
            is_misfit = bool(
                obstacle and described.is_local_build and obstacle.code != "undefined-symbol"
            )
        else:
            is_misfit = (
                bool(torch) and built.torch != torch and not declared.excluding(built.wishes, torch)
            )
        verdict = session.judge_rebuild(f"{name} {package.version}", built.torch if built else "")
        # A second build against the torch that it has failed with would fail again.
        is_hopeless = built is not None and built.is_fallback and torch in self._refused(built)
        if (
            is_misfit
            and verdict.repairs
            and not is_hopeless
            and self._rebuild(package, target, verdict)
        ):
            fresh = (
                each for each in new_packages(target, self._since) if each.metadata["Name"] == name
            )
            obstacle = session.check_installed(describe(next(fresh, package), installer.arguments))
            built = self._build_of(name, target)
            is_misfit = built is not None and built.torch != torch
            if not (obstacle or is_misfit):
                for text, _ in verdict.notices():
                    say(text)
                self.repairs += public(Repair, verdict.repairs)
        if obstacle is not None:
            self.causes += public(Diagnostic, [obstacle])
            self.has_broken_package |= self.causes[-1].severity == "error"
        elif is_misfit:
            (cause,) = public(Diagnostic, verdict.diagnostics)
            if built is not None and not built.torch:
                message = f"{name} {package.version} does not build with torch {torch}, and was built without torch"
                cause = dataclasses.replace(
                    cause,
                    code="build-isolation",
                    message=message,
                    help="to see why, add --no-build-isolation",
                )
            self.causes.append(dataclasses.replace(cause, severity="warning"))

    def _rebuild(self, package: Distribution, target: Target, verdict: _core.Report) -> bool:
        installer = self._installer(target)
        command = target.installer and rebuild.command_for(package, target, installer)
        if not command:
            return False
        name, version = package.metadata["Name"], package.version
        say(f"{verdict.diagnostics[0].message}; building it again", is_apart=True)
        rebuild.forget_wheels(name, version, target, installer)
        return self._run(installer._replace(arguments=command[0]), command[1]) == 0

    def _installer(self, target: Target) -> Invocation:
        return self._relay.installers.get(target.process) or self._command

    def _builds(self) -> list[Built]:
        """The last wheel of each package, for each target."""
        used = {each["step"]: each for each in self._relay.values("torch")}
        builds = {}
        for wheel in self._relay.values("wheel"):
            if (use := used.get(wheel["step"])) and wheel["file"].count("-") >= 4:
                name, version = wheel["file"].split("-")[:2]
                target = Target(*use["target"])
                is_fallback = use["choice"] == step.FALLBACK
                built = Built(name, version, use["version"], is_fallback, use["wishes"], target)
                builds[(rebuild.canonical(name), *target.folders[:1], target.prefix)] = built
        return list(builds.values())

    def _build_of(self, name: str, target: Target) -> Built | None:
        for built in reversed(self._builds()):
            is_here = built.target.prefix == target.prefix
            if is_here and rebuild.canonical(built.name) == rebuild.canonical(name):
                return built
        return None

    def _refused(self, built: Built) -> Iterator[str]:
        """The versions that builds for this target were lent."""
        for use in self._relay.values("torch"):
            if use["choice"] == step.LENT and Target(*use["target"]) == built.target:
                yield use["version"]
