"""Gets the patches onto torch and Triton when the program imports them, and no sooner."""

from __future__ import annotations

import atexit
import os
import sys

from .._protocol import family  # noqa: F401 (it must be named before any fork)
from .script_frame import running_setup_script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

TARGET = "torch.utils.cpp_extension"
_START_DIRECTORY = os.path.realpath("/proc/self/cwd")  # os.getcwd() raises in a deleted folder
_undo: dict[str, Callable[[], None]] = {}


def is_switched_off() -> bool:
    return os.environ.get("TORCHMEND", "").strip().lower() in ("off", "0", "false", "no")


def is_installed() -> bool:
    return _FINDER in sys.meta_path


def install() -> None:
    """Patch torch, now or when it is imported. Safe to repeat; a no-op under TORCHMEND=off."""
    if is_switched_off():
        return
    if not is_installed():
        # An earlier import, which the program has since removed from sys.modules, steps back.
        for finder in [each for each in sys.meta_path if type(each).__module__ == __name__]:
            finder.uninstall()  # type: ignore[attr-defined]
        sys.meta_path.insert(0, _FINDER)
        atexit.register(_explain_uncaught_error)
    if hasattr(sys.modules.get("torch"), "cuda"):
        _watch_setup_script(sys.modules["torch"])
    for name, action in list(_ACTIONS.items()):
        if sys.modules.get(name) is not None:
            action(sys.modules[name])


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    _ACTIONS[name] = action
    if sys.modules.get(name) is not None:
        action(sys.modules[name])


def uninstall() -> None:
    """Give torch its own behaviour back. Safe to repeat."""
    if _FINDER in sys.meta_path:
        sys.meta_path.remove(_FINDER)
        atexit.unregister(_explain_uncaught_error)
    while _undo:
        _undo.popitem()[1]()


def _explain_uncaught_error() -> None:
    """It runs at exit, as frameworks replace sys.excepthook at will."""
    error = getattr(sys, "last_value", None)
    # At a prompt, the last error may be long past. After Ctrl-C, any exec() here would make Python
    # forget to die by the signal.
    if isinstance(error, Exception) and not hasattr(sys, "ps1"):
        from .uncaught import tell_at_exit

        tell_at_exit(error)


def _watch_setup_script(torch: ModuleType) -> None:
    script = running_setup_script()
    if script is not None and hasattr(torch, "cuda"):
        from .setup_script import unwatch, watch

        _undo["setup.py"] = lambda: unwatch(torch.cuda)
        watch(torch.cuda, script, _START_DIRECTORY)


def _patch(module: ModuleType) -> None:
    try:
        from .cpp_extension import patch, unpatch

        _undo["torch"] = unpatch
        patch(module)
    except Exception as error:
        from .._api.notices import say_once

        uninstall()
        say_once(f"warning: torch's builds are left as they are: {error}")


def _patch_compiler(module: ModuleType) -> None:
    from .compile import patch, unpatch

    _undo["compilers"] = unpatch
    patch(module)


_ACTIONS: dict[str, Callable[[ModuleType], None]] = {
    TARGET: _patch,
    "torch._inductor.cpp_builder": _patch_compiler,
    "torch._inductor.cpu_vec_isa": _patch_compiler,
    "torch._inductor.codecache": _patch_compiler,
    "torch._inductor.compile_worker.subproc_pool": _patch_compiler,
    "triton": _patch_compiler,
}


class _Loader:
    """Stands in for the real loader until the module has run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        if _FINDER in sys.meta_path:
            _ACTIONS.get(self._spec.name, _watch_setup_script)(module)


class _Finder:
    def __init__(self) -> None:
        self._is_asking = False  # the import lock is held, so no other thread can be here

    uninstall = staticmethod(uninstall)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_wanted = name in _ACTIONS or (name == "torch" and running_setup_script() is not None)
        if not is_wanted or self._is_asking:
            return None
        self._is_asking = True
        try:
            finders = [each for each in sys.meta_path if hasattr(each, "find_spec")]
            spec = next(
                filter(None, (each.find_spec(name, path, target) for each in finders)), None
            )
        finally:
            self._is_asking = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


_FINDER = _Finder()
