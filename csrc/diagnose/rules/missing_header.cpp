// Explains a missing header by whom it belongs to: Python, the CUDA toolkit, torch, the standard
// library or the project.
#include "diagnose/known_includes.hpp"
#include "diagnose/removed_apis.hpp"
#include "diagnose/rules/missing_file.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

// Headers that came with a later toolkit than some that are still in use.
std::string_view first_toolkit_with(std::string_view header) {
  if (header == "cuda_bf16.h") return "11.0";
  if (header == "cuda_fp8.h") return "11.8";
  if (header == "cuda_fp4.h" || header == "cuda_fp6.h") return "12.8";
  return "";
}

bool is_from_toolkit(std::string_view header) {
  if (starts_with_any(header, {"thrust/", "cub/", "nv/", "crt/", "cuda/std/", "nvtx3/", "cccl/",
                               "cooperative_groups"})) {
    return true;
  }
  if (starts_with(header, "cuda/")) return !contains(header, ".");
  return is_one_of(header,
                   {"cuda.h", "mma.h", "driver_types.h", "driver_functions.h", "cuComplex.h",
                    "vector_types.h", "vector_functions.h", "builtin_types.h", "nvml.h",
                    "library_types.h", "math_constants.h", "device_launch_parameters.h",
                    "host_defines.h", "host_config.h", "cudaTypedefs.h", "cudaProfiler.h"}) ||
         starts_with_any(header, {"cuda_runtime",   "cuda_fp",
                                  "cuda_bf16",      "cuda_profiler_api",
                                  "cuda_pipeline",  "cuda_awbarrier",
                                  "cuda_occupancy", "cublas",
                                  "cusparse",       "cusolver",
                                  "curand",         "cufft",
                                  "cufile",         "cupti",
                                  "nvrtc",          "nvJitLink",
                                  "nvjpeg",         "npp",
                                  "nvToolsExt",     "cudnn"});
}

bool is_from_windows_sdk(std::string_view header) {
  return is_one_of(lowercase(header), {"corecrt.h", "crtdefs.h", "basetsd.h", "io.h", "windows.h",
                                       "vcruntime.h", "sal.h", "crtdbg.h", "winapifamily.h"});
}

bool is_standard(std::string_view header) {
  return is_one_of(header, {"stdio.h",     "stddef.h",   "stdlib.h", "assert.h",        "math.h",
                            "limits.h",    "string.h",   "cmath",    "cstddef",         "cstdint",
                            "cstdlib",     "cassert",    "new",      "iostream",        "string",
                            "vector",      "memory",     "utility",  "algorithm",       "array",
                            "type_traits", "functional", "atomic",   "bits/c++config.h"});
}

std::string_view advice_on(std::string_view header) {
  if (is_often_a_submodule(header)) {
    return "if the project keeps it as a submodule, run `git submodule update --init --recursive`; "
           "otherwise install it and add its include folder";
  }
  if (starts_with_any(header, {"torch/", "ATen/", "c10/", "pybind11/"})) {
    return "build with torch.utils.cpp_extension, which adds torch's include folders; if you do, "
           "this version of torch has no such header";
  }
  if (starts_with_any(header, {"hip", "roc"})) return "install ROCm's development package for it";
  if (ends_with(header, "mmintrin.h") || is_one_of(header, {"x86intrin.h", "cpuid.h"})) {
    return "gcc and clang have it only for x86: put it and its uses under `#ifdef __x86_64__`, or "
           "port them with a library such as SIMDe";
  }
  if (is_one_of(header, {"arm_neon.h", "arm_sve.h", "arm_acle.h"})) {
    return "compilers have it only for Arm: put it and its uses under `#ifdef __aarch64__`";
  }
  if (header == "crypt.h") return "install libxcrypt in the conda environment, or libcrypt-dev";
  if (is_standard(header)) {
    return "install the C and C++ library headers for this compiler; clang and hipcc need the "
           "libstdc++-N-dev of the newest gcc that is installed";
  }
  return "";
}

}  // namespace

bool explain_missing_header(std::string_view header, Clue& clue) {
  const auto message = formatted("the header {} was not found", std::string(header));
  if (explain_removed_api(header, clue.diagnostic)) return true;
  if (is_one_of(base_name(header), {"Python.h", "pyconfig.h", "patchlevel.h", "frameobject.h"})) {
    return clue.name(Code::python_header_missing, header, message);
  }
  // These pass on to the C library's header with #include_next. Were that library not installed,
  // its features.h would have been missed before.
  if (is_one_of(header, {"stdlib.h", "math.h"}) && contains(clue.diagnostic.file, "/c++/") &&
      is_one_of(base_name(clue.diagnostic.file), {"cstdlib", "cmath", "std_abs.h"})) {
    return clue.name(Code::header_shadowed, header,
                     message + ", as the system's include folder is searched too early");
  }
  if (ends_with_any(header, {"cuda_cmake_macros.h", "hip_cmake_macros.h"})) {
    return clue.name(Code::torch_without_cuda, header, message + ", as in a CPU-only torch");
  }
  if (const auto first = first_toolkit_with(header); !first.empty()) {
    clue.diagnostic.notes.push_back(formatted("it came with CUDA {}", std::string(first)));
    if (ends_with(clue.diagnostic.file, ".cu") || ends_with(clue.diagnostic.file, ".cuh")) {
      // nvcc has read cuda_runtime.h by now, so the toolkit's headers are there.
      return clue.name(Code::toolkit_too_old, header, message);
    }
  }
  const bool is_misspelt =
      contains(header, ".") && !ends_with_any(header, {".h", ".hpp", ".cuh", ".inl"});
  if (is_from_toolkit(header) && !is_misspelt)
    return clue.name(Code::cuda_header_missing, header, message);
  const bool is_on_windows = contains(clue.diagnostic.file, "\\");
  if (is_from_windows_sdk(header) ? clue.diagnostic.file.substr(0, 1) != "/"
                                  : is_on_windows && is_standard(header)) {
    return clue.name(Code::msvc_environment, header, message);
  }
  if (is_one_of(header, {"optional", "variant", "string_view", "filesystem", "any", "charconv",
                         "span", "concepts", "bit", "ranges", "compare", "version"})) {
    return clue.name(Code::compiler_too_old, header,
                     formatted("this compiler's library has no <{}>", std::string(header)));
  }
  clue.diagnostic.help = advice_on(header);
  return clue.name(Code::header_missing, header, message);
}

}  // namespace torchmend::logs
