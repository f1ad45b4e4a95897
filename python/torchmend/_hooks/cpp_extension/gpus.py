"""Has torch's own code choose the architectures of a dry run, without initialising CUDA.

A guess is used only if its command equals its call's to the letter, so the flags are not derived a
second way. A copy of torch's function runs, and only its questions about GPUs are answered for it.
"""

from __future__ import annotations

import inspect
from types import FunctionType, SimpleNamespace
from typing import Any

from .call import Call


class _ProbedCuda:
    """Stands in for `torch.cuda`, with what a child process has learned from the driver."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def device_count(self) -> int:
        return len(self._call.gpu_capabilities())

    def get_device_capability(self, index: int = 0) -> tuple[int, int]:
        return divmod(self._call.gpu_capabilities()[index], 10)

    def get_arch_list(self) -> list[str]:
        numbers = self._call.torch_architectures() or self._call.gpu_capabilities()
        return [f"sm_{number}" for number in numbers]


class _TorchWith(SimpleNamespace):
    """Stands in for `torch`, with another `cuda`."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.torch, name)


class _Silent:
    """Stands in for `warnings` and torch's logger. It is for the real call to warn."""

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


def for_dry_run(call: Call, get_flags: Any) -> Any:
    """A function that gives what `get_flags` would give in a real call."""
    function = inspect.unwrap(get_flags)
    if not isinstance(function, FunctionType):
        return get_flags
    names = {**function.__globals__, "warnings": _Silent(), "logger": _Silent()}
    torch = call.module.torch
    # Asking torch does no further harm then. It also keeps to the GPUs that it saw first, whatever
    # CUDA_VISIBLE_DEVICES has been set to since.
    if not (call.follows_gpu_query or torch.cuda.is_initialized()):
        names["torch"] = _TorchWith(torch=torch, cuda=_ProbedCuda(call))
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
