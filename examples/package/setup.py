from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

import torchmend

ext_modules = [
    CUDAExtension(
        "softclip._C",
        sources=["csrc/softclip.cpp", "csrc/softclip_cuda.cu"],
        extra_compile_args={"cxx": ["-O2"], "nvcc": ["-O3", "--use_fast_math"]},
    )
]

# Stops before any compile if this machine cannot build them, and says what to install.
torchmend.preflight(ext_modules).raise_for_errors()

setup(ext_modules=ext_modules, cmdclass={"build_ext": BuildExtension})
