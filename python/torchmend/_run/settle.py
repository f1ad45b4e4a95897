"""Makes each package that a command has built fit the torch that is beside it in the end.

Nothing is predicted. Each build has said which torch it used, and the target is read afterwards.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from .. import _core
from .._api.session import torch_on_disk
from .._protocol.findings import Diagnostic, Repair, public
from .._protocol.messages import FALLBACK, LENT, Target, TorchUsed, WheelWritten
from .._protocol.state import state_in
from .installers import reinstall, wishes
from .installers.environments import rebuild_command
from .installers.installed import (
    canonical,
    describe,
    is_in_reach,
    is_local_build,
    libraries_of,
    new_packages,
    packages_in,
)
from .installers.invocation import Invocation
from .installers.target import session_in, with_sites
from .output import say
from .rebuild import switches
from .relay import Relay

if TYPE_CHECKING:
    from importlib.metadata import Distribution

# Runs a command with this standard input, and gives its status.
Runner = Callable[[Invocation, str], int]


class Built(NamedTuple):
    name: str
    version: str
    torch: str  # "" if it did without
    choice: str  # whose torch that was
    wishes: list[str]
    target: Target
    is_users_choice: bool

    def is_for_another_torch(self) -> bool:
        torch = torch_on_disk(self.target.folders).version
        # With no torch in the target, only a build that was lent one has lost its torch.
        return torch != self.torch if torch else self.choice == LENT

    def is_misfit(self) -> bool:
        """True if it was built for another torch than the target's, though that one would do."""
        torch = torch_on_disk(self.target.folders).version or ""
        return self.is_for_another_torch() and not wishes.excluding(self.wishes, torch, self.target)


