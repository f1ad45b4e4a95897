"""Repairs PyTorch C++/CUDA extension builds, or says exactly why it cannot.

Importing this package patches `torch.utils.cpp_extension`, now or when that is imported. Where
there is no compiled core, as on macOS, it patches nothing.
"""

from . import _protocol
from ._hooks import install, uninstall

TYPE_CHECKING = False  # importing `typing` would cost more than all the rest
if TYPE_CHECKING:
    from ._api.errors import (
        BuildError,
        CompileError,
        FlagError,
        LinkError,
        LoadError,
        ResourceError,
        ToolchainError,
    )
    from ._api.explain import explain
    from ._api.report import Report, last_report
    from ._hooks.preflight import preflight
    from ._protocol.findings import Diagnostic, Repair

__version__ = "0.2.0"

__all__ = [
    "BuildError",
    "CompileError",
    "Diagnostic",
    "FlagError",
    "LinkError",
    "LoadError",
    "Repair",
    "Report",
    "ResourceError",
    "ToolchainError",
    "explain",
    "install",
    "last_report",
    "preflight",
    "uninstall",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        homes = {"explain": "._api.explain", "preflight": "._hooks.preflight"}
        if not _protocol.HAS_CORE:
            homes["explain"] = "._coreless"
        if not _protocol.CAN_REPAIR:
            homes["preflight"] = "._coreless"
        home = homes.get(name, "._api.errors" if name.endswith("Error") else "._api.report")
        return getattr(import_module(home, __name__), name)

    def __dir__() -> "list[str]":
        return sorted({*globals(), *__all__})


def load_ipython_extension(shell: object) -> None:
    """Called by `%load_ext torchmend`."""
    if _protocol.CAN_REPAIR:
        from ._hooks.ipython import load

        load(shell)


def unload_ipython_extension(shell: object) -> None:
    """Called by `%unload_ext torchmend`."""
    if _protocol.CAN_REPAIR:
        from ._hooks.ipython import unload

        unload(shell)


install()
