"""Wraps torch's functions so that the wrapping can be undone, whoever else wraps them too."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any

# Called with the function that it replaces, then that function's arguments.
Handler = Callable[..., Any]
# The packages whose functions an unpatched cpp_extension holds.
_TRUSTED = {"torch", "torchmend", "setuptools", "distutils", "typing_extensions"}
_TRUSTED.update(getattr(sys, "stdlib_module_names", ("builtins", "types", "typing")))
_TRUSTED.discard("unittest")  # a mock calls the user's code


class Patcher:
    def __init__(self, module: ModuleType) -> None:
        self.module: Any = module
        self._is_active = True
        self._undo: list[Callable[[], None]] = []
        self._originals: dict[str, Any] = {}
        self._wrappers: dict[str, Any] = {}
        self._load: Any = getattr(module, "load", None)

    def covers(self, module: ModuleType) -> bool:
        """False for another module, and for this one once it has been reloaded."""
        return module is self.module and inspect.unwrap(module.load) is inspect.unwrap(self._load)

    def original(self, name: str) -> Any:
        return self._originals[name]

    def is_on_top(self, name: str) -> bool:
        """False once a client has wrapped or replaced our wrapper."""
        return getattr(self.module, name) is self._wrappers[name]

    def is_all_torchs(self) -> bool:
        """False if a client has replaced any of the module's functions, before us or after."""
        values = [*vars(self.module).values(), *self._originals.values()]
        return all(_home_of(value).partition(".")[0] in _TRUSTED for value in values)

    def was_torchs(self, name: str) -> bool:
        """False if a client had replaced the function before we came."""
        function = self._originals[name]
        while (link := getattr(function, "_torchmend_wraps", None)) and link[0] is function:
            function = link[1]  # it is our own wrapper, from an earlier install()
        return getattr(function, "__globals__", None) is vars(self.module)

    def wrap(self, name: str, handler: Handler, owner: Any = None) -> None:
        """Replaces a function of the module, or a function or method of `owner`.

        The handler of a method gets `self` or `cls` if the method does.
        """
        owner = self.module if owner is None else owner
        original: Any = inspect.getattr_static(owner, name, None)
        if isinstance(original, (classmethod, staticmethod)):
            wrapper = type(original)(self._wrapper(original.__func__, handler))
        elif callable(original):
            wrapper = self._wrapper(original, handler)
        else:
            raise LookupError(f"this torch has no {name}(), which torchmend relies on")
        setattr(owner, name, wrapper)
        self._originals[name], self._wrappers[name] = original, wrapper
        self.restore_on_undo(owner, name, wrapper, original)

    def wrap_path(self, path: str, handler: Handler, module: Any = None) -> None:
        """Wraps "function", "Class.method", or "library.function" for this module's calls alone."""
        module = module or self.module
        head, _, name = path.rpartition(".")
        real = getattr(module, head) if head else module
        if not (head and isinstance(real, ModuleType)):
            return self.wrap(name, handler, real)
        stand_in = ModuleType(head)
        vars(stand_in)["__getattr__"] = functools.partial(getattr, real)
        wrapper = self._wrapper(lambda *args, **named: getattr(real, name)(*args, **named), handler)
        setattr(stand_in, name, wrapper)
        setattr(module, head, stand_in)
        self.restore_on_undo(module, head, stand_in, real)

    def wrap_in_place(self, name: str, handler: Handler) -> None:
        """Changes the function object itself, since callers may have imported it already."""
        function = inspect.unwrap(getattr(self.module, name))
        if getattr(function, "__globals__", None) is not vars(self.module) or function.__closure__:
            return self.wrap(name, handler)
        code, defaults, keywords = function.__code__, function.__defaults__, function.__kwdefaults__
        twin = FunctionType(code, function.__globals__, name, defaults)
        twin.__kwdefaults__ = keywords
        function.__code__ = _trampoline.__code__.replace(co_name=name)
        function.__defaults__ = None
        function.__kwdefaults__ = {"_torchmend_wrapper": self._wrapper(twin, handler)}
        function.__wrapped__ = twin

        def restore() -> None:
            function.__code__, function.__defaults__ = code, defaults
            function.__kwdefaults__ = keywords
            del function.__wrapped__

        self.on_undo(restore)

    def restore_on_undo(self, owner: Any, name: str, ours: object, original: object) -> None:
        """A value that a client has put there since stays."""

        def restore() -> None:
            if vars(owner).get(name) is ours:
                setattr(owner, name, original)

        self.on_undo(restore)

    def on_undo(self, action: Callable[[], None]) -> None:
        self._undo.append(action)

    def undo(self) -> None:
        self._is_active = False  # a wrapper below a client's cannot be removed, so it goes idle
        while self._undo:
            self._undo.pop()()

    def _wrapper(self, original: Any, handler: Handler) -> Any:
        @functools.wraps(original, updated=())
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if self._is_active:
                return handler(original, *args, **kwargs)
            return original(*args, **kwargs)

        # A cached function has these from its type, where functools.wraps does not look.
        for name in ("cache_clear", "cache_info", "cache_parameters"):
            if hasattr(original, name):
                setattr(wrapper, name, getattr(original, name))
        wrapper._torchmend_wraps = (wrapper, original)  # type: ignore[attr-defined]
        return wrapper


def _home_of(value: Any) -> str:
    """The module whose code a call of `value` would run. functools.wraps cannot disguise it."""
    kind = type(value)
    if issubclass(kind, type) or not callable(value):
        return "builtins"
    if kind is functools.partial:
        return _home_of(value.func)
    if kind is MethodType:
        return _home_of(value.__func__)
    if kind.__module__ == "functools" and hasattr(value, "__wrapped__"):
        return _home_of(value.__wrapped__)
    return str(value.__globals__.get("__name__") if kind is FunctionType else kind.__module__)


def _trampoline(*args: Any, _torchmend_wrapper: Any, **kwargs: Any) -> Any:
    return _torchmend_wrapper(*args, **kwargs)


def bind(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The arguments by name, or None if they do not fit. Lists are copied: torch adds to them."""
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError:
        return None
    bound.apply_defaults()
    for name, value in bound.arguments.items():
        if isinstance(value, list):
            bound.arguments[name] = list(value)
    return bound
