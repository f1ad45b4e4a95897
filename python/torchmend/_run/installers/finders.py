"""Tells by what a Python imports, and by who started it, whether it is an installer or a build.

Every Python under `torchmend run` loads this file, so the rest is imported only when needed.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

from ..._protocol import channel
from ..._protocol.restart import STEP, own_command
from .processes import is_below_build_step, is_build_step, is_installer_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, TracebackType
    from typing import Any

    from .lender import Lender

_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")


def attach(boot: str) -> None:
    sys.meta_path.insert(0, _InstallerWatch(boot))
    if channel.VARIABLE not in os.environ:
        return
    is_step = is_build_step()
    if is_step or is_below_build_step():
        build = _Build(is_step)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _First(build))
        sys.meta_path.append(_Last(build))
        if is_step:
            build.begin_step()


class _InstallerWatch:
    """Adds the audit hook only to an installer, as it slows every call that Python audits."""

    def __init__(self, boot: str) -> None:
        self._boot = boot
        self._has_seen = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name not in ("pip._internal", "build.env") or not path or self._has_seen:
            return
        # Many projects have a package of their own named `build`.
        if name == "build.env" and not os.path.exists(os.path.join(path[0], "py.typed")):
            return
        self._has_seen = True
        if channel.VARIABLE in os.environ:
            from .host import Host

            sys.addaudithook(Host(self._boot, path[0] if name == "pip._internal" else None).audit)
        elif is_installer_program():
            command = channel.supervised(own_command())
            os.execv(command[0], command)


class _Build:
    def __init__(self, is_step: bool) -> None:
        self._lender: Lender | None = None
        self._is_busy, self._is_step = False, is_step
        self._start_directory = os.path.realpath("/proc/self/cwd")
        self._show_error = sys.excepthook

    def begin_step(self) -> None:
        from . import step

        if not step.is_decided():
            step.choose(step.OPEN)
            if PathFinder.find_spec("torch") is not None:
                self.ask(lambda lender: lender.choose_between_torches())
        sys.addaudithook(step.watch_results)
        sys.excepthook = self._on_uncaught_error

    @property
    def has_lender(self) -> bool:
        return self._lender is not None

    def ask(self, question: Callable[[Lender], Any]) -> Any:
        """Gives None for the imports that the lender makes itself."""
        if self._is_busy:
            return None
        self._is_busy = True
        try:
            if self._lender is None:
                from .lender import Lender

                self._lender = Lender(self._start_directory, self._is_step)
            return question(self._lender)
        except Exception as fault:
            from ..._api.notices import say_once

            say_once(f"warning: the build's imports are left as they are: {fault}")
            return None
        finally:
            self._is_busy = False

    def _on_uncaught_error(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        try:
            if os.environ.get(STEP, "").startswith(f"{os.getpid()}:"):  # not in a script's own fork
                from .supplies import retry_with_module

                self.ask(lambda _: retry_with_module(error, self._start_directory))
        finally:
            self._show_error(kind, error, trace)


class _First:
    def __init__(self, build: _Build) -> None:
        self._build = build

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_of_interest = self._build.has_lender or "torch" in name
        if path is not None or not is_of_interest or name == "torchmend":
            return None
        spec: ModuleSpec | None = self._build.ask(lambda lender: lender.find_first(name))
        return spec

    def find_distributions(self, context: Any = None) -> Iterable[Any]:
        """A project that asks for torch's version must hear that of the torch which it is lent."""
        if getattr(context, "name", None) != "torch":
            return []
        return self._build.ask(lambda lender: list(lender.distributions(context))) or []


class _Last:
    def __init__(self, build: _Build) -> None:
        self._build = build

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if path is not None or name == "sitecustomize" or name == "usercustomize":
            return None
        importer = _importer(sys._getframe(1))
        # The standard library tries optional modules while it is half imported, and so unusable.
        if importer.startswith(_STANDARD_LIBRARY) and "-packages/" not in importer:
            return None
        spec: ModuleSpec | None = self._build.ask(lambda lender: lender.find_last(name, importer))
        return spec

    def find_distributions(self, context: Any = None) -> Iterable[Any]:
        return self._build.ask(lambda lender: context and list(lender.distributions(context))) or []


def _importer(frame: FrameType | None) -> str:
    """The file whose code asked for the import."""
    while frame is not None:
        module = frame.f_globals.get("__name__") or ""
        if not module.startswith(("importlib", "_frozen_importlib", "torchmend")):
            return str(frame.f_globals.get("__file__") or "")
        frame = frame.f_back
    return ""
