"""Builds that torch runs itself, and errors that torch raises: these are only explained."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Callable, Sequence
from typing import Any

from ..._api.faults import reraise_if_from_signal_handler
from ..._api.notices import Console
from ..core import note_stock_build
from ..patcher import Patcher
from .call import Call, describe, entered, headline_of


def is_foreign(module: Any, sources: Sequence[Any]) -> bool:
    """True for ROCm and SYCL builds, which are left to torch."""
    is_rocm = getattr(module.torch.version, "hip", None) is not None
    return is_rocm or any(str(source).endswith(".sycl") for source in sources)


def applies(patcher: Patcher, sources: Sequence[Any]) -> bool:
    # A client that had put its own way of running ninja in place keeps it.
    return is_foreign(patcher.module, sources) or not patcher.was_torchs("_run_ninja_build")


def run(patcher: Patcher, name: str, build: Callable[[], Any]) -> Any:
    try:
        with entered(None, is_stock=True):
            result = build()
    except Exception as error:
        failure = explained(patcher.module, name, error)
    else:
        note_stock_build()
        return result
    try:
        raise failure
    finally:
        del failure  # a cycle through its traceback would keep the caller's variables alive


def run_ninja_aloud(module: Any, directory: str, error_prefix: str) -> None:
    """Runs ninja as torch does when verbose, but also keeps the output for the diagnosis."""
    jobs = module._get_num_workers(True)
    command = ["ninja", "-v", *([] if jobs is None else ["-j", str(jobs)])]
    output = bytearray()
    with subprocess.Popen(
        command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as ninja:
        assert ninja.stdout is not None
        try:
            while chunk := os.read(ninja.stdout.fileno(), 1 << 16):
                Console().echo(chunk)
                output += chunk
        except BaseException:
            ninja.terminate()
            raise
    if ninja.returncode != 0:
        cause = subprocess.CalledProcessError(ninja.returncode, command, bytes(output))
        raise RuntimeError(error_prefix) from cause


def explained(module: Any, name: str, error: Exception) -> Exception:
    """Turns an error of the build into a BuildError. Any other, such as a TypeError, stays."""
    from ..._api.errors import BuildError

    reraise_if_from_signal_handler(error)
    output = getattr(error.__cause__, "output", None)
    is_about_build = isinstance(error, (OSError, ImportError, subprocess.SubprocessError))
    if isinstance(error, BuildError) or not (output or is_about_build):
        return error
    # Newer torch says only that it could not load a library, and leaves the reason to the cause.
    told = "\n".join(describe(each) for each in (error.__cause__, error) if each is not None)
    log = output if isinstance(output, bytes) else told.encode(errors="replace")
    with contextlib.suppress(Exception):
        call = Call(module)
        call.name = name
        if not (call.explain(name or "extension", log) or output):
            return error
        if not output:
            return call.failure(headline_of(error), error)
        failure = call.failure(str(error).partition(": ")[0])
        failure.__cause__ = error.__cause__
        return failure
    return error
