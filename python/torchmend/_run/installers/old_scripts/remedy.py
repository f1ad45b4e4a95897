"""What to do about one habit of an old setup script."""

from __future__ import annotations

from typing import Any, NamedTuple


class Remedy(NamedTuple):
    cause: str
    change: str
    permanent_fix: str
    detail: Any  # for the habit's `apply`, through JSON; it must hold no secret
