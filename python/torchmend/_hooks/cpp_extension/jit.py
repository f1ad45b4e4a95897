"""`load()` and `load_inline()`, from the point where both reach `_jit_compile`."""

from __future__ import annotations

import contextlib
import inspect
import os
import subprocess
import threading
from collections.abc import Callable, Collection
from typing import Any

from ..._api.faults import Fault, own_work, reraise_if_from_signal_handler, without_frames
from ..._api.frames import caller
from ..._api.notices import Console
from ..core import Request
from ..patcher import Patcher, bind
from ..patches import LOAD_PARAMETERS
from . import guesses, inline, libraries, passthrough, tally
from .arguments import correct
from .call import Call, current, describe, entered, headline_of
from .mistakes import mistake_in

_locks: dict[str, threading.RLock] = {}
_called: set[str] = set()
# For each build in progress: its thread, and a function that removes it from torch's versioner.
_unfinished: dict[object, tuple[int, Callable[[], None]]] = {}


def _forget_other_threads() -> None:
    """Forgets other threads' locks and builds in a forked child, where they will never finish."""
    _locks.clear()
    for key, (thread, forget) in list(_unfinished.items()):
        if thread != threading.get_ident():
            forget()
            del _unfinished[key]


os.register_at_fork(after_in_child=_forget_other_threads)


def _signature_of(jit_compile: Any, module: Any) -> inspect.Signature:
    signature = inspect.signature(jit_compile)
    # A client's wrapper hides the parameters, which load() has too.
    return inspect.signature(module.load) if "args" in signature.parameters else signature


def check_parameters(module: Any) -> None:
    missing = {*LOAD_PARAMETERS.split()} - {*_signature_of(module._jit_compile, module).parameters}
    if missing or module.JIT_EXTENSION_VERSIONER.entries is None:
        raise LookupError("this torch's _jit_compile() has parameters that torchmend does not know")


