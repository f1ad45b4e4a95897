"""Reports as the core gives them. Every load passes here, so it imports nothing slow."""

from __future__ import annotations

import threading
from typing import Any

Fields = dict[str, Any]


def merged(reports: list[Fields]) -> Fields:
    """One report for the several plans of a build; the first that failed leads."""
    failed = [report for report in reports if not report["ok"]]
    result: Fields = {**(failed[0] if failed else {"ok": True}), "diagnostics": [], "repairs": []}
    for key, order in (("diagnostics", failed + reports), ("repairs", reports)):
        for report in order:
            for item in report[key]:
                if item not in result[key]:
                    result[key].append(item)
    return result


class _Newest(threading.local):
    fields: Fields | None = None


newest = _Newest()
