"""Has stock torch build and load a tiny extension, in a child and in a temporary folder."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass

from .._protocol import PACKAGE

_IMPORTED = b"torchmend: imported torch"
_SCRIPT = f"""
import os, sys
import torch
print({_IMPORTED.decode()!r}, flush=True)
if not torch.cuda.is_available():
    os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "8.0")
from torch.utils.cpp_extension import load
assert load("torchmend_trial", sys.argv[1:], build_directory=os.getcwd()).answer == 42
"""


@dataclass(frozen=True)
class Trial:
    ok: bool
    has_imported_torch: bool
    output: bytes

    @property
    def last_line(self) -> str:
        lines = self.output.replace(_IMPORTED, b"").decode("oem", "replace").strip().splitlines()
        return lines[-1] if lines else "Python has crashed"


def run(python: str, with_cuda: bool) -> Trial:
    folder = tempfile.mkdtemp(prefix="torchmend-")
    try:
        names = ("module.cpp", "answer.cu" if with_cuda else "answer.cpp")
        sources = [os.path.join(PACKAGE, "_toolchain", "trial", name) for name in names]
        with open(os.path.join(folder, "output"), "w+b") as output:
            status = subprocess.call(
                [python, "-B", "-c", _SCRIPT, *sources],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            output.seek(0)
            said = output.read()
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return Trial(status == 0, _IMPORTED in said.splitlines(), said)
