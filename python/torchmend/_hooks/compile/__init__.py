"""The only code that knows the private names of Inductor and Triton, which torch.compile runs.

Each runs its own commands and keeps its own cache. The core hears of a command once it has failed.
"""

from __future__ import annotations

from types import ModuleType

from ..patcher import Patcher
from . import inductor, triton

_patchers: dict[ModuleType, list[Patcher]] = {}


def patch(module: ModuleType) -> None:
    """Leaves alone, in silence, what it does not recognise: most programs never compile."""
    if module in _patchers:
        return
    patchers = _patchers[module] = []

    def patcher_for(part: ModuleType) -> Patcher:
        patchers.append(Patcher(part))
        return patchers[-1]

    try:
        if module.__name__ == "triton":
            triton.attach(patcher_for)
        else:
            inductor.attach(patcher_for(module))
    except Exception:
        for patcher in patchers:
            patcher.undo()


def unpatch() -> None:
    while _patchers:
        for patcher in _patchers.popitem()[1]:
            patcher.undo()
