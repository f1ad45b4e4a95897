"""`BuildExtension`. Each command that setuptools would spawn, and each ninja run, is one plan."""

from __future__ import annotations

import contextlib
import functools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..._api.faults import Fault
from ..._api.frames import file_of, running_setup_script
from ..._protocol import has
from ..core import Request, TorchCheck
from ..patcher import Patcher
from . import guesses, passthrough, tally, toolkit
from .call import Call, current, entered


class Extension(Call):
    """One extension, or the checks that torch makes before the first."""

    defers_checks = False

    def __init__(self, module: Any, extension: Any = None, parent: Extension | None = None) -> None:
        super().__init__(module, parent.request.copy() if parent else Request(is_jit=False), parent)
        self.name = self.request.name = extension.name if extension else ""
        self.extension = extension
        self.library = ""
        self.guess: Callable[[], list[Request]] | None = None  # called before the first extension
        if parent is not None:
            self.is_dry = parent.is_dry
            self.refusals.update(parent.refusals)

    def takes_over(self, commands: str) -> bool:
        """False for a project's probes, such as has_function(), which must not be repaired."""
        if self.is_dry or self.refusals.keys() & {"architectures", "toolkit", "paths"}:
            return True  # torch's commands are incomplete, and only the core can fill them in
        if self.extension is None:
            return False
        names = [self.library, *map(os.path.basename, self.extension.sources)]
        return any(name in commands.replace("$ ", " ") for name in names)

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        if not self.run_plan(directory, verbose):
            raise self.failure(error_prefix) from None

    def run_plan(self, directory: str, verbose: bool, argv: list[str] | None = None) -> bool:
        """Runs one command, or else the request's ninja file."""
        request = self.request.copy()
        request.directory, request.verbose = directory, bool(verbose)
        commands = [argv] if argv else []
        request.commands = commands
        tally.note_call(request)
        return self.compile(request, commands, is_dry=self.is_dry)


def check_cuda_version(patcher: Patcher, original: Any, *args: Any, **kwargs: Any) -> None:
    call = current.call
    try:
        original(*args, **kwargs)
    except Exception as error:
        if call is None:
            raise
        # With no working compiler, torch takes its version for 0 and calls that too old.
        if "compiler" not in call.refusals or "minimum required" not in str(error):
            call.refuse(TorchCheck.toolkit_version, error)


def build_extensions(patcher: Patcher, original: Any, command: Any) -> Any:
    sources = [source for extension in command.extensions for source in extension.sources]
    if current.is_stock:
        return original(command)
    if passthrough.applies(patcher, sources):
        return passthrough.run(patcher, "", lambda: original(command))
    checks = current.call if isinstance(current.call, Extension) else Extension(patcher.module)
    checks.request.script = os.path.abspath(file_of(running_setup_script()) or "setup.py")
    # Torch always asks for verbose output, so only `setup.py -v` shows that the user wants it.
    checks.request.says_routes = command.distribution.verbose > 1
    package = command.distribution
    checks.request.package = f"{package.get_name()}=={package.get_version()}"
    checks.request.project_sources = [os.path.abspath(source) for source in sources]
    if not checks.is_dry and guesses.has_stock_compiler(command):
        checks.guess = functools.partial(guesses.later_compiles, patcher, checks, command)
    if not checks.is_dry and has("runner"):
        _start_afresh_for_another_torch(command)
    compiler = command.compiler
    toolkit.fill_in_empty_cxx(checks, compiler)
    spawn = "call" if hasattr(compiler, "call") else "spawn"  # renamed in setuptools 83
    build_extension = functools.partial(_build_extension, checks, command)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_wrapped(command, "build_extension", build_extension))
        stack.enter_context(_wrapped(compiler, spawn, functools.partial(_spawn, spawn)))
        stack.enter_context(_wrapped(compiler, "object_filenames", _object_filenames))
        stack.enter_context(entered(checks))
        return original(command)


def _start_afresh_for_another_torch(command: Any) -> None:
    """Forces a full build if torch has changed. File times would not show that reliably."""
    folder, version = Path(command.build_temp), str(sys.modules["torch"].__version__)
    stamp = folder / ".torchmend-torch"
    with contextlib.suppress(OSError):
        if not stamp.exists() or stamp.read_text() != version:
            command.force = True
            (folder / ".ninja_log").unlink(missing_ok=True)
            # Should this build fail, the next one must not take these for up to date.
            for extension in command.extensions:
                library = Path(command.get_ext_fullpath(extension.name))
                if library.exists():
                    os.utime(library, (0, 0))
            folder.mkdir(parents=True, exist_ok=True)
            stamp.write_text(version)


@contextlib.contextmanager
def _wrapped(owner: Any, name: str, handler: Any) -> Iterator[None]:
    own = vars(owner).get(name)
    setattr(owner, name, functools.partial(handler, getattr(owner, name)))
    try:
        yield
    finally:
        delattr(owner, name) if own is None else setattr(owner, name, own)


def _build_extension(checks: Extension, command: Any, original: Any, extension: Any) -> Any:
    from ..._api.errors import BuildError

    # Only now has torch added its flags to every extension.
    guess, checks.guess = checks.guess, None
    if guess is not None:
        checks.expect(guess())
    build = Extension(checks.module, extension, checks)
    build.library = os.path.basename(command.get_ext_fullpath(extension.name))
    paths = [*extension.sources, *extension.include_dirs]
    # setuptools makes text of any include folder, even of a list that was meant to be several.
    build.request.paths = [os.path.abspath(str(path)) for path in paths]
    try:
        with entered(build):
            result = original(extension)
    except Fault as fault:
        if build.is_dry:
            raise
        fault.tell()
    except Exception as error:
        if isinstance(error, BuildError) or build.ok:
            raise
        # setuptools has made its own error of a failed command; `optional=True` goes by its type.
        if build.conclude() == "undefined-symbol":  # its text would say that the linker has failed
            raise build.error("Error linking the extension", error, extension.name) from None
        raise build.failure("", error) from None
    else:
        build.end_extension()
        if not build.is_dry:
            checks.conclude()
        return result
    if "toolkit_version" in checks.refusals:
        raise checks.refusals["toolkit_version"]
    with entered(None, is_stock=True):
        return original(extension)


def _spawn(style: str, original: Any, command: Any, **kwargs: Any) -> Any:
    build = current.call
    argv = [os.fsdecode(word) for word in command]
    if isinstance(build, guesses.Guess):
        return build.note(os.getcwd(), [argv])
    if not isinstance(build, Extension) or kwargs.get("env") or "-o" not in argv:
        return original(command, **kwargs)
    if not build.takes_over(" ".join(argv)):
        return original(command, **kwargs)
    if build.run_plan(os.getcwd(), True, argv):
        return None
    if style == "call":
        raise subprocess.CalledProcessError(1, argv)
    errors = sys.modules.get("distutils.errors") or sys.modules["setuptools._distutils.errors"]
    raise errors.DistutilsExecError(f"command {argv[0]!r} failed with exit code 1")


def _object_filenames(original: Any, sources: Any, *args: Any, **kwargs: Any) -> Any:
    objects = original(sources, *args, **kwargs)
    build = current.call
    if not isinstance(build, Extension):
        return objects
    return build.distinct_objects([*map(os.fspath, sources)], [*map(os.fspath, objects)]) or objects
