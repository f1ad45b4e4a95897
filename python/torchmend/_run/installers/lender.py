"""Lends a build the target's torch, and the modules that it has failed for want of.

The rest of the target stays hidden. Only lent code may import more from it, so torch finds what
it depends on, and the project does not.
"""

from __future__ import annotations

import functools
import json
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from ... import _core
from ..._api import session as _session
from ..._api.notices import announce
from ..._api.session import torch_on_disk
from ..._protocol import channel
from . import declared, invocation, step, supplies, target, wishes

_NEEDS_OF_TORCH = ("typing_extensions", "filelock", "packaging")


class Lender:
    def __init__(self, start_directory: str, is_step: bool) -> None:
        self._start_directory, self._is_step = start_directory, is_step
        self._folders: list[str] = []  # those that something has been lent from
        self._has_lent_torch = False
        self._missed: set[str] = set()

    @functools.cached_property
    def _target(self) -> target.Target:
        found = target.of_this_build()
        if target.VARIABLE not in os.environ:
            channel.send("target", json.dumps(found))
        return found

    @functools.cached_property
    def _wishes(self) -> list[str]:
        own = torch_on_disk(sys.path)
        if not own.root or own.root == torch_on_disk(self._target.folders).root:
            return []
        return wishes.of_build(own, self._start_directory, self._target)

    def choose_between_torches(self) -> None:
        """For a step that has a torch of its own, before any of the project's code has run."""
        own, installed = torch_on_disk(sys.path), torch_on_disk(self._target.folders)
        step.choose(step.KEPT)
        if own.version == installed.version or not self._target.folders:
            return
        session = self._target.session()
        if not installed.root:
            return announce(session.warn_of_missing_torch())
        wish = declared.ask("excluding", self._wishes, installed.version or "")
        verdict = session.judge_torch_loan(wish and f"the build's requirement {wish}")
        if not verdict.repairs:
            return announce(verdict)
        self._try_both(has_own_torch=True)

    def _try_both(self, *, has_own_torch: bool) -> None:
        order = (step.LENT, step.FALLBACK) if self._may_lend_first() else (step.TRIED, step.LENT)
        # A build with no torch mostly fails at once, and that error would hide the real one.
        is_quiet = order[0] == step.TRIED and not has_own_torch
        step.choose_with_fallback(*order, self._start_directory, is_quiet=is_quiet)

    def _may_lend_first(self) -> bool:
        """True if nothing can come of the loan before `torchmend run` has checked the result.

        An installer resolves by the metadata, which may pin the torch that it was made with. A
        script may use the package at once. And `pip wheel` puts a torch beside the wheel.
        """
        if os.environ.get(step.WHOLE_COMMAND) == step.REBUILD:
            return True
        installer = invocation.of_process(self._target.process)
        words = installer.arguments if installer else []
        fills_wheelhouse = "wheel" in words and not {"install", "--no-deps"} & set(words)
        return step.makes_wheel() and step.WHOLE_COMMAND in os.environ and not fills_wheelhouse

    def find_first(self, name: str) -> ModuleSpec | None:
        """Answers ahead of the build's own packages, among which may be a second torch."""
        if name == "torch" and not self._has_lent_torch:
            self._has_lent_torch = self._may_lend_torch()
            self._tell_of_torch()
        if self._has_lent_torch and name in ("torch", *wishes.PARTS_OF_TORCH):
            is_own = name != "torch" and PathFinder.find_spec(name) is not None
            is_open = name in ("torch", "torchgen", "functorch") or is_own
            return self._from(self._target.folders, name) if is_open else None
        # setuptools puts its old private copies on the path, for whatever is not installed. Where
        # torch is installed, so is a newer typing_extensions.
        if self._has_lent_torch and name in _NEEDS_OF_TORCH:
            own = PathFinder.find_spec(name)
            if own is not None and "/_vendor/" in (own.origin or ""):
                return self._from(self._target.folders, name)
        return None

    def find_last(self, name: str, importer: str) -> ModuleSpec | None:
        """Answers for a module that the build lacks."""
        if name in _core.BUILD_MODULES and name in supplies.wanted():
            return self._from(supplies.folders_with(name, self._target), name)
        if importer.startswith(tuple(os.path.join(each, "") for each in self._folders)):
            return self._from(self._folders, name)
        is_ours = name == "torch" or name in _core.BUILD_MODULES
        # setuptools and others try optional modules, which says nothing about this project.
        if is_ours and name not in self._missed and "-packages/" not in importer:
            self._missed.add(name)
            if name != "torch" or not torch_on_disk(self._target.folders).root:
                channel.send_findings("suspect", [self._target.session().missed_module(name)])
        return None

    def distributions(self, context: Any) -> Iterator[Any]:
        """Shows importlib.metadata what is lent. setuptools finds `bdist_wheel` that way."""
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        names = {name: supplies.folders_with(name, self._target) for name in supplies.wanted()}
        names.pop("pkg_resources", None)  # its distribution is a second setuptools
        if self._has_lent_torch or (context.name == "torch" and self.find_first("torch")):
            names["torch"] = self._target.folders
        for name, folders in names.items():
            if (context.name or name).lower() == name.lower():
                wanted = DistributionFinder.Context(name=name, path=folders)
                yield from MetadataPathFinder().find_distributions(wanted)

    def _from(self, folders: Sequence[str], name: str) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, folders)
        if spec is not None:
            self._folders += [each for each in folders if each not in self._folders]
        return spec

    def _may_lend_torch(self) -> bool:
        is_open = step.choice() == step.OPEN and PathFinder.find_spec("torch") is None
        if step.choice() != step.LENT and not is_open:
            return False
        verdict = self._target.session().judge_torch_loan("")
        if not verdict.repairs:
            return False
        # The project may have only tried the import, and be able to do without.
        if is_open and self._is_step:
            self._try_both(has_own_torch=False)
            if step.choice() != step.LENT:
                return False
        announce(verdict)
        _session.borrowed_from = self._target.python, self._target.prefix, self._target.folders
        return True

    def _tell_of_torch(self) -> None:
        used = torch_on_disk(self._target.folders if self._has_lent_torch else sys.path)
        step.tell(
            "torch",
            version=used.version or "",
            choice=step.choice(),
            wishes=self._wishes,
            target=self._target,
        )
