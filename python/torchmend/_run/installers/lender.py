"""Lends a build the target's torch, and the modules that it has failed without.

The rest of the target stays hidden. Only lent code may import more from it, so torch finds what
it depends on, and the project does not.

A module is supplied only once a build has failed without it, because a script that can do without
it would otherwise behave differently. It then serves the rest of the command.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from ... import _core
from ..._api import script_needs, session
from ..._api.frames import chain_of
from ..._api.notices import announce
from ..._api.session import torch_on_disk
from ..._protocol import START_DIRECTORY, has, journal
from ..._protocol.findings import Diagnostic, public
from ..._protocol.messages import (
    FALLBACK,
    KEPT,
    LENT,
    OPEN,
    TRIED,
    ModuleWanted,
    OwnTorch,
    Suspected,
    Target,
    TorchUsed,
    Wishes,
)
from ..._protocol.state import restart, state_in
from . import cuda_libraries, invocation, project_managers, step, supplies, target, uv_project
from .wishes import PARTS_OF_TORCH

_NEEDS_OF_TORCH = ("typing_extensions", "filelock", "packaging")


class Lender:
    def __init__(self) -> None:
        self._folders: list[str] = []  # those that something has been lent from
        self._has_lent_torch = False
        self._missed: set[str] = set()

    @functools.cached_property
    def _target(self) -> Target:
        found = target.of_this_build()
        if not has("target"):
            journal.send(found)
        return found

    @functools.cached_property
    def _session(self) -> _core.Session:
        return target.session_in(self._target)

    @functools.cached_property
    def _uv_package(self) -> tuple[str, bool]:
        installer = invocation.of_process(self._target.process) if self._target.is_uv else None
        if installer and uv_project.is_project_command(installer.arguments):
            return uv_project.package_in(START_DIRECTORY)
        return "", False

    @functools.cached_property
    def _wanted(self) -> list[str]:
        return [each.name for each in journal.read(ModuleWanted)]

    @functools.cached_property
    def _wishes(self) -> Wishes:
        own = torch_on_disk(sys.path)
        root, version = own.root or "", own.version or ""
        request = OwnTorch(state_in().step, START_DIRECTORY, root, version, self._target)
        if not root or root == torch_on_disk(self._target.folders).root:
            return Wishes(request, [], "")
        wishes: Wishes | None = journal.ask(request, Wishes)
        if wishes is None:
            raise LookupError("`torchmend run` does not answer")
        return wishes

    @property
    def _excluded_by(self) -> str:
        return self._wishes.excluding and f"the build's requirement {self._wishes.excluding}"

    def choose_between_torches(self) -> None:
        """For a step that has a torch of its own, before any of the project's code has run."""
        own, installed = torch_on_disk(sys.path), torch_on_disk(self._target.folders)
        step.choose(KEPT)
        if own.version == installed.version or not self._target.folders:
            return
        if not installed.root:
            return self._announce(self._session.warn_of_missing_torch(), "torch")
        verdict = self._session.judge_torch_loan(self._excluded_by, *self._uv_package)
        if verdict.repairs:
            return self._try_both(has_own_torch=True)
        may_overrule = self._excluded_by and not self._wishes.is_users
        if may_overrule and has("is_of_misfit"):
            return step.choose_with_fallback(LENT, FALLBACK, is_quiet=False)
        self._announce(verdict, "torch")
        # The project gets the torch that it asks for, until that is seen not to work.
        if may_overrule and not self._wishes.replaces_torch and self._session.may_repair():
            step.choose_with_fallback(TRIED, LENT, is_quiet=False)

    def _try_both(self, *, has_own_torch: bool) -> None:
        if self._may_lend_first():
            step.choose_with_fallback(LENT, FALLBACK, is_quiet=False)
        else:
            # A build with no torch mostly fails at once, and that error would hide the real one.
            step.choose_with_fallback(TRIED, LENT, is_quiet=not has_own_torch)

    def _may_lend_first(self) -> bool:
        """True if nothing can depend on the loan before the supervisor has checked the result.

        An installer resolves by the metadata, which may pin the torch that it was made with. A
        script may use the package at once. And `pip wheel` puts a torch beside the wheel.
        """
        if has("is_rebuild"):
            return True
        if self._target.lock_file:  # its tool cannot be asked to build one package again
            torch = torch_on_disk(self._target.folders).version or ""
            return step.makes_wheel() and project_managers.keeps_torch(self._target, torch)
        installer = invocation.of_process(self._target.process)
        words = installer.arguments if installer else []
        fills_wheelhouse = "wheel" in words and not {"install", "--no-deps"} & set(words)
        return step.makes_wheel() and has("is_whole_command") and not fills_wheelhouse

    def find_first(self, name: str) -> ModuleSpec | None:
        """Answers ahead of the build's own packages, among which may be a second torch."""
        if name == "torch" and not self._has_lent_torch:
            self._has_lent_torch = self._may_lend_torch()
            self._tell_of_torch()
        if not self._has_lent_torch or name not in ("torch", *PARTS_OF_TORCH, *_NEEDS_OF_TORCH):
            return None
        own = PathFinder.find_spec(name)
        if name in _NEEDS_OF_TORCH:
            # setuptools puts its old private copies on the path, and torch needs newer ones.
            is_lent = own is not None and "/_vendor/" in (own.origin or "")
        else:
            is_lent = own is not None or name in ("torch", "torchgen", "functorch")
        return self._from(self._target.folders, name) if is_lent else None

    def find_last(self, name: str, importer: str) -> ModuleSpec | None:
        """Answers for a module that the build lacks."""
        if name in _core.BUILD_MODULES and name in self._wanted:
            return self._supply(name, importer)
        if importer.startswith(tuple(os.path.join(each, "") for each in self._folders)):
            return self._from(self._folders, name)
        if name != "torch" and (spec := PathFinder.find_spec(name, supplies.for_this_build)):
            return spec
        is_ours = name == "torch" or name in _core.BUILD_MODULES
        # setuptools and others try optional modules, which says nothing about this project.
        if is_ours and name not in self._missed and "-packages/" not in importer:
            self._missed.add(name)
            if name != "torch" or not torch_on_disk(self._target.folders).root:
                (cause,) = public(Diagnostic, [self._session.missed_module(name)])
                journal.send(Suspected(replace(cause, help=self._advice_on(name) or cause.help)))
        return None

    def distributions(self, context: Any) -> list[Any]:
        """Shows importlib.metadata what is lent. setuptools finds `bdist_wheel` that way."""
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        names = {name: supplies.folders_with(name, self._target) for name in self._wanted}
        names.pop("pkg_resources", None)  # its distribution is a second setuptools
        if self._has_lent_torch or (context.name == "torch" and self.find_first("torch")):
            names["torch"] = self._target.folders
        found: list[Any] = []
        for name, folders in names.items():
            if (context.name or name).lower() == name.lower():
                wanted = DistributionFinder.Context(name=name, path=folders)
                found += MetadataPathFinder().find_distributions(wanted)
        return found

    def retry_with_module(self, error: BaseException | None) -> None:
        """Restarts the step if it is failing for lack of a module that can be supplied."""
        name = next((e.name for e in chain_of(error) if isinstance(e, ModuleNotFoundError)), None)
        if name not in _core.BUILD_MODULES or name in self._wanted or not step.is_this_process():
            return
        verdict = self._session.judge_module_loan(name, *self._uv_package)
        if verdict.repairs and supplies.folders_with(name, self._target):
            journal.send(ModuleWanted(name))
            self._announce(verdict, _core.BUILD_MODULES[name] or name)
            # With a full disk the message is lost, and the step would be restarted for ever.
            if ModuleWanted(name) in journal.read(ModuleWanted):
                restart(f"supply:{name}")

    def retry_old_script(self, error: BaseException) -> None:
        if step.is_this_process():
            from . import old_scripts

            old_scripts.retry(error, self._target)

    def _supply(self, name: str, importer: str) -> ModuleSpec | None:
        folders = supplies.folders_with(name, self._target)
        # What the target has, a stock build sees with --no-build-isolation.
        if folders not in ([], self._target.folders) and "-packages/" not in importer:
            (cause,) = public(Diagnostic, [self._session.missed_module(name)])
            script_needs.note(cause.code, f"{cause.message}; {cause.help}")
        return self._from(folders, name)

    def _advice_on(self, module: str) -> str:
        """Returns "" where the core's own advice holds, which has the options of pip and uv."""
        if not self._target.lock_file:
            return ""
        return project_managers.advice_on(module, torch_on_disk(self._target.folders).version or "")

    def _announce(self, verdict: _core.Report, module: str) -> None:
        if advice := self._advice_on(module):
            verdict.advise(advice)
        announce(verdict)

    def _from(self, folders: Sequence[str], name: str) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, folders)
        if spec is not None:
            self._folders += [each for each in folders if each not in self._folders]
        return spec

    def _may_lend_torch(self) -> bool:
        is_open = state_in().choice == OPEN and PathFinder.find_spec("torch") is None
        if state_in().choice != LENT and not is_open:
            return False
        if self._excluded_by:
            verdict = self._session.judge_overruling(self._excluded_by)
        else:
            verdict = self._session.judge_torch_loan("", *self._uv_package)
        if not verdict.repairs:
            return False
        # The project may only be trying the import, and be able to do without.
        if is_open and step.is_this_process():
            self._try_both(has_own_torch=False)
            if state_in().choice != LENT:
                return False
        self._announce(verdict, "torch")
        session.borrowed_from = self._target
        cuda_libraries.take_from(self._target.folders)
        return True

    def _tell_of_torch(self) -> None:
        used = torch_on_disk(self._target.folders if self._has_lent_torch else sys.path)
        state, wishes = state_in(), self._wishes
        use = TorchUsed(
            state.step,
            used.version or "",
            state.choice,
            wishes.requirements,
            self._target,
            wishes.is_users,
        )
        journal.send(use)
