"""Scripts that make Inductor and Triton compile."""

# The probes for vector instructions and the precompiled header take most of a first compile.
QUICK = """
import torch._inductor.config as config
config.compile_threads = 1
config.cpp.vec_isa_ok = False
if hasattr(config, "cpp_cache_precompile_headers"):
    config.cpp_cache_precompile_headers = False
"""
COMPILE = """
import torch
x = torch.arange(8.0)
result = torch.compile(lambda x: x * x + 1)(x).tolist()
"""
SQUARES = [n * n + 1.0 for n in range(8)]
BUILD_LAUNCHER = """
import triton
if triton.__version__.startswith("2."):
    from triton.common.build import _build
    import ctypes, tempfile
    with open("tiny.c", "w") as file:
        file.write("#include <Python.h>\\n#include <cuda.h>\\nint start() { return cuInit(0); }")
    result = ctypes.CDLL(_build("tiny", "tiny.c", tempfile.mkdtemp())).start()
else:
    from triton.backends.nvidia import driver
    from triton.runtime.build import compile_so_from_src
    import ctypes
    source = "#include <Python.h>\\n#include <cuda.h>\\nint start() { return cuInit(0); }"
    options = driver.library_dirs(), driver.include_dirs, driver.libraries
    result = ctypes.CDLL(compile_so_from_src(source, "tiny", *options)).start()
"""
