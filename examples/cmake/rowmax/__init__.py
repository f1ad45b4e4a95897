"""The largest value in each row of a float32 matrix, on the CPU or a GPU."""

from pathlib import Path

import torch

torch.ops.load_library(str(Path(__file__).with_name("librowmax.so")))


def rowmax(x: torch.Tensor) -> torch.Tensor:
    return torch.ops.rowmax.rowmax(x)
