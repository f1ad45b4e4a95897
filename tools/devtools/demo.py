"""Shows a WKV build failing under stock torch, then repaired, then training. Needs no GPU."""

from __future__ import annotations

import argparse
import os
import shutil
import sys

from .shell import CHECKOUT, announce, attempt, install_uv, run
from .stacks import NEWEST_NVCC_WHEELS, NEWEST_TORCH

DEMO = CHECKOUT / ".demo"
PYTHON = DEMO / "venv/bin/python"


def set_up() -> None:
    announce(f"Installing torch, nvcc and torchmend into {DEMO} (about 6 GB)")
    uv = install_uv(DEMO / "uv")
    if not PYTHON.exists():
        # uv takes the python3 on PATH if this torch supports it, and otherwise fetches a newer one.
        run(uv, "venv", "--quiet", "--python", ">=3.11", DEMO / "venv")
    install = (uv, "pip", "install", "--python", PYTHON)
    run(*install, NEWEST_TORCH, NEWEST_NVCC_WHEELS, "numpy")
    run(*install, f"-Cbuild-dir={DEMO / 'build'}", "--reinstall-package", "torchmend", CHECKOUT)


def broken_environment() -> dict[str, str]:
    """Two real faults: nvcc 13 dropped sm_70, and NVIDIA's wheels hold no libcudart.so."""
    (toolkit,) = DEMO.glob("venv/lib/python*/site-packages/nvidia/cu13")
    return {
        "PATH": f"{PYTHON.parent}:{os.environ['PATH']}",
        "CUDA_HOME": str(toolkit),
        "TORCH_CUDA_ARCH_LIST": "7.0;7.5;8.0;9.0+PTX",
        "TORCH_EXTENSIONS_DIR": str(DEMO / "run/extensions"),
        "TORCHMEND_CACHE_DIR": str(DEMO / "run/cache"),
    }


def main() -> int:
    argparse.ArgumentParser("tools/demo", description=__doc__).parse_args()
    set_up()
    shutil.rmtree(DEMO / "run", ignore_errors=True)
    environment = broken_environment()
    train = (PYTHON, CHECKOUT / "examples/wkv/train.py")

    announce("Stock torch, with nvcc from pip and an architecture list that starts at 7.0")
    if attempt(*train, env={**environment, "TORCHMEND": "off"}) == 0:
        sys.exit("stock torch built the kernels, so this set-up is not broken")

    announce("The same script on the same set-up, with torchmend")
    run(*train, env=environment)
    return 0
