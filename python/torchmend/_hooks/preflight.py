"""`preflight()`: runs a build's checks without building it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .._api.faults import Fault
from .._api.report import Report
from .._protocol.findings import Diagnostic
from .._toolchain import trial
from . import core
from .cpp_extension import dry_run
from .cpp_extension.inline_check import check_load_inline

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._api.keywords import LoadKeywords


def preflight(
    ext_modules: Iterable[Any] | None = None, **load_keywords: Unpack[LoadKeywords]
) -> Report:
    """Check a build without running it, and report what would be repaired or would fail.

    Give a setup.py's list of `Extension` objects, or the keywords of `load()` or `load_inline()`,
    or nothing to check the machine alone. No finding raises: see `Report.raise_for_errors()`.
    """
    try:
        return _check(ext_modules, dict(load_keywords))
    except Fault as fault:
        message = f"this build was not checked, and will be left to torch: {fault.__cause__}"
        return Report(True, [Diagnostic("unknown", "warning", message)])


def _check(ext_modules: Iterable[Any] | None, load_keywords: dict[str, Any]) -> Report:
    if ext_modules is None and not load_keywords:
        return _check_machine()
    if ext_modules is None:
        with dry_run.patched_module() as module:
            if load_keywords.keys() & {"cpp_sources", "cuda_sources", "sycl_sources"}:
                return check_load_inline(module, load_keywords)
            return dry_run.check_load(module, load_keywords)
    extensions = list(ext_modules) if isinstance(ext_modules, Iterable) else [ext_modules]
    if load_keywords or not all(hasattr(each, "sources") for each in extensions):
        raise TypeError(
            "preflight() takes either a list of Extension objects or load()'s keywords, "
            "such as sources=[...]"
        )
    with dry_run.patched_module() as module:
        return dry_run.check_extensions(module, extensions)


def _check_machine() -> Report:
    try:
        import torch
    except Exception:
        return core.check_machine_without_torch()
    with dry_run.patched_module() as module:
        return dry_run.check_load(module, {"sources": trial.sources(bool(torch.version.cuda))})
