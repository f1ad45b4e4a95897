"""The call by which a failed build gets missing tools. It imports the rest only when needed."""

from __future__ import annotations

import os

from . import _channel
from ._core import Report, Request, Session


def has_fetched_for(session: Session, request: Request, failure: Report) -> bool:
    """True if tools have arrived, so that the build is worth another try with this session."""
    offer = session.offer_for(request, failure)
    if offer is None or not (offer.has_consent or os.environ.get(_channel.ASKER)):
        return False
    from ._toolchain.during_build import fetch_for

    return fetch_for(session, offer, failure)
