"""Ways to break a machine that several tests share."""

from .stacks import tool

# As in LightSeq: these intrinsics exist only from sm_53 on.
HALF_KERNEL = """
#include <cuda_fp16.h>
__global__ void find_nan(const __half* x, bool* found) { *found = __hisnan(*x); }
"""
CURAND_CALL = """
extern "C" int curandGetVersion(int*);
int curand_version() { int version = 0; curandGetVersion(&version); return version; }
static const int checked_at_load = curand_version();
"""
CUTLASS_31_KERNEL = """
#include <cute/tensor.hpp>
using Mma = cute::TiledMMA<cute::MMA_Atom<cute::SM80_16x8x16_F32F16F16F32_TN>,
                           cute::Layout<cute::Shape<cute::_1, cute::_1, cute::_1>>>;
using Tile = Mma::TiledShape_MNK;
"""
# From gcc 13 on, this header alone needs a symbol that older runtimes lack.
NEEDS_NEW_LIBSTDCXX = "#include <iostream>\nvoid greet() { std::cout << 1; }\n"
RWKV_FLAGS = [
    "-res-usage",
    "--maxrregcount 60",
    "--use_fast_math",
    "-O3",
    "-Xptxas -O3",
    "--extra-device-vectorization",
    "-DTmax=1024",
]
CPU_SOURCES = ["wkv_op.cpp", "wkv_cpu.cpp"]


def remove_cudart(machine):
    """Leaves only the libcudart.so.N of torch's own wheels, which `-lcudart` does not match."""
    machine.env["CUDA_HOME"] = machine.make_toolkit(without=["libcudart*"])


def put_gcc16_first(machine):
    machine.prepend_path(tool("gcc16") / "bin")


def supply_curand(machine):
    """Puts NVIDIA's wheel, which has only libcurand.so.10, on sys.path."""
    if not list(machine.stack.site_packages.glob("nvidia/*/lib/libcurand.so.10")):
        machine.env["PYTHONPATH"] = tool("wheels132")


def cutlass_31_source(machine):
    """Adds a use of a member that later releases lack, and returns its line."""
    return machine.append("wkv_cuda.cu", CUTLASS_31_KERNEL) + 3


def take_ninja_off_path(machine):
    machine.env["PATH"] = f"{machine.bin}:/usr/bin:/bin"
    machine.hide("/usr/bin/ninja")
