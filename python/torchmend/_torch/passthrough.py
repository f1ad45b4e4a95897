"""Builds that torch runs itself, and errors that torch raises: these are only explained."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Callable, Sequence
from typing import Any

from .._notices import Console
from .._outcomes import newest
from .call import Call, describe, entered, headline_of, reraise_if_from_signal_handler
from .seams import Seams


def is_foreign(module: Any, sources: Sequence[Any]) -> bool:
    """ROCm and SYCL."""
    is_rocm = getattr(module.torch.version, "hip", None) is not None
    return is_rocm or any(str(source).endswith(".sycl") for source in sources)


def applies(seams: Seams, arguments: dict[str, Any]) -> bool:
    # A client that had put its own way of running ninja in place keeps it.
    return (
        is_foreign(seams.module, arguments["sources"])
        or bool(arguments.get("with_sycl"))
        or not seams.was_torchs("_run_ninja_build")
    )


def run(seams: Seams, name: str, build: Callable[[], Any]) -> Any:
    try:
        with entered(None, is_stock=True):
            result = build()
    except Exception as error:
        failure = explained(seams.module, name, error)
    else:
        newest.fields = {"ok": True, "diagnostics": [], "repairs": []}
        return result
    raise failure


def run_ninja_aloud(module: Any, directory: str, error_prefix: str) -> None:
    """As torch runs it when verbose, but keeping the output for the diagnosis."""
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


def explained(module: Any, name: str, error: Exception, sources: Sequence[Any] = ()) -> Exception:
    """`error` as a BuildError if it is about the build; a wrong argument stays what it is."""
    from .._errors import BuildError

    reraise_if_from_signal_handler(error)
    output = getattr(error.__cause__, "output", None)
    is_about_build = isinstance(error, (OSError, ImportError, subprocess.SubprocessError))
    if isinstance(error, BuildError) or not (output or is_about_build):
        return error
    log = output if isinstance(output, bytes) else describe(error).encode(errors="replace")
    with contextlib.suppress(Exception):
        call = Call(module, name=name)
        report = call.session.explain_failure(call.request, log)
        if isinstance(error, FileNotFoundError) and str(error.filename) in map(str, sources):
            report["diagnostics"] = [_missing_source(os.fspath(error.filename))]
        if report["diagnostics"][0]["code"] == "unknown" and not output:
            return error
        call.reports.append(report)
        if not output:
            return call.failure(headline_of(error), error)
        failure = call.failure(str(error).partition(": ")[0])
        failure.__cause__ = error.__cause__
        return failure
    return error


def _missing_source(path: str) -> dict[str, Any]:
    return {
        "code": "source-not-found",
        "severity": "error",
        "message": f"the source file {os.path.abspath(path)} does not exist",
        "subject": path,
        "help": "correct the path; a relative one starts at the working directory",
    }
