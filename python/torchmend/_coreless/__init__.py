"""What stands in for the public functions in the pure-Python wheel, which has no core.

This part must import on Windows and macOS, and so must all that it imports.
"""

from __future__ import annotations

import sys
from typing import NoReturn

from .._api.report import Report
from .._protocol import HAS_CORE
from .._protocol.findings import Diagnostic


def needs_core(what: str) -> str:
    if HAS_CORE:
        return f"{what} works only on Linux"
    if sys.platform != "linux":
        return (
            f"{what} needs torchmend's compiled core, which only its wheels for Linux and for "
            "Windows on x86-64 have"
        )
    return (
        f"{what} needs torchmend's compiled core, which this pure-Python install lacks; "
        "to build it: pip install --force-reinstall --no-deps --no-binary torchmend torchmend"
    )


def preflight(ext_modules: object = None, **keywords: object) -> Report:
    """Return a report that says that nothing was checked. Its `raise_for_errors()` passes."""
    message = f"nothing was checked, as {needs_core('preflight()')}"
    return Report(True, [Diagnostic("unknown", "warning", message)])


def explain(log: object) -> NoReturn:
    """Raise NotImplementedError. An empty list would claim that the log shows no cause."""
    raise NotImplementedError(needs_core("explain()"))
