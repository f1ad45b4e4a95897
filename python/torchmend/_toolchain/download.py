"""Fetches tools when the core asks for them. The code that fetches is imported only if needed."""

from __future__ import annotations

from .._core import Session
from .._protocol import has


def fetch(session: Session, with_cuda: bool, has_consent: bool) -> bool | str:
    """For `Session.fetch_with`. True once tools have arrived; otherwise False, or a note on why."""
    if not (has_consent or has("can_ask")):
        return False
    from .during_build import fetch_missing

    return fetch_missing(session, with_cuda, has_consent)
