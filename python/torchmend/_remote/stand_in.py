"""The module that takes the place of `_core`. It imports the rest only when it is used."""

from __future__ import annotations

import os
import sys

from .._protocol import PACKAGE
from . import LeftToTorch


def open_memory_file() -> int:
    """A descriptor of the server's would be of no use here."""
    import tempfile

    from .channel import above_standard_streams

    if hasattr(os, "memfd_create"):  # a Python that was built for an old glibc lacks it
        return above_standard_streams(os.memfd_create("torchmend"))
    with tempfile.TemporaryFile() as file:
        return above_standard_streams(os.dup(file.fileno()))


def install() -> None:
    core = type(sys)("torchmend._core")

    def from_server(name: str) -> object:
        if name.startswith("_"):  # programs ask every module for such names
            raise AttributeError(name)
        from .client import CORE

        return vars(core).setdefault(name, getattr(CORE, name))

    vars(core).update(
        __file__=os.path.join(PACKAGE, "_core.pyi"),
        __getattr__=from_server,
        LeftToTorch=LeftToTorch,
        open_memory_file=open_memory_file,
    )
    sys.modules[core.__name__] = core
