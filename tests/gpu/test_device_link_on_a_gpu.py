"""Device code that only works once torchmend has added -rdc=true and a device link."""

import os
import subprocess
import sys

import pytest

from harness.run import HANG_SECONDS

pytestmark = pytest.mark.gpu

CALLER = """
__device__ int twice(int);
__global__ void child(int* values) { values[threadIdx.x] = twice(values[threadIdx.x]) + 1; }
__global__ void parent(int* values) { child<<<1, 4>>>(values); }
template <class F> __global__ void each(F f) { f(threadIdx.x); }
extern "C" int run(int* values) {
  parent<<<1, 1>>>(values);
  each<<<1, 4>>>([=] __device__(int i) { values[i] *= 10; });
  return cudaDeviceSynchronize();
}
"""
SCRIPT = """
import ctypes, torch, torchmend
from torch.utils.cpp_extension import load
load("linked", ["caller.cu", "callee.cu"], is_python_module=False)
(file,) = [each for each in torch.ops.loaded_libraries if each.endswith("/linked.so")]
values = torch.arange(4, dtype=torch.int32, device="cuda")
print(ctypes.CDLL(file).run(ctypes.c_void_p(values.data_ptr())), values.tolist())
"""


def test_kernels_that_call_across_files_give_the_right_values(tmp_path):
    (tmp_path / "caller.cu").write_text(CALLER)
    (tmp_path / "callee.cu").write_text("__device__ int twice(int x) { return 2 * x; }\n")

    def run(switch):
        folders = {"TORCH_EXTENSIONS_DIR": switch, "TORCHMEND_CACHE_DIR": "cache"}
        variables = {name: str(tmp_path / folder) for name, folder in folders.items()}
        return subprocess.run(
            [sys.executable, "-c", SCRIPT],
            env={**os.environ, **variables, "TORCHMEND": switch},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
        )

    assert "Error building extension" in run("off").stderr
    mended = run("on")
    assert mended.stdout == "0 [10, 30, 50, 70]\n", mended.stderr
