"""What a build or a check found, and what was done about it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from ._outcomes import Fields, newest

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Diagnostic:
    """One cause. Fields that are not known are None."""

    code: str
    severity: str
    message: str
    subject: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None
    evidence: str | None = None
    help: str | None = None

    def __str__(self) -> str:
        from . import _core

        return _core.render_diagnostic(asdict(self))


@dataclass(frozen=True)
class Repair:
    """One change to a build: `outcome` is "proposed", "applied" or "failed"."""

    code: str
    grade: str
    description: str
    permanent_fix: str | None
    outcome: str


@dataclass(frozen=True)
class Report:
    """`ok` means that no error is left after the repairs; those that were repaired come last."""

    ok: bool
    diagnostics: list[Diagnostic] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)

    def raise_for_errors(self) -> None:
        """Raise the BuildError of the first error that no repair removes, if there is one."""
        if not self.ok:
            from ._errors import error_for

            raise error_for("The extension cannot be built", self.to_dict())

    def to_dict(self) -> Fields:
        return {"schema_version": SCHEMA_VERSION, **asdict(self)}


def report_from(fields: Fields) -> Report:
    """The public form of a report from the core."""
    return Report(
        fields["ok"],
        [Diagnostic(**each) for each in fields["diagnostics"]],
        [
            Repair(**{name: value for name, value in each.items() if name != "cause"})
            for each in fields["repairs"]
        ],
    )


def last_report() -> Report | None:
    """The report of the newest build in this thread, or None before the first."""
    return None if newest.fields is None else report_from(newest.fields)


for _public in (Diagnostic, Repair, Report):
    _public.__module__ = "torchmend"
