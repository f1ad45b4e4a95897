"""Corrects CUDA_HOME and the check for ninja, which clients use before any build."""

from __future__ import annotations

import functools
import os
import sys
from types import FrameType
from typing import Any

from ... import _core
from ..._api.faults import Fault, own_work, without_frames
from ..._api.notices import announce
from ..._core import Report
from ..._toolchain.download import Fetcher
from ..patcher import Patcher
from .call import current, failure, headline_of, replaced_homes, session_for

_corrections: dict[str, Report] = {}


def attach(patcher: Patcher) -> None:
    module = patcher.module
    patcher.wrap("verify_ninja_availability", functools.partial(_verify_ninja, module))
    patcher.wrap("_join_cuda_home", functools.partial(_join_cuda_home, module))
    patcher.wrap("_find_cuda_home", lambda original: _corrected(module, original()))
    if _is_called_by_inductor():
        _correct_at_first_use(patcher)
    else:
        _correct_home(patcher)


def _is_called_by_inductor() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = frame.f_globals.get("__name__") or ""
        if not module.startswith(("importlib", "_frozen_importlib", "torchmend")):
            return module.startswith("torch._inductor")
        frame = frame.f_back
    return False


def _correct_at_first_use(patcher: Patcher) -> None:
    """The correction runs nvcc, which a torch.compile for the CPU or for Triton does not need."""
    module, plain = patcher.module, type(patcher.module)

    def restore() -> None:
        module.__class__ = plain

    def read(_: object) -> Any:
        if not _is_called_by_inductor():
            restore()
            _correct_home(patcher)
        return vars(module)["CUDA_HOME"]

    def write(_: object, value: Any) -> None:
        restore()
        module.CUDA_HOME = value

    module.__class__ = type(plain.__name__, (plain,), {"CUDA_HOME": property(read, write)})
    patcher.on_undo(restore)


def _correct_home(patcher: Patcher) -> None:
    module = patcher.module
    found = module.CUDA_HOME
    module.CUDA_HOME = corrected = _corrected(module, found)

    def restore() -> None:
        if corrected == module.CUDA_HOME:
            module.CUDA_HOME = found

    patcher.on_undo(restore)


def corrections_in(commands: str) -> list[Report]:
    """The reports of the corrections that these commands benefit from."""
    return [report for root, report in _corrections.items() if root in commands]


def _corrected(module: Any, found: Any) -> Any:
    if module.torch.version.cuda is None:
        return found
    session = session_for(module, cuda_home=None if found is None else os.fspath(found))
    root, report = session.correct_cuda_home()
    if not root:
        return found
    _corrections[root] = report
    replaced_homes[root] = _core.NO_TOOLKIT if found is None else os.path.abspath(found)
    # Replacing None does not matter to a user who builds no CUDA code, so that notice waits for a
    # build that uses the toolkit.
    if found is not None:
        announce(report)
    return root


def _join_cuda_home(module: Any, original: Any, *paths: str) -> Any:
    _ = module.CUDA_HOME  # torch reads its global directly, which would skip a pending correction
    try:
        return original(*paths)
    except OSError as error:
        if current.is_stock:
            raise
        refusal = without_frames(error)
    if current.call is not None:
        current.call.note_refusal("toolkit", refusal)
        return os.path.join(_core.NO_TOOLKIT, *paths)
    session = session_for(module)
    root, report = session.require_toolkit()
    try:
        with own_work():
            has_fetched = Fetcher(session).has_fetched_for(report)
    except Fault as fault:
        fault.tell()
        raise refusal from None
    if has_fetched:
        # Later processes will find it this way, and so will the project's own code in this one.
        if (home := _corrected(module, None)) is not None:
            module.CUDA_HOME = home
            return original(*paths)
        root, report = session.require_toolkit()
    _settle(report, refusal)
    return os.path.join(root, *paths)


def _verify_ninja(module: Any, original: Any) -> None:
    if current.call is not None:
        return  # the core looks for ninja itself, and only if there is something to build
    try:
        original()
    except RuntimeError as error:
        if current.is_stock:
            raise
        _settle(session_for(module).require_ninja(), error)


def _settle(report: Report, refusal: Exception) -> None:
    if not report.ok:
        raise failure(headline_of(refusal), report, refusal) from None
    announce(report)
