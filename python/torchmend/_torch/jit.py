"""`load()` and `load_inline()`, from the point where both reach `_jit_compile`."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import subprocess
import threading
from collections.abc import Callable
from typing import Any

from .._notices import Console
from . import folders, inline, libraries, passthrough
from .call import Call, Fault, current, describe, entered, own_work, reraise_if_from_signal_handler
from .seams import Seams, bind
from .toolkit import corrections_in

_NEEDED = {"name", "sources", "build_directory", "is_python_module", "is_standalone", "verbose"}

_locks: dict[str, threading.RLock] = {}
_called: set[str] = set()
_unfinished: dict[object, tuple[int, Callable[[], None]]] = {}  # a thread, and how to undo its note


def _forget_other_threads() -> None:
    """They do not exist in a forked child, which must not take their builds for done."""
    _locks.clear()
    for key, (thread, forget) in list(_unfinished.items()):
        if thread != threading.get_ident():
            forget()
            del _unfinished[key]


os.register_at_fork(after_in_child=_forget_other_threads)


def attach(seams: Seams) -> None:
    module = seams.module
    signature = inspect.signature(module._jit_compile)
    if "args" in signature.parameters:  # a client's wrapper; load() has the same parameters
        signature = inspect.signature(module.load)
    if not _NEEDED.issubset(signature.parameters) or module.JIT_EXTENSION_VERSIONER.entries is None:
        raise LookupError("this torch's _jit_compile() has parameters that torchmend does not know")
    seams.wrap("_jit_compile", functools.partial(_jit_compile, seams, signature))
    lock = "FileLock" if hasattr(module, "FileLock") else "FileBaton"
    seams.wrap(lock, _torch_lock)


class _NoLock(contextlib.nullcontext):  # type: ignore[type-arg]
    """The core keeps builders apart. Torch's own lock would wait for a dead one for ever."""

    def try_acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _torch_lock(original: Any, *args: Any, **kwargs: Any) -> Any:
    return _NoLock() if isinstance(current.call, _Load) else original(*args, **kwargs)


class _Load(Call):
    def __init__(self, seams: Seams, arguments: dict[str, Any]) -> None:
        super().__init__(
            seams.module,
            name=arguments["name"],
            is_jit=True,
            is_executable=arguments["is_standalone"],
            is_first_call=arguments["name"] not in _called,
        )
        self._seams = seams
        self._arguments = arguments
        self._load_error: Exception | None = None
        self.has_mapped = False

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        directory = os.path.abspath(self._arguments["build_directory"])  # ninja's may be private
        file = libraries.library_path(directory, self.request["name"])
        if not self.request["is_executable"] and (
            file in libraries.mapped or self.session.is_mapped(file)
        ):
            return
        self.request.update(directory=directory, verbose=verbose)
        self.reports += corrections_in(os.fsdecode(self.request["ninja_file"]))
        with own_work(), entered(None, is_stock=True):
            report, pin, inputs = self.session.load(self.request, Console(), self)
        self.reports.append(report)
        if pin and not self.request["is_executable"]:
            self.has_mapped = True
            libraries.mapped[file] = libraries.Mapped(pin, inputs, report)
        if report["ok"]:
            return
        if report["failed_at_load"]:
            raise self.failure(error_prefix, self._load_error) from None
        cause = subprocess.CalledProcessError(1, ["ninja", "-v"], (report["log"] or "").encode())
        raise self.failure(error_prefix) from (cause if report["log"] else None)

    def before_build(self) -> None:
        compiler = os.environ.get("CXX", "c++")
        for seam, name, arguments in (
            ("ninja", "verify_ninja_availability", ()),
            ("compiler", "get_compiler_abi_compatibility_and_version", (compiler,)),
        ):
            try:
                self._seams.original(name)(*arguments)
            except Exception as error:
                reraise_if_from_signal_handler(error)
                self.refusals[seam] = error

    def load(self, pin: str, file: str, preload: list[str]) -> str | None:
        shown = os.path.join(self._arguments["build_directory"], os.path.basename(file))
        torch_import = self._seams.original("_import_module_from_library")
        try:
            with entered(None):
                self.request["result"] = libraries.open_library(
                    torch_import, pin, shown, preload, self._arguments["is_python_module"]
                )
        except Exception as error:
            reraise_if_from_signal_handler(error)
            self._load_error = _renamed(error, pin, file)
            return "\n".join(describe(each) for each in (error.__cause__, error) if each)
        return None


def _renamed(error: Exception, pin: str, file: str) -> Exception:
    error.args = tuple(
        each.replace(pin, file) if isinstance(each, str) else each for each in error.args
    )
    if isinstance(error, ImportError):
        error.msg = str(error.args[0]) if error.args else error.msg
        error.path = file if error.path == pin else error.path
    return error


def _jit_compile(
    seams: Seams, signature: inspect.Signature, original: Any, *args: Any, **kwargs: Any
) -> Any:
    bound = bind(signature, args, kwargs)
    if bound is None or current.is_stock:
        return original(*args, **kwargs)  # gsplat reads torch's own TypeError
    name = bound.arguments["name"]
    with _locks.setdefault(name, threading.RLock()):
        try:
            if not passthrough.applies(seams, bound.arguments):
                return _mended(seams, original, bound)
        except Fault as fault:
            fault.tell()
        finally:
            _called.add(name)
        bound = bind(signature, args, kwargs)
        inline.take_over(session=None, arguments=bound.arguments)
        with _forgotten_on_failure(seams.module, name, None):
            return passthrough.run(seams, name, lambda: original(*bound.args, **bound.kwargs))


def _mended(seams: Seams, original: Any, bound: inspect.BoundArguments) -> Any:
    arguments = bound.arguments
    name = arguments["name"]
    with own_work():
        call = _Load(seams, arguments)
        call.request["pieces"] = inline.take_over(call.session, arguments)
        paths = [*arguments["sources"], *(arguments.get("extra_include_paths") or [])]
        call.request["paths"] = [os.path.abspath(path) for path in paths]
        directory = os.path.abspath(arguments["build_directory"])
    file = libraries.library_path(directory, name)
    libraries.failed.pop(file, None)
    try:
        with _forgotten_on_failure(seams.module, name, call), entered(call):
            call.reports.append(folders.prepare(call.session, directory))
            result = original(*bound.args, **bound.kwargs)
    except Fault:
        raise
    except Exception as error:
        libraries.failed[file] = passthrough.explained(
            seams.module, name, error, arguments["sources"]
        )
    else:
        call.conclude()
        return result
    raise libraries.failed[file].with_traceback(None)


@contextlib.contextmanager
def _forgotten_on_failure(module: Any, name: str, call: _Load | None) -> Any:
    """Torch notes a build before it runs, and would skip the next one after a failure."""
    entries = module.JIT_EXTENSION_VERSIONER.entries
    previous = entries.get(name)

    def forget() -> None:
        if call is None or not call.has_mapped:
            entries.pop(name, None)
            if previous is not None:
                entries[name] = previous

    _unfinished[forget] = (threading.get_ident(), forget)
    try:
        yield
    except BaseException:
        forget()
        raise
    finally:
        del _unfinished[forget]
