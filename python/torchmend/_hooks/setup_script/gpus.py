"""Hears a setup script's questions about the GPU, and may answer for GPUs that are not here.

Only the script and the modules in its folder are answered. torch and other packages get the truth.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ..patcher import Patcher

_QUESTIONS = (
    "is_available",
    "device_count",
    "current_device",
    "get_device_capability",
    "get_device_properties",
)


class Gpus:
    def __init__(
        self, patcher: Patcher, note_asker: Callable[[], bool], assumed: Sequence[int] | None
    ) -> None:
        """`note_asker` is true if the script asks in vain. A capability is a number such as 86."""
        self._note_asker, self._assumed = note_asker, assumed
        self._has_counted = False
        for name in _QUESTIONS:
            patcher.wrap(name, functools.partial(self._answer, name))

    def _answer(self, question: str, original: Any, *args: Any, **kwargs: Any) -> Any:
        ask_torch = functools.partial(original, *args, **kwargs)
        if not self._note_asker() or self._assumed is None:
            return ask_torch()
        if question == "is_available":
            return True
        if question == "device_count" and self._assumed:
            self._has_counted = True
            return len(self._assumed)
        # A script that asks for one GPU alone would drop the rest of the user's architectures.
        if len(self._assumed) != 1 and not self._has_counted:
            return ask_torch()
        if question == "current_device":
            return 0
        device = next(iter([*args, *kwargs.values()]), 0)
        capability = divmod(self._assumed[device if isinstance(device, int) else 0], 10)
        is_whole = question == "get_device_properties"
        return _Properties(*capability, ask_torch) if is_whole else capability


class _Properties:
    def __init__(self, major: int, minor: int, ask_torch: Callable[[], object]) -> None:
        self.major, self.minor, self._ask_torch = major, minor, ask_torch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ask_torch(), name)
