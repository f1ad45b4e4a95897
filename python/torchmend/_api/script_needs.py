"""What this process's setup script has needed from torchmend before any compiler ran.

No diff stands for a switch or a fetched module, so `torchmend patch` must hear of them.
"""

from __future__ import annotations

import os

_needs: dict[bytes, None] = {}


def note(code: str, permanent_fix: str) -> None:
    _needs[os.fsencode(f"[{code}] {permanent_fix}")] = None


def noted() -> list[bytes]:
    return [*_needs]
