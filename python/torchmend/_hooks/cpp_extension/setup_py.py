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

from ..._api.faults import Fault, own_work
from ..._api.notices import Console
from ..._core import ExtensionBuild, Report, Request, TorchCheck, merged
from ..._protocol import channel
from ..._toolchain.download import Fetcher
from ..patcher import Patcher
from ..script_frame import running_setup_script
from . import guesses, passthrough
from .call import Call, current, entered
from .toolkit import corrections_in


def attach(patcher: Patcher) -> None:
    # Asking a newer torch for BuildExtension by name imports setuptools' commands, which is slow.
    command = vars(patcher.module).get("_BUILD_EXTENSION_CLASS") or patcher.module.BuildExtension
    patcher.wrap("build_extensions", functools.partial(_build_extensions, patcher), owner=command)
    patcher.wrap("_check_cuda_version", _check_cuda_version)


class Build(Call):
    """One extension, or the checks that torch makes before the first."""

    defers_checks = False

    def __init__(self, module: Any, extension: Any = None, parent: Build | None = None) -> None:
        super().__init__(module, parent.request.copy() if parent else Request(is_jit=False))
        self.request.name = extension.name if extension else ""
        self.core = ExtensionBuild(self.session)
        self.extension = extension
        self.library = ""
        self.guess: Callable[[], list[Request]] | None = None  # until the first extension comes
        self.expected: guesses.Expected = parent.expected if parent else guesses.Expected()
        self.earlier = [] if parent is None else parent.reports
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
        request.earlier_repairs = merged([*self.earlier, *self.reports]).repairs
        request.commands = [argv] if argv else []
        self.reports += corrections_in(" ".join(argv) if argv else request.ninja_file)
        with own_work():
            self.core.look_ahead(self.expected.to_start(request))
            report = self._run(request)
            fetcher = Fetcher(self.session, request)
            while fetcher.has_fetched_for(report):
                report = self._run(request)
        self.reports.append(report)
        return self.is_dry or report.ok

    def _run(self, request: Request) -> Report:
        return self.core.check(request) if self.is_dry else self.core.run(request, Console())


def _check_cuda_version(original: Any, *args: Any, **kwargs: Any) -> None:
    call = current.call
    try:
        original(*args, **kwargs)
    except Exception as error:
        if call is None:
            raise
        # With no working compiler, torch takes its version for 0 and calls that too old.
        if "compiler" not in call.refusals or "minimum required" not in str(error):
            call.refuse(TorchCheck.toolkit_version, error)


def _build_extensions(patcher: Patcher, original: Any, command: Any) -> Any:
    sources = [source for extension in command.extensions for source in extension.sources]
    if current.is_stock:
        return original(command)
    if passthrough.is_foreign(patcher.module, sources) or not patcher.was_torchs(
        "_run_ninja_build"
    ):
        return passthrough.run(patcher, "extension", lambda: original(command))
    checks = current.call if isinstance(current.call, Build) else Build(patcher.module)
    script = running_setup_script()
    checks.request.script = os.path.abspath(script.f_globals["__file__"] if script else "setup.py")
    checks.request.project_sources = [os.path.abspath(source) for source in sources]
    if not checks.is_dry and guesses.has_stock_compiler(command):
        checks.guess = functools.partial(guesses.later_compiles, patcher, checks, command)
    if not checks.is_dry and channel.RUNNER in os.environ:
        _start_afresh_for_another_torch(command)
    compiler = command.compiler
    spawn = "call" if hasattr(compiler, "call") else "spawn"  # renamed in setuptools 83
    with contextlib.ExitStack() as stack:
        for owner, name, handler in (
            (
                command,
                "build_extension",
                functools.partial(_build_extension, checks, command),
            ),
            (compiler, spawn, functools.partial(_spawn, spawn)),
            (compiler, "object_filenames", _object_filenames),
        ):
            stack.enter_context(_wrapped(owner, name, handler))
        stack.enter_context(entered(checks))
        return original(command)


def _start_afresh_for_another_torch(command: Any) -> None:
    """setuptools and ninja go by file times, and a newly installed torch may have old ones."""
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


def _build_extension(checks: Build, command: Any, original: Any, extension: Any) -> Any:
    from ..._api.errors import BuildError

    # Only now has torch added its flags to every extension.
    guess, checks.guess = checks.guess, None
    if guess is not None:
        checks.expected.requests = guess()
    build = Build(checks.module, extension, checks)
    build.library = os.path.basename(command.get_ext_fullpath(extension.name))
    paths = [*extension.sources, *extension.include_dirs]
    build.request.paths = [os.path.abspath(path) for path in paths]
    try:
        with entered(build):
            result = _run_passes(build, command, functools.partial(original, extension))
    except Fault as fault:
        if build.is_dry:
            raise
        fault.tell()
    except Exception as error:
        if isinstance(error, BuildError) or all(report.ok for report in build.reports):
            raise
        # setuptools has made its own error of a failed command; `optional=True` goes by its type.
        raise build.failure("", error) from None
    else:
        checks.reports += build.reports
        if not build.is_dry:
            checks.conclude()
        return result
    if "toolkit_version" in checks.refusals:
        raise checks.refusals["toolkit_version"]
    with entered(None, is_stock=True):
        return original(extension)


def _run_passes(build: Build, command: Any, run: Callable[[], Any]) -> Any:
    """Has setuptools build the extension, as often as the core asks."""
    was_forced = command.force
    try:
        while True:
            earlier = len(build.reports)
            try:
                result = run()
            except Exception:
                if not build.core.needs_another_pass(False):
                    raise
                del build.reports[earlier:]
            else:
                if not build.core.needs_another_pass(True):
                    return result
            command.force = True
    finally:
        command.force = was_forced


def _spawn(style: str, original: Any, command: Any, **kwargs: Any) -> Any:
    build = current.call
    argv = [os.fsdecode(word) for word in command]
    if isinstance(build, guesses.Guess):
        return build.note(os.getcwd(), [argv])
    if not isinstance(build, Build) or kwargs.get("env") or "-o" not in argv:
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
    if not isinstance(build, Build):
        return objects
    distinct, report = build.core.make_objects_distinct(
        [*map(os.fspath, sources)], [*map(os.fspath, objects)]
    )
    build.reports.append(report)
    return distinct if report.repairs else objects
