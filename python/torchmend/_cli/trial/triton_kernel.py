"""The smallest Triton kernel, by which `torchmend doctor` tries Triton on a GPU."""

from typing import Any

import torch
import triton
import triton.language as tl


def _fill(x: "Any") -> None:
    tl.store(x, 1.0)


def run() -> None:
    _fill.__annotations__.clear()  # Triton reads annotations as types of its own
    x = torch.zeros(1, device="cuda")
    triton.jit(_fill)[(1,)](x)
    if x.item() != 1:
        raise RuntimeError("the kernel gave a wrong result")