class _NoLock(contextlib.nullcontext):  # type: ignore[type-arg]
    """Replaces torch's lock, which waits for a dead owner for ever. The core has its own lease."""

    def try_acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def torch_lock(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> Any:
    return _NoLock() if isinstance(current.call, _Load) else original(*args, **kwargs)


class _Load(Call):
    def __init__(self, patcher: Patcher, arguments: dict[str, Any]) -> None:
        name, is_executable = arguments["name"], bool(arguments["is_standalone"])
        request = Request(name=name, is_executable=is_executable, is_first_call=name not in _called)
        super().__init__(patcher.module, request)
        self._patcher = patcher
        self._arguments = arguments
        self._load_error: Exception | None = None

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        directory = os.path.abspath(self._arguments["build_directory"])  # not a private one
        file = libraries.library_path(directory, self.request.name)
        self.request.directory, self.request.verbose = directory, bool(verbose)
        self.request.says_routes = bool(verbose)
        self.request.script = _calling_script()  # `torchmend patch` looks for the flags there
        with entered(None, is_stock=True):
            loaded = self.load(self.request, file, self._before_building, self._open)
        tally.note_call(self.request)
        if loaded.failed_at_load and not loaded.ok:
            raise self.failure(error_prefix, self._load_error) from None
        if not loaded.ok:
            cause = subprocess.CalledProcessError(1, ["ninja", "-v"], (loaded.log or "").encode())
            raise self.failure(error_prefix) from (cause if loaded.log else None)

    def explained(self, error: Exception) -> Exception:
        """The error to raise for one that came out of torch's function."""
        reraise_if_from_signal_handler(error)
        if not (mistake := mistake_in(self._arguments, error, _calling_script())):
            return passthrough.explained(self.module, self.request.name, error)
        self.blame(mistake)
        if type(error).__module__ == "torchmend":
            return self.failure(headline_of(error).partition("\n")[0])
        return self.failure(headline_of(error), error)

    def _before_building(self, checks_compiler: bool) -> list[Request]:
        """Runs the checks that torch makes before a build, which a cache hit does without."""
        checks: list[tuple[str, str, list[str]]] = [("ninja", "verify_ninja_availability", [])]
        if checks_compiler:
            compiler = os.environ.get("CXX", "c++")
            checks.append(("compiler", "get_compiler_abi_compatibility_and_version", [compiler]))
        for check, name, arguments in checks:
            try:
                self._patcher.original(name)(*arguments)
            except Exception as error:
                reraise_if_from_signal_handler(error)
                self.note_refusal(check, error)
        if (reason := tally.note_call(self.request, missed_cache=True)) and self.request.verbose:
            route = f"torchmend route for {self.request.name}: its guess was wasted, as {reason}\n"
            Console().echo(os.fsencode(route))
        return guesses.later_loads(self._patcher, self, {*_called, self._arguments["name"]})

    def _open(self, hashed_file: str, file: str, preload: list[str]) -> str | None:
        """Returns the text of the exception, if there is one."""
        shown = os.path.join(self._arguments["build_directory"], os.path.basename(file))
        torch_import = self._patcher.original("_import_module_from_library")
        is_module = self._arguments["is_python_module"]
        try:
            with entered(None):
                self.opened = [
                    libraries.open_library(torch_import, hashed_file, shown, preload, is_module)
                ]
        except Exception as error:
            reraise_if_from_signal_handler(error)
            self._load_error = _renamed(without_frames(error), hashed_file, file)
            return "\n".join(describe(each) for each in (error.__cause__, error) if each)
        return None


def _calling_script() -> str:
    frame = caller("torch")
    with contextlib.suppress(OSError):  # the working folder may have been deleted
        return os.path.abspath(frame.f_code.co_filename) if frame else ""
    return ""


def _renamed(error: Exception, hashed_file: str, file: str) -> Exception:
    error.args = tuple(
        each.replace(hashed_file, file) if isinstance(each, str) else each for each in error.args
    )
    if isinstance(error, ImportError):
        error.msg = str(error.args[0]) if error.args else error.msg
        error.path = file if error.path == hashed_file else error.path
    return error


def jit_compile(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> Any:
    signature = _signature_of(original, patcher.module)
    bound = bind(signature, args, kwargs)
    if bound is None or current.is_stock:
        return original(*args, **kwargs)  # gsplat depends on the text of torch's TypeError
    name = bound.arguments["name"]
    with _locks.setdefault(name, threading.RLock()):
        try:
            sources, with_sycl = bound.arguments["sources"], bound.arguments.get("with_sycl")
            listed = list(sources) if isinstance(sources, Collection) else []
            if not (with_sycl or passthrough.applies(patcher, listed)):
                return _load(patcher, original, bound)
        except Fault as fault:
            fault.tell()
        finally:
            _called.add(name)
        bound = bind(signature, args, kwargs)
        inline.take_over(None, bound.arguments)
        with _forgotten_on_failure(patcher.module, name, None):
            return passthrough.run(patcher, name, lambda: original(*bound.args, **bound.kwargs))


def _load(patcher: Patcher, original: Any, bound: inspect.BoundArguments) -> Any:
    arguments = bound.arguments
    name = arguments["name"]
    with own_work():
        call = _Load(patcher, arguments)
        call.request.inline_sources = inline.take_over(call, arguments)
        correct(call, arguments)
        call.request.paths = guesses.paths_in(arguments)
        directory = os.path.abspath(arguments["build_directory"])
    file = libraries.library_path(directory, name)
    libraries.failed.pop(file, None)
    try:
        with _forgotten_on_failure(patcher.module, name, call), entered(call):
            # Torch's newer lock makes its own folder, so making it is no repair.
            if hasattr(patcher.module, "FileLock"):
                with contextlib.suppress(OSError):
                    os.makedirs(directory, exist_ok=True)
            call.use_folder(directory)
            result = original(*bound.args, **bound.kwargs)
    except Fault:
        raise
    except Exception as error:
        failure = call.explained(error)
        libraries.note_failure(file, failure)
    else:
        call.conclude()
        return result
    try:
        raise failure.with_traceback(None)
    finally:
        del failure  # a cycle through its traceback would keep the caller's variables alive


@contextlib.contextmanager
def _forgotten_on_failure(module: Any, name: str, call: _Load | None) -> Any:
    """Undoes torch's note of a build that fails, or torch would skip the next attempt."""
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
