"""Explains an exception that no build of ours raised, such as a failed import of an extension."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import traceback

from .._protocol import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._api.findings import Diagnostic

_MOST_LINKS = 8
_OF_EXTENSIONS = (AttributeError, ImportError, NameError, OSError, RuntimeError)
_OF_THE_GPU = ("no-kernel-image", "driver-too-old", "driver-not-found", "torch-without-cuda")
_OF_OLD_CODE = ("torch-api-removed", "dependency-version")


def tell_at_exit(error: BaseException) -> None:
    is_supervised = channel.VARIABLE in os.environ
    with contextlib.suppress(Exception):
        cause = cause_of(error)
        if cause is not None and is_supervised:
            channel.send_cause(cause)
        elif cause is not None and (channel.RUNNER in os.environ or cause.code not in _OF_OLD_CODE):
            print(f"\ntorchmend: {cause}", file=sys.stderr)


def cause_of(error: BaseException) -> Diagnostic | None:
    """None unless the error is about native code, and has not been explained yet."""
    chain = _chain_of(error)
    modules = {type(each).__module__ for each in chain}
    is_of_compile = any(_comes_from_compiler(each) for each in chain)
    wanted = [each for each in chain if is_of_compile or isinstance(each, _OF_EXTENSIONS)]
    if not wanted or "torchmend" in modules or any("error[" in str(each) for each in chain):
        return None
    from .. import _core
    from .._api.findings import Diagnostic, public
    from .._api.session import open_session, torch_on_disk

    torch = torch_on_disk()
    lines = [f"torch.__version__ = {torch.version}"]
    for each in reversed(wanted):
        frames = traceback.walk_tb(each.__traceback__)
        lines += [f'  File "{frame.f_code.co_filename}", line {line}' for frame, line in frames][
            -6:
        ]
        lines.append(f"{type(each).__name__}: {each}")
    log = "\n".join(lines).encode(errors="replace")
    report = open_session(torch).explain_failure(_core.Request(name="import"), log, None)
    cause = public(Diagnostic, report.diagnostics)[0]
    if report.code in _OF_OLD_CODE:
        # With a place, it is a compiler's error, which a build has reported.
        return None if cause.file else _at_users_line(cause, error)
    is_at_load = _core.exception_name(report.code) == "LoadError" or report.code in _OF_THE_GPU
    return cause if is_at_load or (is_of_compile and report.code != "unknown") else None


def _chain_of(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and len(chain) < _MOST_LINKS:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _comes_from_compiler(error: BaseException) -> bool:
    """True below Inductor or Triton, whose hooks torchmend may not have recognised."""
    frames = traceback.walk_tb(error.__traceback__)
    names = (frame.f_globals.get("__name__") or "" for frame, _ in frames)
    return any(name.startswith(("torch._inductor", "triton.")) for name in names)


def _at_users_line(cause: Diagnostic, error: BaseException) -> Diagnostic:
    """Points at the last line of the traceback that is not torch's, NumPy's or importlib's."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        names = frame.f_globals
        if names.get("__name__", "").partition(".")[0] not in ("torch", "numpy", "importlib"):
            file = names.get("__file__") or frame.f_code.co_filename
            cause = dataclasses.replace(cause, file=file, line=line)
    return cause
