"""One thin adapter for each library that torchmend patches. They decide nothing: see `core.py`.

This file puts the patches on when the program imports a library, and no sooner.
"""

from __future__ import annotations

import atexit
import os
import sys

from .. import _protocol  # it must note the folder and the family before they change
from .._api.settings import warn_of_mistakes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any

CPP_EXTENSION = "torch.utils.cpp_extension"
_undo: dict[object, Callable[[], None]] = {}


def is_switched_off() -> bool:
    return os.environ.get("TORCHMEND", "").strip().lower() in ("off", "0", "false", "no")


def install() -> None:
    """Patch torch, now or when it is imported. Safe to repeat; a no-op under TORCHMEND=off."""
    if is_switched_off() or not _protocol.HAS_CORE:
        return
    # Values are checked when they are read. By then the program has set up its logging.
    warn_of_mistakes(in_values=False)
    if _FINDER not in sys.meta_path:
        # The program may have removed an earlier import of torchmend from sys.modules.
        for finder in [each for each in sys.meta_path if type(each).__module__ == __name__]:
            finder.uninstall()  # type: ignore[attr-defined]
        sys.meta_path.insert(0, _FINDER)
        if _protocol.CAN_REPAIR:
            atexit.register(_explain_uncaught_error)
    for name, action in list(_ACTIONS.items()):
        when_imported(name, action)


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    _ACTIONS[name] = action
    if sys.modules.get(name) is not None:
        action(sys.modules[name])


def also_when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    """Keeps any action that the module has already."""
    earlier = _ACTIONS.get(name, lambda module: None)

    def both(module: ModuleType) -> None:
        earlier(module)
        action(module)

    when_imported(name, both)


def uninstall() -> None:
    """Give torch its own behaviour back. Safe to repeat."""
    if _FINDER in sys.meta_path:
        sys.meta_path.remove(_FINDER)
        atexit.unregister(_explain_uncaught_error)
    while _undo:
        _undo.popitem()[1]()


def _explain_uncaught_error() -> None:
    """Runs at exit, because frameworks replace sys.excepthook at will."""
    error = getattr(sys, "last_value", None)
    # At a prompt, the last error may be long past. After Ctrl-C, an import here would make Python
    # exit with a status instead of dying by the signal.
    if isinstance(error, Exception) and not hasattr(sys, "ps1"):
        from .uncaught import tell_at_exit

        tell_at_exit(error)


def _setup_script() -> FrameType | None:
    from .._api.frames import running_setup_script

    return running_setup_script()


def _watch_setup_script(torch: ModuleType) -> None:
    if "setup.py" not in _undo and hasattr(torch, "cuda") and (script := _setup_script()):
        from .setup_errors import ErrorOutput
        from .setup_script import Watcher

        watcher = Watcher(torch.cuda, script)
        _undo["setup.py"] = watcher.stop
        output = ErrorOutput()
        _undo["setup.py's errors"] = output.stop

        def on_distutils(module: ModuleType) -> None:
            watcher.watch_setup(module)
            output.watch_commands(module)

        when_imported("distutils.dist", on_distutils)
        when_imported("setuptools.command.editable_wheel", output.watch_editable_build)


def _patch_cpp_extension(module: ModuleType) -> None:
    try:
        if _protocol.CAN_REPAIR:
            from .cpp_extension import patch, unpatch
        else:
            from .windows import patch, unpatch

        _undo["torch"] = unpatch
        patch(module)
    except Exception as error:
        from .._api.notices import say_once

        uninstall()
        say_once(f"warning: torch's builds are left as they are: {error}")


def _patch_compiler(module: ModuleType) -> None:
    """Leaves alone, in silence, what it does not recognise: most programs never compile."""
    from . import inductor, triton
    from .patcher import Patcher

    if module not in _undo:
        patcher = Patcher(module)
        _undo[module] = patcher.undo
        try:
            (triton if module.__name__ == "triton" else inductor).attach(patcher)
        except Exception:
            patcher.undo()


_ACTIONS: dict[str, Callable[[ModuleType], None]] = {
    "torch": _watch_setup_script,
    CPP_EXTENSION: _patch_cpp_extension,
    "torch._inductor.cpp_builder": _patch_compiler,
    "torch._inductor.cpu_vec_isa": _patch_compiler,
    "torch._inductor.codecache": _patch_compiler,
    "torch._inductor.compile_worker.subproc_pool": _patch_compiler,
    "triton": _patch_compiler,
}
if not _protocol.CAN_REPAIR:
    _ACTIONS = {CPP_EXTENSION: _patch_cpp_extension}


class _Loader:
    """Stands in for the real loader until the module has run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        try:
            self._loader.exec_module(module)
        except Exception as error:
            if self._spec.name != CPP_EXTENSION or not _protocol.CAN_REPAIR:
                raise
            from .stand_ins import import_again

            if not import_again(module, self._loader.exec_module, error):
                raise
        if _FINDER in sys.meta_path:
            _ACTIONS[self._spec.name](module)


class _Finder:
    _is_asking = False  # the import lock is held, so no other thread can be here
    uninstall = staticmethod(uninstall)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _ACTIONS or self._is_asking or (name == "torch" and not _setup_script()):
            return None
        self._is_asking = True
        try:
            finders = [each for each in sys.meta_path if hasattr(each, "find_spec")]
            specs = (each.find_spec(name, path, target) for each in finders)
            spec = next(filter(None, specs), None)
        finally:
            self._is_asking = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


_FINDER = _Finder()
