"""What a build or a check found, and what was done about it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from .. import _core
from .._protocol import channel
from .errors import error_for
from .findings import SCHEMA_VERSION, Diagnostic, Json, Repair, public
from .notices import newest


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
            error = error_for("The extension cannot be built", failed)
            channel.send_error(error, failed)
            raise error

    def to_dict(self) -> Json:
        return {"schema_version": SCHEMA_VERSION, **asdict(self)}


def report_from(report: _core.Report) -> Report:
    """The public form of a report from the core."""
    return Report(report.ok, public(Diagnostic, report.diagnostics), public(Repair, report.repairs))


def last_report() -> Report | None:
    """The report of the newest build in this thread, or None before the first."""
    return None if newest.report is None else report_from(newest.report)


Report.__module__ = "torchmend"
