"""Has torch write the commands of a build that is never run."""

from __future__ import annotations

import contextlib
import copy
import importlib
import os
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from ..._api.faults import own_work
from ..._api.session import without_repairs
from ..._core import Report, Request, merged
from .. import TARGET
from . import is_patched, patch, unpatch, will_take_over
from .call import Call, entered
from .guesses import load_arguments, paths_in, write_load
from .passthrough import is_foreign
from .setup_py import Build
from .toolkit import corrections_in


@contextlib.contextmanager
def patched_module() -> Iterator[Any]:
    """Raises ImportError without torch. After uninstall(), torch is patched just for the check.

    Repairs count only if the real build will get them.
    """
    module = sys.modules.get(TARGET) or _import_without_cuda()
    was_patched = is_patched()
    with contextlib.nullcontext() if will_take_over() else without_repairs():
        with own_work():
            patch(module)
        try:
            yield module
        finally:
            if not was_patched:
                unpatch()


def _import_without_cuda() -> Any:
    """Imports cpp_extension, whose own call of torch.cuda.is_available() would break fork()."""
    cuda: Any = importlib.import_module("torch").cuda
    is_available, thread = cuda.is_available, threading.get_ident()
    cuda.is_available = lambda: threading.get_ident() == thread or is_available()
    try:
        return importlib.import_module(TARGET)
    finally:
        cuda.is_available = is_available


class _Check(Call):
    is_dry = True

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        self.reports += corrections_in(self.request.ninja_file)
        self.request.directory = directory
        with own_work():
            self.reports.append(self.session.check(self.request))


def check_load(module: Any, keywords: dict[str, Any]) -> Report:
    given = load_arguments(module, (), {"name": "extension", **keywords})
    if not given["sources"]:
        raise ValueError("preflight() needs at least one source")
    if is_foreign(module, given["sources"]):
        return merged([])
    request = Request(is_executable=bool(given["is_standalone"]), paths=paths_in(given))
    call = _Check(module, request)
    folder = given["build_directory"]
    write_load(call, given, folder if folder and os.path.isdir(folder) else tempfile.gettempdir())
    return merged(call.reports).as_proposed()


def check_extensions(module: Any, extensions: Sequence[Any]) -> Report:
    import setuptools

    if not extensions or is_foreign(module, [path for each in extensions for path in each.sources]):
        return merged([])
    checks = Build(module)
    checks.is_dry = True
    with tempfile.TemporaryDirectory(dir=checks.session.work_folder()) as scratch, entered(checks):
        distribution = setuptools.Distribution({"ext_modules": copy.deepcopy(list(extensions))})
        distribution.verbose = False
        command = module.BuildExtension(distribution)
        command.build_temp = command.build_lib = scratch
        command.force = True
        command.ensure_finalized()
        with _quiet_distutils():
            command.run()
    return merged(checks.reports).as_proposed()


@contextlib.contextmanager
def _quiet_distutils() -> Iterator[None]:
    import logging

    thread = threading.get_ident()

    def is_anothers(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logging.root.addFilter(is_anothers)
    try:
        yield
    finally:
        logging.root.removeFilter(is_anothers)
