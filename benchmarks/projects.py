"""Writes the package and the inline kernels whose builds builds.py times."""

from __future__ import annotations

from pathlib import Path

MODULE = """\
#include <torch/extension.h>

static torch::Tensor shift(const torch::Tensor& x) {{ return x + {number}; }}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {{ module.def("shift", &shift); }}
"""
SETUP = """\
import os
if os.environ["BENCHMARK_SIDE"] != "stock":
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
KERNEL = """\
#include <torch/extension.h>
#include <cuda_runtime.h>

__global__ void apply_kernel(const float* in, float* out, int size) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= size) return;
  const float x = in[i];
  out[i] = {formula};
}}

torch::Tensor apply(torch::Tensor input) {{
  TORCH_CHECK(input.is_cuda() && input.is_contiguous(), "expected a contiguous CUDA tensor");
  auto output = torch::empty_like(input);
  const int size = input.numel();
  const int blocks = (size + 255) / 256;
  apply_kernel<<<blocks, 256>>>(input.data_ptr<float>(), output.data_ptr<float>(), size);
  return output;
}}
"""
# Each is named as in torch.nn.functional.
FORMULAS = {
    "relu": "fmaxf(x, 0.f)",
    "relu6": "fminf(fmaxf(x, 0.f), 6.f)",
    "leaky_relu": "x > 0 ? x : 0.01f * x",
    "elu": "x > 0 ? x : expm1f(x)",
    "silu": "x / (1 + expf(-x))",
    "gelu": "0.5f * x * (1 + erff(x * 0.70710678f))",
    "softplus": "log1pf(expf(x))",
    "softsign": "x / (1 + fabsf(x))",
    "mish": "x * tanhf(log1pf(expf(x)))",
    "tanhshrink": "x - tanhf(x)",
}


def inline_call(formula: str) -> str:
    declaration, kernel = (
        "torch::Tensor apply(torch::Tensor input);",
        KERNEL.format(formula=formula),
    )
    return f"op = load_inline('kernel', {declaration!r}, {kernel!r}, functions=['apply'])"


def inline_check(name: str) -> str:
    expected = f"torch.nn.functional.{name}(x)"
    return (
        f"x = torch.randn(999, device='cuda'); torch.testing.assert_close(op.apply(x), {expected})"
    )


def write_package(folder: Path) -> Path:
    folder.mkdir()
    for number in range(6):
        (folder / f"shift{number}.cpp").write_text(MODULE.format(number=number))
    (folder / "setup.py").write_text(SETUP)
    return folder
