"""Finds the cause of a failed build in its output, or in the exception that it ended with."""

from __future__ import annotations

import traceback

from .. import _core
from .._api.errors import BuildError, error_for
from .._api.explain import explain
from .._api.frames import chain_of
from .._protocol.findings import Diagnostic


def errors_in(output: bytes) -> list[Diagnostic]:
    """The platform's name lets the help be for Windows, whatever little the output shows."""
    return [each for each in explain(b"win_amd64\n" + output) if each.severity == "error"]


def explained(error: Exception, extension: str | None) -> BuildError | None:
    """None if no cause is known, or if the error has been explained already."""
    if isinstance(error, BuildError):
        return None
    output = _tools_output(error)
    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    causes = errors_in(output) if output else []
    causes = causes or errors_in(text.encode(errors="replace"))
    if not causes:
        return None
    headline = str(error).partition("\n")[0]
    if output and headline.startswith("Error building extension"):
        headline = headline.partition(": ")[0]  # the rest is ninja's first line
    ours = error_for(headline, _core.failed_report([*causes], []), error)
    ours.extension, ours.log = extension, output.decode("oem", "replace") if output else text
    return ours


def _tools_output(error: BaseException | None) -> bytes:
    for each in chain_of(error):
        output = getattr(each, "_torchmend_output", None) or getattr(each, "output", None)
        if isinstance(output, bytes):
            return output
    return b""
