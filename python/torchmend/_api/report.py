"""What a build or a check found, and what was done about it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from .._protocol import HAS_CORE
from .._protocol.findings import SCHEMA_VERSION, Diagnostic, Json, Repair
from .errors import reported_error
from .notices import findings_of, newest

if HAS_CORE:  # the classes here must import without it
    from .. import _core


@dataclass(frozen=True)
class Report:
    """`ok` means that no error is left after the repairs; those that were repaired come last."""

    ok: bool
    diagnostics: list[Diagnostic] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)

    def raise_for_errors(self) -> None:
        """Raise the BuildError of the first error that no repair removes, if there is one."""
        if not self.ok:
            failed = _core.failed_report(list(self.diagnostics), list(self.repairs))
            raise reported_error("The extension cannot be built", failed)

    def to_dict(self) -> Json:
        return {"schema_version": SCHEMA_VERSION, **asdict(self)}


def report_from(report: _core.Report) -> Report:
    """The public form of a report from the core."""
    return Report(report.ok, *findings_of(report))


def last_report() -> Report | None:
    """The report of the newest build in this thread, or None before the first."""
    return None if newest.report is None else report_from(newest.report)


Report.__module__ = "torchmend"
