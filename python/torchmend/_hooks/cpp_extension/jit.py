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

from ..._api.faults import Fault, own_work, reraise_if_from_signal_handler, without_frames
from ..._api.notices import Console
from ..._api.session import working_directory
from ..._core import LoadJob, LoadResult, OpenLibrary, Request
from ..._toolchain.download import Fetcher
from ..patcher import Patcher, bind
from . import folders, guesses, inline, libraries, passthrough
from .call import Call, current, describe, entered
from .toolkit import corrections_in

_NEEDED = {"name", "sources", "build_directory", "is_python_module", "is_standalone", "verbose"}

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


def attach(patcher: Patcher) -> None:
    module = patcher.module
    signature = inspect.signature(module._jit_compile)
    if "args" in signature.parameters:  # a client's wrapper; load() has the same parameters
        signature = inspect.signature(module.load)
    if not _NEEDED.issubset(signature.parameters) or module.JIT_EXTENSION_VERSIONER.entries is None:
        raise LookupError("this torch's _jit_compile() has parameters that torchmend does not know")
    patcher.wrap("_jit_compile", functools.partial(_jit_compile, patcher, signature))
    lock = "FileLock" if hasattr(module, "FileLock") else "FileBaton"
    patcher.wrap(lock, _torch_lock)


class _NoLock(contextlib.nullcontext):  # type: ignore[type-arg]
    """Replaces torch's lock, which waits for a dead owner for ever. The core has its own lease."""

    def try_acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _torch_lock(original: Any, *args: Any, **kwargs: Any) -> Any:
    return _NoLock() if isinstance(current.call, _Load) else original(*args, **kwargs)


class _Load(Call):
    def __init__(self, patcher: Patcher, arguments: dict[str, Any]) -> None:
        name, is_executable = arguments["name"], bool(arguments["is_standalone"])
        request = Request(name=name, is_executable=is_executable, is_first_call=name not in _called)
        super().__init__(patcher.module, request)
        self._patcher = patcher
        self._arguments = arguments
        self._load_error: Exception | None = None
        self.has_mapped = False

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        directory = os.path.abspath(self._arguments["build_directory"])  # ninja's may be private
        file = libraries.library_path(directory, self.request.name)
        if not self.request.is_executable and (
            file in libraries.mapped or self.session.is_mapped(file)
        ):
            return
        self.request.directory, self.request.verbose = directory, bool(verbose)
        self.request.script = _calling_file()
        self.reports += corrections_in(self.request.ninja_file)
        with own_work(), entered(None, is_stock=True):
            result = self._run_job()
            fetcher = Fetcher(self.session, self.request)
            while fetcher.has_fetched_for(result.report):
                self.request.is_first_call = False  # or another rank's failure would be taken over
                result = self._run_job()
        report = result.report
        self.reports.append(report)
        if result.mapped and not self.request.is_executable:
            self.has_mapped = True
            libraries.mapped[file] = result
        if report.ok:
            return
        if report.failed_at_load:
            raise self.failure(error_prefix, self._load_error) from None
        cause = subprocess.CalledProcessError(1, ["ninja", "-v"], (report.log or "").encode())
        raise self.failure(error_prefix) from (cause if report.log else None)

    def _run_job(self) -> LoadResult:
        """Does what the core asks for, until it has a result."""
        with contextlib.closing(LoadJob(self.session, self.request, Console())) as job:
            need = job.resume(None)
            while not isinstance(need, LoadResult):
                if isinstance(need, OpenLibrary):
                    need = job.resume(self._open(need))
                else:
                    self._run_torch_checks(need.checks_compiler)
                    called = {*_called, self._arguments["name"]}
                    job.look_ahead(guesses.later_loads(self._patcher, self, called))
                    need = job.resume(None)
            return need

    def _run_torch_checks(self, checks_compiler: bool) -> None:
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

    def _open(self, need: OpenLibrary) -> str | None:
        """Gives the text of the exception, if there is one."""
        shown = os.path.join(self._arguments["build_directory"], os.path.basename(need.file))
        torch_import = self._patcher.original("_import_module_from_library")
        is_module = self._arguments["is_python_module"]
        try:
            with entered(None):
                self.opened = [
                    libraries.open_library(
                        torch_import, need.hashed_file, shown, need.preload, is_module
                    )
                ]
        except Exception as error:
            reraise_if_from_signal_handler(error)
            self._load_error = _renamed(without_frames(error), need.hashed_file, need.file)
            return "\n".join(describe(each) for each in (error.__cause__, error) if each)
        return None


def _calling_file() -> str:
    """The file that called load(), in which `torchmend patch` looks for its flags."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("torch", "torchmend"):
            return os.path.normpath(os.path.join(working_directory(), frame.f_code.co_filename))
        frame = frame.f_back
    return ""


def _renamed(error: Exception, hashed_file: str, file: str) -> Exception:
    error.args = tuple(
        each.replace(hashed_file, file) if isinstance(each, str) else each for each in error.args
    )
    if isinstance(error, ImportError):
        error.msg = str(error.args[0]) if error.args else error.msg
        error.path = file if error.path == hashed_file else error.path
    return error


def _jit_compile(
    patcher: Patcher, signature: inspect.Signature, original: Any, *args: Any, **kwargs: Any
) -> Any:
    bound = bind(signature, args, kwargs)
    if bound is None or current.is_stock:
        return original(*args, **kwargs)  # gsplat reads torch's own TypeError
    name = bound.arguments["name"]
    with _locks.setdefault(name, threading.RLock()):
        try:
            if not passthrough.applies(patcher, bound.arguments):
                return _load(patcher, original, bound)
        except Fault as fault:
            fault.tell()
        finally:
            _called.add(name)
        bound = bind(signature, args, kwargs)
        inline.take_over(session=None, arguments=bound.arguments)
        with _forgotten_on_failure(patcher.module, name, None):
            return passthrough.run(patcher, name, lambda: original(*bound.args, **bound.kwargs))


def _load(patcher: Patcher, original: Any, bound: inspect.BoundArguments) -> Any:
    arguments = bound.arguments
    name = arguments["name"]
    with own_work():
        call = _Load(patcher, arguments)
        call.request.inline_sources = inline.take_over(call.session, arguments)
        call.request.paths = guesses.paths_in(arguments)
        directory = os.path.abspath(arguments["build_directory"])
    file = libraries.library_path(directory, name)
    libraries.failed.pop(file, None)
    try:
        with _forgotten_on_failure(patcher.module, name, call), entered(call):
            call.reports.append(folders.prepare(call.session, directory))
            result = original(*bound.args, **bound.kwargs)
    except Fault:
        raise
    except Exception as error:
        failure = passthrough.explained(patcher.module, name, error, arguments["sources"])
        libraries.note_failure(file, failure)
    else:
        call.conclude()
        return result
    try:
        raise failure.with_traceback(None)
    finally:
        del failure  # its traceback holds this frame, and so the caller's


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
