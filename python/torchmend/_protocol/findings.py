"""The public forms of a diagnostic and a repair, which reports, errors and messages hold."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from . import HAS_CORE
from .codes import Code

SCHEMA_VERSION = 1
Json = dict[str, Any]


@dataclass(frozen=True)
class Diagnostic:
    """One cause. Fields that are not known are None."""

    code: Code
    severity: Literal["error", "warning"]
    message: str
    subject: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None
    evidence: str | None = None
    help: str | None = None
    snippet: str | None = None  # the line of source, and under it a row with the caret
    candidates: list[str] = field(default_factory=list, hash=False)  # the nearest overloads
    repaired: bool = False

    def __str__(self) -> str:
        if not HAS_CORE:
            return f"{self.severity}[{self.code}]: {self.message}"
        from .._core import render_diagnostic

        return render_diagnostic(self)


@dataclass(frozen=True)
class Repair:
    """One change to a build."""

    code: Code
    grade: Literal["safe", "risky"]
    description: str
    permanent_fix: str | None
    outcome: Literal["proposed", "applied", "failed"]


_Public = TypeVar("_Public", Diagnostic, Repair)


def public(kind: type[_Public], values: Iterable[object]) -> list[_Public]:
    """Copies the core's values, which have the same fields."""
    return [kind(*(getattr(value, each.name) for each in fields(kind))) for value in values]


Diagnostic.__module__ = Repair.__module__ = "torchmend"
