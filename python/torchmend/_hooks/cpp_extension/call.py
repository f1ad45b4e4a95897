"""Tracks the build that this thread is in, which several wrapped torch functions add to."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Any

from ..._api.faults import without_frames
from ..core import Build, Request, TorchCheck, TorchInstall

# For each code, the checks at which torch gives up on it. Our error takes the type of torch's.
_CHECKS_OF_CODE = {
    "ninja-not-found": ("ninja",),
    "compiler-not-found": ("compiler",),
    "toolkit-not-found": ("toolkit", "toolkit_version"),
    "torch-without-cuda": ("toolkit", "toolkit_version"),
    "toolkit-mismatch": ("toolkit_version",),
    "compiler-too-new": ("toolkit_version",),
    "compiler-too-old": ("toolkit_version",),
    "arch-unset": ("architectures",),
    "arch-unsupported": ("architectures",),
    "path-unsupported": ("paths",),
}


def torch_of(module: Any, cuda_home: Any) -> TorchInstall:
    return TorchInstall(
        root=os.path.dirname(os.path.dirname(module.__file__)),
        version=str(module.torch.__version__),
        cuda=module.torch.version.cuda,
        cuda_home=None if cuda_home is None else os.fspath(cuda_home),
    )


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {headline_of(error)}"


def headline_of(error: BaseException) -> str:
    # Some of torch's exceptions hold a format string and its values as separate arguments.
    if len(error.args) > 1 and isinstance(error.args[0], str):
        with contextlib.suppress(TypeError, ValueError):
            return error.args[0] % error.args[1:]
    return str(error)


class Call(Build):
    """What torch has said so far about one build. Subclasses say what replaces running ninja."""

    is_dry = False  # the commands are only checked or collected
    follows_gpu_query = False  # a real call has just had torch choose its architectures
    defers_checks = True  # torch's check of the compiler waits until there is something to build

    def __init__(
        self, module: Any, request: Request | None = None, parent: Call | None = None
    ) -> None:
        super().__init__(torch_of(module, module.CUDA_HOME), parent)
        self.module = module
        self.request = request or Request()
        self.name = self.request.name  # torch may add "_v1" to the request's
        self.refusals: dict[str, BaseException] = {}
        self.opened: list[Any] = []  # what torch's importer is to return, once there is a result

    def takes_over(self, commands: str) -> bool:
        return True

    def run_ninja(self, directory: str, verbose: bool, error_prefix: str) -> None:
        raise NotImplementedError

    def note_refusal(self, check: str, error: BaseException) -> None:
        self.refusals[check] = without_frames(error)

    def refuse(self, check: TorchCheck, error: BaseException) -> None:
        """Notes that torch would have given up here, and lets the core try to repair that."""
        self.note_refusal(check.name, error)
        self.request.refuse(check, describe(error))

    def failure(self, headline: str, original: BaseException | None = None) -> Exception:
        for check in _CHECKS_OF_CODE.get(self.conclude(), ()):
            if original is None and check in self.refusals:
                original = self.refusals[check]
        headline = headline if original is None else headline_of(original)
        return self.error(headline, original, self.name)


class _Current(threading.local):
    call: Call | None = None
    is_stock = False  # torch is running this build itself


current = _Current()


@contextlib.contextmanager
def entered(call: Call | None, *, is_stock: bool = False) -> Iterator[None]:
    outer = current.call, current.is_stock
    current.call, current.is_stock = call, is_stock
    try:
        yield
    finally:
        current.call, current.is_stock = outer
