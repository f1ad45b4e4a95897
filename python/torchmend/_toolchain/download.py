"""Gets a failed build the tools that it lacks. The code that fetches is imported only if needed."""

from __future__ import annotations

from .._core import Report, Request, Session
from .._protocol import has


class Fetcher:
    """Serves one build, and fetches for each of its failures once."""

    def __init__(self, session: Session, request: Request | None = None) -> None:
        self._session, self._request = session, request or Request()
        self._tried: set[str] = set()

    def has_fetched_for(self, failure: Report) -> bool:
        """True if tools have arrived, so that the build is worth another try with this session."""
        offer = self._session.offer_for(self._request, failure)
        if offer is None or not (offer.has_consent or has("can_ask")):
            return False
        if failure.diagnostics[0].message in self._tried:
            return False
        self._tried.add(failure.diagnostics[0].message)
        from .during_build import fetch_for

        return fetch_for(self._session, offer, failure)
