"""Uses a compiled running maximum where it can be built, and plain PyTorch where it cannot.

To see the fallback, ask for a library that is not installed: `fallback.py -lno_such_library`.
"""

import sys
from collections.abc import Callable

import torch
from torch.utils.cpp_extension import load_inline

import torchmend

SOURCE = """
torch::Tensor running_max(const torch::Tensor& values) {
  torch::Tensor result = values.clone();
  auto items = result.accessor<float, 1>();
  for (int64_t i = 1; i < items.size(0); ++i) items[i] = std::max(items[i], items[i - 1]);
  return result;
}
"""


def choose_running_max(link_flags: list[str]) -> Callable[[torch.Tensor], torch.Tensor]:
    try:
        module = load_inline(
            "running_max", SOURCE, functions=["running_max"], extra_ldflags=link_flags
        )
    except torchmend.BuildError as error:
        print(f"using plain PyTorch, because of {error.code}")
        for diagnostic in error.diagnostics:
            print(f"  {diagnostic.message}")
        print(f"  the whole log is in {error.log_path}")
    except Exception as error:  # torch's own, where torchmend has no core or is switched off
        print(f"using plain PyTorch, because of {type(error).__name__}")
    else:
        print("using the compiled extension")
        return lambda values: module.running_max(values)
    return lambda values: torch.cummax(values, dim=0).values


if __name__ == "__main__":
    running_max = choose_running_max(sys.argv[1:])
    print(running_max(torch.tensor([1.0, 3.0, 2.0, 5.0, 4.0])).tolist())
