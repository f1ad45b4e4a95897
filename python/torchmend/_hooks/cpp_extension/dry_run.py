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
from ..._api.report import Report
from .. import CPP_EXTENSION
from ..core import Request, without_repairs
from . import patch, patcher_in_use, unpatch
from .arguments import correct
from .call import Call, entered
from .guesses import load_arguments, paths_in, write_load
from .passthrough import is_foreign
from .setup_py import Extension


@contextlib.contextmanager
def patched_module() -> Iterator[Any]:
    """Yields cpp_extension, patched at least for this check. Raises ImportError without torch.

    The check assumes repairs only if the real build will get them.
    """
    module = sys.modules.get(CPP_EXTENSION) or _import_without_cuda()
    patcher = patcher_in_use()
    will_take_over = patcher is not None and patcher.was_torchs("_run_ninja_build")
    with contextlib.nullcontext() if will_take_over else without_repairs():
        with own_work():
            patch(module)
        try:
            yield module
        finally:
            if patcher is None:
                unpatch()


def _import_without_cuda() -> Any:
    """Imports cpp_extension, whose own call of torch.cuda.is_available() would break fork()."""
    cuda: Any = importlib.import_module("torch").cuda
    is_available, thread = cuda.is_available, threading.get_ident()
    cuda.is_available = lambda: threading.get_ident() == thread or is_available()
    try:
        return importlib.import_module(CPP_EXTENSION)
    finally:
        cuda.is_available = is_available


class _Check(Call):
    is_dry = True

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        self.request.directory = directory
        self.check(self.request)


def check_load(module: Any, keywords: dict[str, Any]) -> Report:
    keywords, corrections = {"name": "extension", **keywords}, Call(module)
    correct(corrections, keywords)
    given = load_arguments(module, (), keywords)
    if not given["sources"]:
        raise ValueError("preflight() needs at least one source")
    if is_foreign(module, given["sources"]):
        return Report(True)
    request = Request(is_executable=bool(given["is_standalone"]), paths=paths_in(given))
    call = _Check(module, request)
    call.adopt(corrections)
    folder = given["build_directory"]
    write_load(call, given, folder if folder and os.path.isdir(folder) else tempfile.gettempdir())
    return call.proposal()


def check_extensions(module: Any, extensions: Sequence[Any]) -> Report:
    import setuptools

    if not extensions or is_foreign(module, [path for each in extensions for path in each.sources]):
        return Report(True)
    checks = Extension(module)
    checks.is_dry = True
    with checks.private_folder() as scratch, entered(checks):
        distribution = setuptools.Distribution({"ext_modules": copy.deepcopy(list(extensions))})
        distribution.verbose = False
        command = module.BuildExtension(distribution)
        command.build_temp = command.build_lib = scratch
        command.force = True
        command.ensure_finalized()
        with _quiet_distutils():
            command.run()
    return checks.proposal()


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
