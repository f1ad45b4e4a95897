"""Writes the projects that builds.py times: a training script, and a package to install."""

from __future__ import annotations

from pathlib import Path

KERNEL = """\
{include}
#include <cuda_runtime.h>

__global__ void {name}_kernel(const float* in, float* out, int count) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float state = 0;
  for (int step = 0; step < HEAD_SIZE; ++step) state = state * 0.5f + in[i % count] * {number};
  if (i < count) out[i] = state;
}}

void {name}_launch(const float* in, float* out, int count) {{
  {name}_kernel<<<(count + 255) / 256, 256>>>(in, out, count);
}}
"""
OPERATOR = """\
#include <torch/extension.h>

void {name}_launch(const float* in, float* out, int count);

static torch::Tensor forward(const torch::Tensor& x) {{
  TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "x must be a contiguous CUDA tensor");
  auto out = torch::empty_like(x);
  {name}_launch(x.data_ptr<float>(), out.data_ptr<float>(), static_cast<int>(x.numel()));
  return out;
}}

TORCH_LIBRARY({name}, library) {{ library.def("forward", &forward); }}
"""
# Seven calls at a module's top level. Five of the kernels include torch's headers.
MODEL = """\
import os
from torch.utils.cpp_extension import load

HERE = os.path.dirname(os.path.abspath(__file__))
HEAD_SIZE = int(os.environ.get("HEAD_SIZE", "64"))
flags = ["-O3", f"-DHEAD_SIZE={HEAD_SIZE}"]
common = dict(is_python_module=False, extra_cuda_cflags=flags)

load(name="mix0", sources=[f"{HERE}/mix0.cpp", f"{HERE}/mix0_cuda.cu"], **common)
load(name="mix1", sources=[f"{HERE}/mix1.cpp", f"{HERE}/mix1_cuda.cu"], **common)
load(name="mix2", sources=[f"{HERE}/mix2.cpp", f"{HERE}/mix2_cuda.cu"], **common)
if HEAD_SIZE % 32 == 0:
    load(name="mix3", sources=[f"{HERE}/mix3.cpp", f"{HERE}/mix3_cuda.cu"], **common)
    load(name="mix4", sources=[f"{HERE}/mix4.cpp", f"{HERE}/mix4_cuda.cu"], **common)
load(name="mix5", sources=[f"{HERE}/mix5.cpp", f"{HERE}/mix5_cuda.cu"], **common)
load(name="mix6", sources=[f"{HERE}/mix6.cpp", f"{HERE}/mix6_cuda.cu"], **common)
"""
MODULE = """\
#include <torch/extension.h>

static torch::Tensor shift(const torch::Tensor& x) {{ return x + {number}; }}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {{ module.def("shift", &shift); }}
"""
SETUP = """\
import os
if os.environ["TORCHMEND_SPEED"]:
    import torchmend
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


def write_model(folder: Path) -> None:
    for number in range(7):
        include = "" if number in (0, 4) else "#include <torch/extension.h>"
        fields = {"name": f"mix{number}", "number": number + 1, "include": include}
        (folder / f"mix{number}.cpp").write_text(OPERATOR.format(**fields))
        (folder / f"mix{number}_cuda.cu").write_text(KERNEL.format(**fields))
    (folder / "model.py").write_text(MODEL)


def write_package(folder: Path) -> Path:
    folder.mkdir()
    for number in range(6):
        (folder / f"shift{number}.cpp").write_text(MODULE.format(number=number))
    (folder / "setup.py").write_text(SETUP)
    return folder
