"""Tracks the build that this thread is in, which several wrapped torch functions add to."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..._api.faults import without_frames
from ..._api.notices import announce, newest
from ..._api.session import open_session
from ..._core import Report, Request, Session, TorchCheck, TorchInstall, merged
from ..._protocol import channel

if TYPE_CHECKING:
    from ..._api.errors import BuildError

# For each code, the checks at which torch gives up on it before running anything.
_CHECKS_OF_CODE = {
    "ninja-not-found": ("ninja",),
    "compiler-not-found": ("compiler",),
    "toolkit-not-found": ("toolkit", "toolkit_version"),
    "torch-without-cuda": ("toolkit", "toolkit_version"),
    "toolkit-mismatch": ("toolkit_version",),
    "compiler-too-new": ("toolkit_version",),
    "compiler-too-old": ("toolkit_version",),
    "arch-unset": ("architectures",),
    "arch-unsupported": ("architectures",),
    "path-unsupported": ("paths",),
}


@contextlib.contextmanager
def private_folder(session: Session, parent: str) -> Iterator[str]:
    """Makes a temporary folder, named so that the core can remove it if this process is killed."""
    import shutil

    folder = session.temporary_path(os.path.abspath(parent))
    os.mkdir(folder, 0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


replaced_homes: dict[str, str] = {}  # by the corrected CUDA_HOME that took their place


def session_for(module: Any, **changes: str | None) -> Session:
    torch = sys.modules["torch"]
    fields = {
        "root": os.path.dirname(os.path.dirname(module.__file__)),
        "version": str(torch.__version__),
        "cuda": torch.version.cuda,
        "cuda_home": None if module.CUDA_HOME is None else os.fspath(module.CUDA_HOME),
        "replaced_home": replaced_homes.get(module.CUDA_HOME),
    }
    return open_session(TorchInstall(**{**fields, **changes}))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {headline_of(error)}"


def headline_of(error: BaseException) -> str:
    # Some of torch's exceptions hold a format string and its values as separate arguments.
    if len(error.args) > 1 and isinstance(error.args[0], str):
        with contextlib.suppress(TypeError, ValueError):
            return error.args[0] % error.args[1:]
    return str(error)


class Call:
    """The state of one build or check. Subclasses say what happens in place of running ninja."""

    is_dry = False
    defers_checks = True

    def __init__(self, module: Any, request: Request) -> None:
        self.module = module
        self.session = session_for(module)
        self.request = request
        self.refusals: dict[str, BaseException] = {}
        self.reports: list[Report] = []
        self.opened: list[Any] = []  # what torch's importer is to return, once there is a result

    def takes_over(self, commands: str) -> bool:
        return True

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        raise NotImplementedError

    def note_refusal(self, check: str, error: BaseException) -> None:
        self.refusals[check] = without_frames(error)

    def refuse(self, check: TorchCheck, error: BaseException) -> None:
        """Notes that torch would have given up here, and lets the core try to repair that."""
        self.note_refusal(check.name, error)
        self.request.refuse(check, describe(error))

    def conclude(self) -> Report:
        """Makes what has been reported so far the thread's last report, and tells the user."""
        newest.report = report = merged(self.reports)
        announce(report)
        channel.send("build")
        return report

    def failure(self, headline: str, original: BaseException | None = None) -> BuildError:
        report = self.conclude()
        for check in _CHECKS_OF_CODE.get(report.code, ()):
            if original is None and check in self.refusals:
                original = self.refusals[check]
        return failure(headline if original is None else headline_of(original), report, original)


def failure(headline: str, report: Report, original: BaseException | None) -> BuildError:
    from ..._api.errors import error_for

    error = error_for(headline, report, original)
    channel.send_error(error, report)
    return error


class _Current(threading.local):
    call: Call | None = None
    is_stock = False  # torch is redoing a build after a Fault


current = _Current()


@contextlib.contextmanager
def entered(call: Call | None, *, is_stock: bool = False) -> Iterator[None]:
    outer = current.call, current.is_stock
    current.call, current.is_stock = call, is_stock
    try:
        yield
    finally:
        current.call, current.is_stock = outer
