"""x / (1 + |x|) for float32 tensors, on the CPU or a GPU."""

import importlib

import torch

importlib.import_module("._C", __name__)  # registers the operator


def softclip(x: torch.Tensor) -> torch.Tensor:
    return torch.ops.softclip.softclip(x)