class Settler:
    def __init__(self, relay: Relay, command: Invocation, since: float, run: Runner) -> None:
        self._relay, self._command, self._since, self._run = relay, command, since, run
        self.causes: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self.repairs: list[Repair] = []
        self.has_broken_package = False

    def forget_wrong_wheels(self) -> None:
        """Drops the installer's cached wheels for another torch, even if the command failed."""
        for built in self.builds():
            if built.torch and built.is_misfit():
                installer = self._installer(built.target)
                reinstall.forget_wheels(built.name, built.version, built.target, installer)

    def settle(self, targets: Sequence[Target]) -> None:
        found: dict[tuple[str, str], tuple[Distribution, Target]] = {}
        for target in [*(each.target for each in reversed(self.builds())), *targets]:
            target = self._with_sites(target)
            for package in new_packages(target, self._since):
                site = os.path.realpath(str(package.locate_file("")))
                found.setdefault((site, package.metadata["Name"]), (package, target))
        for package, target in found.values():
            with contextlib.suppress(OSError, ValueError, KeyError):
                if package.read_text("METADATA"):  # an earlier rebuild may have replaced it
                    self._remember(package, target)
                    self._settle_package(package, target)
                    self._read_python(package, target)
        for (_, name), (_, target) in found.items():
            if name == "torch":
                self._warn_of_older_packages(target, {name for _, name in found})

    def _remember(self, package: Distribution, target: Target) -> None:
        """Keeps the package's switches for `torchmend rebuild`."""
        wheels = {canonical(each.name): each.variables for each in self._relay.heard(WheelWritten)}
        mentioned = wheels.get(canonical(package.metadata["Name"]))
        if mentioned is not None or libraries_of(package):
            switches.remember(package, self._installer(target), mentioned)

    def _warn_of_older_packages(self, target: Target, new: set[str]) -> None:
        session, broken = session_in(target), []
        for package in packages_in(target.folders).values():
            with contextlib.suppress(OSError, ValueError, KeyError):
                is_older = package.metadata["Name"] not in new
                if is_older and session.check_installed(describe(package, target)):
                    broken.append(package)
        if not broken:
            return
        names = ", ".join(sorted(each.metadata["Name"] for each in broken))
        torch = torch_on_disk(target.folders).version
        message = f"the command installed torch {torch}, with which these cannot load: {names}"
        advice = f"run `{rebuild_command(target)}`"
        if not any(is_in_reach(each, target) for each in broken):
            advice = "install them again under `torchmend run`, without the installer's cache"
        self.warnings.append(Diagnostic("torch-abi-mismatch", "warning", message, help=advice))

    def _settle_package(self, package: Distribution, target: Target) -> None:
        name, torch = package.metadata["Name"], torch_on_disk(target.folders).version or ""
        built, obstacle = self._build_of(name, target), self._obstacle(package, target)
        if built is None and obstacle is None:
            return
        label = f"{name} {package.version}"
        verdict = session_in(target).judge_rebuild(label, built.torch if built else "")
        is_of_torch = obstacle is not None and obstacle.code != "undefined-symbol"
        if built is None and obstacle and is_of_torch and self._was_written(package):
            note = "note: its build has just run without this torch, so building again cannot help"
            advice = f"use a release of it for torch {torch}, or its own torch in a new environment"
            obstacle, may_help = replace(obstacle, evidence=note, help=advice), False
        elif built is None:  # it came from the installer's cache, or from an index
            may_help = is_of_torch and is_local_build(package)
        else:
            has_failed_with_it = built.choice == FALLBACK and self._was_lent(torch, built.target)
            # A project's requirement gives way only to the proof that its wheel cannot load.
            is_proven = is_of_torch and not built.is_users_choice
            is_unfit = built.is_misfit() or (is_proven and built.is_for_another_torch())
            may_help = is_unfit and not has_failed_with_it
        if may_help and verdict.repairs and self._rebuild(package, target, verdict):
            fresh = (e for e in new_packages(target, self._since) if e.metadata["Name"] == name)
            obstacle = self._obstacle(next(fresh, package), target)
            built = self._build_of(name, target)
            if not (obstacle or (built and built.is_misfit())):
                for text, _ in verdict.notices():
                    say(text)
                self.repairs += public(Repair, verdict.repairs)
        if obstacle is not None:
            if is_of_torch and built and built.is_for_another_torch() and not built.is_misfit():
                # Other packages here may need the installed torch.
                advice = (
                    f"use a release of it for torch {torch}; or, in a new environment, "
                    f"install torch {built.torch.partition('+')[0]}, which it was built with"
                )
                obstacle = replace(obstacle, help=advice)
            self.causes.append(obstacle)
            self.has_broken_package |= obstacle.severity == "error"
        elif built is not None and built.is_for_another_torch():
            (cause,) = public(Diagnostic, verdict.diagnostics)
            if not built.torch:
                has_failed = built.choice == FALLBACK
                why = f"fails to build with torch {torch}" if has_failed else "did not see torch"
                message = f"{label} {why}, and was built without torch"
                advice = f"{'to see why, ' if has_failed else ''}add --no-build-isolation"
                cause = replace(cause, code="build-isolation", message=message, help=advice)
            if target.lock_file and torch:  # its tool cannot be asked for one package
                cause = replace(cause, help=f"run `{rebuild_command(target)} {name}`")
            # Where the build was as without torchmend, the command's status stands.
            is_ours = built.choice == LENT
            self.causes.append(replace(cause, severity="error" if is_ours else "warning"))
            self.has_broken_package |= is_ours

    def _read_python(self, package: Distribution, target: Target) -> None:
        """Only for what was built from source. Prebuilt packages would take too long."""
        if is_local_build(package) or self._was_written(package):
            from .old_python import warnings_about

            self.warnings += warnings_about(package, target)

    def _was_written(self, package: Distribution) -> bool:
        """True if this command has made a wheel of it."""
        written = (canonical(each.name) for each in self._relay.heard(WheelWritten))
        return canonical(package.metadata["Name"]) in written

    def _obstacle(self, package: Distribution, target: Target) -> Diagnostic | None:
        if not libraries_of(package):
            return None
        described = describe(package, target, self._installer(target).arguments)
        found = session_in(target).check_installed(described)
        return public(Diagnostic, [found])[0] if found else None

    def _rebuild(self, package: Distribution, target: Target, verdict: _core.Report) -> bool:
        installer = self._installer(target)
        is_whole_command = state_in(installer.variables).is_whole_command
        command = reinstall.command_for(package, target, installer, is_whole_command)
        if command is None:
            return False
        say(f"{verdict.diagnostics[0].message}; building it again", is_apart=True)
        reinstall.forget_wheels(package.metadata["Name"], package.version, target, installer)
        return self._run(installer._replace(arguments=command[0]), command[1]) == 0

    def _installer(self, target: Target) -> Invocation:
        return self._relay.installers.get(target.process) or self._command

    def builds(self) -> list[Built]:
        """The last wheel of each package, for each target."""
        used = {each.step: each for each in self._relay.heard(TorchUsed)}
        builds = {}
        for wheel in self._relay.heard(WheelWritten):
            if use := used.get(wheel.step):
                target = self._with_sites(use.target)
                built = Built(
                    wheel.name,
                    wheel.version,
                    use.version,
                    use.choice,
                    use.wishes,
                    target,
                    use.is_users_choice,
                )
                builds[(canonical(wheel.name), *target.folders[:1], target.prefix)] = built
        return list(builds.values())

    def _with_sites(self, target: Target) -> Target:
        """The folder of --prefix may not have been there when the build began."""
        return with_sites(target, self._relay.installers.get(target.process))

    def _build_of(self, name: str, target: Target) -> Built | None:
        for built in reversed(self.builds()):
            is_here = built.target.prefix == target.prefix
            if is_here and canonical(built.name) == canonical(name):
                return built
        return None

    def _was_lent(self, torch: str, target: Target) -> bool:
        return any(
            (use.version, use.choice, use.target.process) == (torch, LENT, target.process)
            for use in self._relay.heard(TorchUsed)
        )
