"""Writes the package whose install builds.py times."""

from __future__ import annotations

from pathlib import Path

MODULE = """\
#include <torch/extension.h>

static torch::Tensor shift(const torch::Tensor& x) {{ return x + {number}; }}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {{ module.def("shift", &shift); }}
"""
SETUP = """\
import os
if os.environ["TORCHMEND_SPEED"]:
    import with_torchmend
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name="shifts",
    version="1.0",
    packages=[],
    ext_modules=[CppExtension(f"shift{n}", [f"shift{n}.cpp"]) for n in range(6)],
    cmdclass={"build_ext": BuildExtension},
)
"""


def write_package(folder: Path) -> Path:
    folder.mkdir()
    for number in range(6):
        (folder / f"shift{number}.cpp").write_text(MODULE.format(number=number))
    (folder / "setup.py").write_text(SETUP)
    return folder
