"""`BuildExtension`. Each command that setuptools would spawn, and each ninja run, is one plan."""

from __future__ import annotations

import contextlib
import functools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .. import _core
from .._notices import Console
from .._outcomes import Fields
from . import passthrough
from .call import Call, Fault, current, entered, own_work
from .seams import Seams
from .toolkit import corrections_in

_DISTINCT_OBJECTS = {
    "code": "duplicate-object",
    "grade": "safe",
    "cause": "two sources would be compiled to the same object file",
    "description": "gave each source an object file of its own",
    "permanent_fix": "give the sources different base names",
    "outcome": "applied",
}


def attach(seams: Seams) -> None:
    # Asking a newer torch for BuildExtension by name imports setuptools' commands, which is slow.
    command = vars(seams.module).get("_BUILD_EXTENSION_CLASS") or seams.module.BuildExtension
    seams.wrap("build_extensions", functools.partial(_build_extensions, seams), owner=command)
    seams.wrap("_check_cuda_version", _check_cuda_version)


class Build(Call):
    """One extension, or the checks that torch makes before the first."""

    defers_checks = False

    def __init__(self, module: Any, extension: Any = None, parent: Call | None = None) -> None:
        super().__init__(module, name=extension.name if extension else "", is_jit=False)
        self.extension = extension
        self.library = ""
        if parent is not None:
            self.is_dry = parent.is_dry
            self.refusals.update(parent.refusals)
            self.request = {**parent.request, **self.request}

    def takes_over(self, commands: str) -> bool:
        """A project's feature probes, such as has_function(), must get the machine's own answer."""
        if self.is_dry or self.refusals.keys() & {"architectures", "toolkit", "paths"}:
            return True  # torch's commands are incomplete, and only the core can fill them in
        if self.extension is None:
            return False
        names = [self.library, *map(os.path.basename, self.extension.sources)]
        return any(name in commands.replace("$ ", " ") for name in names)

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        text = os.fsdecode(self.request["ninja_file"])
        if not self.run_plan(text, directory=directory, verbose=verbose):
            raise self.failure(error_prefix) from None

    def run_plan(self, commands_text: str, **plan: Any) -> bool:
        request = {**self.request, **plan}
        self.reports += corrections_in(commands_text)
        with own_work():
            if self.is_dry:
                self.reports.append(self.session.check(request))
            else:
                self.reports.append(self.session.build(request, Console()))
        return self.is_dry or bool(self.reports[-1]["ok"])


def _check_cuda_version(original: Any, *args: Any, **kwargs: Any) -> None:
    call = current.call
    try:
        original(*args, **kwargs)
    except Exception as error:
        if call is None:
            raise
        # With no working compiler, torch takes its version for 0 and calls that too old.
        if "compiler" not in call.refusals or "minimum required" not in str(error):
            call.refuse("toolkit_version", error)


def _build_extensions(seams: Seams, original: Any, command: Any) -> Any:
    sources = [source for extension in command.extensions for source in extension.sources]
    if current.is_stock:
        return original(command)
    if passthrough.is_foreign(seams.module, sources) or not seams.was_torchs("_run_ninja_build"):
        return passthrough.run(seams, "extension", lambda: original(command))
    checks = current.call if isinstance(current.call, Build) else Build(seams.module)
    compiler = command.compiler
    spawn = "call" if hasattr(compiler, "call") else "spawn"  # renamed in setuptools 83
    with contextlib.ExitStack() as stack:
        for owner, name, handler in (
            (command, "build_extension", functools.partial(_build_extension, checks, command)),
            (compiler, spawn, functools.partial(_spawn, spawn)),
            (compiler, "object_filenames", _object_filenames),
        ):
            stack.enter_context(_wrapped(owner, name, handler))
        stack.enter_context(entered(checks))
        return original(command)


@contextlib.contextmanager
def _wrapped(owner: Any, name: str, handler: Any) -> Iterator[None]:
    own = vars(owner).get(name)
    setattr(owner, name, functools.partial(handler, getattr(owner, name)))
    try:
        yield
    finally:
        delattr(owner, name) if own is None else setattr(owner, name, own)


def _build_extension(checks: Build, command: Any, original: Any, extension: Any) -> Any:
    from .._errors import BuildError

    build = Build(checks.module, extension, checks)
    build.library = os.path.basename(command.get_ext_fullpath(extension.name))
    paths = [*extension.sources, *extension.include_dirs]
    build.request["paths"] = [os.path.abspath(path) for path in paths]
    try:
        with entered(build):
            result = original(extension)
            if build.session.start_second_round():
                _build_again(build, command, lambda: original(extension))
    except Fault as fault:
        if build.is_dry:
            raise
        fault.tell()
    except Exception as error:
        if isinstance(error, BuildError) or all(report["ok"] for report in build.reports):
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


def _build_again(build: Build, command: Any, run: Callable[[], object]) -> None:
    """The library could not be loaded here. If another compiler fails, the first result returns."""
    was_forced, command.force = command.force, True
    first_reports = list(build.reports)
    try:
        run()
    except Exception:
        build.session.give_up_second_round()
        build.reports = first_reports
        run()
    finally:
        command.force = was_forced


def _spawn(style: str, original: Any, command: Any, **kwargs: Any) -> Any:
    build = current.call
    argv = [os.fsdecode(word) for word in command]
    if not isinstance(build, Build) or kwargs.get("env") or "-o" not in argv:
        return original(command, **kwargs)
    if not build.takes_over(" ".join(argv)):
        return original(command, **kwargs)
    if build.run_plan(" ".join(argv), commands=[argv], directory=os.getcwd(), verbose=True):
        return None
    if style == "call":
        raise subprocess.CalledProcessError(1, argv)
    errors = sys.modules.get("distutils.errors") or sys.modules["setuptools._distutils.errors"]
    raise errors.DistutilsExecError(f"command {argv[0]!r} failed with exit code 1")


def _object_filenames(original: Any, sources: Any, *args: Any, **kwargs: Any) -> Any:
    """x.cpp and x.cu both become x.o, and without ninja one silently overwrites the other."""
    objects = original(sources, *args, **kwargs)
    build = current.call
    has_clash = len(set(objects)) < len(set(sources)) == len(objects)
    if build is None or not has_clash or not build.session.may_repair():
        return objects
    report: Fields = {"ok": True, "diagnostics": [], "repairs": [_DISTINCT_OBJECTS]}
    build.reports.append(report)
    return _core.distinct_outputs([os.fspath(each) for each in objects])
