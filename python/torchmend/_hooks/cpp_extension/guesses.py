"""Has torch write the commands of the builds that are expected later, for the core to run ahead."""

from __future__ import annotations

import contextlib
import copy
import inspect
import os
from collections.abc import Iterator, Sequence
from typing import Any

from ..._api.faults import reraise_if_from_signal_handler
from ..core import Request
from ..patcher import Patcher
from . import tally
from .call import Call, entered
from .passthrough import is_foreign

_MOST_LOADS = 32

_guessed: set[tuple[int, str]] = set()  # the process and the ninja file


class Guess(Call):
    """Collects a request wherever torch or setuptools would run something."""

    is_dry = True

    def __init__(self, module: Any, request: Request) -> None:
        super().__init__(module, request)
        self.requests: list[Request] = []

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        self.note(directory, [])

    def note(self, directory: str, commands: list[list[str]]) -> None:
        request = self.request.copy()
        request.directory, request.commands = directory, commands
        self.requests.append(request)


@contextlib.contextmanager
def _best_effort() -> Iterator[None]:
    """Ignores an error in a guess. The real call will meet the same one, and report it."""
    try:
        yield
    except Exception as error:
        reraise_if_from_signal_handler(error)


def _may_guess(patcher: Patcher, call: Call) -> bool:
    """False if a client has patched torch, as its code must not run ahead of time."""
    return patcher.is_all_torchs() and call.may_look_ahead()


def write_load(call: Call, given: dict[str, Any], folder: str) -> None:
    """Has torch write the commands for these arguments of load(). `folder` must exist."""
    given = {**given, "build_directory": folder, "verbose": False}
    write = call.module._write_ninja_file_and_build_library
    parameters = inspect.signature(write).parameters
    arguments = {
        name: list(value or []) if name.startswith("extra_") else value
        for name, value in given.items()
        if name in parameters
    }
    with entered(call):
        write(**arguments)


def load_arguments(module: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    """All of load()'s arguments by name, with the sources as a list of strings."""
    bound = inspect.signature(module.load).bind(*args, **kwargs)
    bound.apply_defaults()
    sources = bound.arguments["sources"]
    sources = [sources] if isinstance(sources, str) else [os.fspath(each) for each in sources]
    return {**bound.arguments, "sources": sources}


def paths_in(given: dict[str, Any]) -> list[str]:
    folders = given.get("extra_include_paths") or []
    paths = [*(given["sources"] or []), *([folders] if isinstance(folders, str) else folders)]
    return [os.path.abspath(path) for path in paths]


def later_loads(patcher: Patcher, call: Call, called: set[str]) -> list[Request]:
    """The load() calls that follow `call` in the program's source, less those of `called` names."""
    module = patcher.module
    requests: list[Request] = []
    with _best_effort():
        if not _may_guess(patcher, call):
            return []
        from ..._ahead import later_calls

        for args, kwargs in later_calls(lambda function: function is module.load):
            if len(requests) == _MOST_LOADS:
                break
            with _best_effort():
                given = load_arguments(module, args, kwargs)
                if given["name"] not in called:
                    requests += _guess_load(call, given)
    return requests


def _guess_load(call: Call, given: dict[str, Any]) -> list[Request]:
    if (
        given["is_standalone"]
        or given.get("with_sycl")
        or is_foreign(call.module, given["sources"])
    ):
        return []
    guess = Guess(call.module, Request(paths=paths_in(given), script=call.request.script))
    guess.follows_gpu_query = call.request.torch_chose_archs
    write_load(guess, given, call.request.directory)
    (request,) = guess.requests
    mark = (os.getpid(), request.ninja_file)
    if mark in _guessed:
        return []
    _guessed.add(mark)
    beside = os.path.join(os.path.dirname(call.request.directory), request.name)
    request.directory = os.path.abspath(given["build_directory"] or beside)
    tally.note_guess(request)
    return [request]


def has_stock_compiler(command: Any) -> bool:
    """False if the project has hooked setuptools' compiler, as its code must not run ahead."""
    compiler = command.compiler
    methods = [getattr(compiler, name, None) for name in ("compile", "_compile", "_setup_compile")]
    return all(
        getattr(each, "__module__", "").startswith(("distutils.", "setuptools."))
        for each in (*methods, *filter(callable, vars(compiler).values()))
    )


def later_compiles(patcher: Patcher, checks: Call, command: Any) -> list[Request]:
    """What a BuildExtension will compile. The core passes over what is up to date or under way."""
    requests: list[Request] = []
    with _best_effort():
        is_one_build = command.use_ninja and len(command.extensions) < 2
        if command.parallel or is_one_build or not _may_guess(patcher, checks):
            return []
        for extension in command.extensions:
            with _best_effort():
                requests += _guess_extension(checks, command, copy.deepcopy(extension))
    for request in requests[1:]:  # the first is the build that starts the others
        tally.note_guess(request)
    return requests


def _guess_extension(checks: Call, command: Any, extension: Any) -> list[Request]:
    guess = Guess(checks.module, checks.request.copy())
    guess.request.name = extension.name
    paths = [*extension.sources, *extension.include_dirs]
    guess.request.paths = [os.path.abspath(str(path)) for path in paths]
    os.makedirs(command.build_temp, exist_ok=True)  # for torch's ninja file
    # setuptools remembers the folders that it has made, and would not make them a second time.
    with entered(guess), _without_folders(command.compiler):
        command.compiler.compile(
            sorted(extension.sources),
            output_dir=command.build_temp,
            macros=[*extension.define_macros, *((name,) for name in extension.undef_macros)],
            include_dirs=extension.include_dirs,
            debug=command.debug,
            extra_postargs=extension.extra_compile_args or [],
            depends=extension.depends,
        )
    return guess.requests


@contextlib.contextmanager
def _without_folders(compiler: Any) -> Iterator[None]:
    compiler.mkpath = lambda *args, **kwargs: None
    try:
        yield
    finally:
        del compiler.mkpath
