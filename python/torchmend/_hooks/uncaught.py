"""Explains an exception that no build of ours raised, such as a failed import of an extension."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
import traceback

from .._api.frames import chain_of, file_of, module_of, package_of
from .._api.notices import report_cause
from .._protocol import has

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._protocol.findings import Diagnostic

_OF_EXTENSIONS = (AttributeError, ImportError, NameError, OSError, RuntimeError)
_OF_THE_GPU = ("no-kernel-image", "driver-too-old", "driver-not-found", "torch-without-cuda")
_OF_OLD_CODE = ("torch-api-removed", "dependency-version")


def tell_at_exit(error: BaseException) -> None:
    with contextlib.suppress(Exception):
        cause = cause_of(error)
        if cause and not report_cause(cause) and (has("runner") or cause.code not in _OF_OLD_CODE):
            print(f"\ntorchmend: {cause}", file=sys.stderr)


def cause_of(error: BaseException) -> Diagnostic | None:
    """None unless the error is about native code, and has not been explained yet."""
    chain = chain_of(error)
    modules = {type(each).__module__ for each in chain}
    is_of_compile = any(_comes_from_compiler(each) for each in chain)
    wanted = [each for each in chain if is_of_compile or isinstance(each, _OF_EXTENSIONS)]
    if not wanted or "torchmend" in modules or any("error[" in str(each) for each in chain):
        return None
    from .checkouts import shadowing_checkout
    from .core import diagnose

    if checkout := shadowing_checkout(wanted):
        return checkout
    lines = []
    for each in reversed(wanted):
        frames = list(traceback.walk_tb(each.__traceback__))[-6:]
        lines += [f'  File "{frame.f_code.co_filename}", line {line}' for frame, line in frames]
        lines.append(f"{type(each).__name__}: {each}")
    cause, exception_name = diagnose(lines)
    if cause.code in _OF_OLD_CODE:
        # One that has a file is a compiler's error, which a build has reported.
        return None if cause.file else _at_users_line(cause, error)
    is_at_load = exception_name == "LoadError" or cause.code in _OF_THE_GPU
    return cause if is_at_load or (is_of_compile and cause.code != "unknown") else None


def _comes_from_compiler(error: BaseException) -> bool:
    """True below Inductor or Triton, whose hooks torchmend may not have recognised."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(module_of(frame).startswith(("torch._inductor", "triton.")) for frame, _ in frames)


def _at_users_line(cause: Diagnostic, error: BaseException) -> Diagnostic:
    """Points at the last line of the traceback that is not torch's, NumPy's or importlib's."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if package_of(frame) not in ("torch", "numpy", "importlib"):
            file = file_of(frame) or frame.f_code.co_filename
            cause = dataclasses.replace(cause, file=file, line=line)
    return cause
