"""A training script's seven load() calls. Five of the kernels include torch's headers."""

import os

from torch.utils.cpp_extension import load

HERE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "kernels")
HEAD_SIZE = int(os.environ.get("HEAD_SIZE", "64"))
flags = ["-res-usage", "--use_fast_math", "-O3", "-Xptxas -O3", "--extra-device-vectorization"]


def load_operator(name: str, *defines: str, libraries: tuple[str, ...] = ()) -> None:
    load(
        name=name,
        sources=[f"{HERE}/{name}.cc", f"{HERE}/{name}_cuda.cu"],
        extra_cflags=["-O3"],
        extra_cuda_cflags=[*flags, *defines],
        extra_ldflags=list(libraries),
        is_python_module=False,
        verbose=True,
    )


load_operator("decay", f"-DHEAD_SIZE={HEAD_SIZE}")
load_operator("channel_mix")
load_operator("gemm", libraries=("-lcublas",))
if HEAD_SIZE % 32 == 0:
    load_operator("gate")
    load_operator("prefix_sum")
load_operator("loss")
norm = load("norm", [f"{HERE}/norm.cc", f"{HERE}/norm_cuda.cu"], verbose=True)
