"""Builds the WKV kernels with the flags that RWKV uses, and gives them a gradient."""

import functools
from pathlib import Path
from typing import Any

import torch
from torch.utils.cpp_extension import load

HERE = Path(__file__).resolve().parent
MAX_STEPS = 1024


@functools.cache
def extension() -> Any:
    return load(
        name="wkv",
        sources=[str(HERE / "wkv_op.cpp"), str(HERE / "wkv_cuda.cu")],
        extra_cflags=[f"-DTmax={MAX_STEPS}"],
        extra_cuda_cflags=[
            "-res-usage",
            "--maxrregcount 60",
            "--use_fast_math",
            "-O3",
            "-Xptxas -O3",
            "--extra-device-vectorization",
            f"-DTmax={MAX_STEPS}",
        ],
    )


class _Wkv(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, *operands: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(*operands)
        return extension().forward(*operands)

    @staticmethod
    def backward(context: Any, dy: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(extension().backward(*context.saved_tensors, dy.contiguous()))


def wkv(decay: torch.Tensor, bonus: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """decay and bonus: float32 [channels]. k and v: float32 or bf16 [batch, steps, channels]."""
    return _Wkv.apply(*(operand.contiguous() for operand in (decay, bonus, k, v)))
