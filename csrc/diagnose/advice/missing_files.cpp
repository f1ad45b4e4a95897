// Says where a header or a library that a build lacks can be had. A live build asks the machine
// instead, so this is for pasted logs.
#include "diagnose/advice/advice.hpp"
#include "diagnose/name_list.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

struct Source {
  std::string_view names;  // of headers, and of libraries as -l has them
  std::string_view package;
  std::string_view folder = "";  // where its headers lie, if no compiler looks there
};

constexpr Source kAptPackages[] = {
    {"EGL/* EGL", "libegl1-mesa-dev"},
    {"GL/gl.h GL/glx.h GL", "libgl1-mesa-dev"},
    {"GLFW/* glfw", "libglfw3-dev"},
    {"X11/Xlib.h X11", "libx11-dev"},
    {"glm/*", "libglm-dev"},
    {"Eigen/* eigen3/*", "libeigen3-dev", "/usr/include/eigen3"},
    {"opencv2/*", "libopencv-dev", "/usr/include/opencv4"},
    {"boost/*", "libboost-dev"},
    {"google/dense_hash* google/sparse* sparsehash/*", "libsparsehash-dev"},
    {"glog/* glog", "libgoogle-glog-dev"},
    {"cblas.h openblas", "libopenblas-dev"},
    {"libaio.h aio", "libaio-dev"},
    {"mpi.h mpi", "libopenmpi-dev", "the folder that `mpicc --showme:incdirs` prints"},
    {"numa.h numa", "libnuma-dev"},
    {"infiniband/* ibverbs", "libibverbs-dev"},
    {"libavcodec/* avcodec", "libavcodec-dev"},
    {"CGAL/*", "libcgal-dev"},
    {"gmp.h gmp", "libgmp-dev"},
    {"zlib.h z", "zlib1g-dev"},
    {"png.h png", "libpng-dev"},
    {"jpeglib.h jpeg", "libjpeg-dev"},
};

constexpr Source kCondaPackages[] = {
    {"cusparseLt*", "cusparselt-dev"},
    {"cublas*", "libcublas-dev"},
    {"cusparse*", "libcusparse-dev"},
    {"cusolver*", "libcusolver-dev"},
    {"curand*", "libcurand-dev"},
    {"cufft*", "libcufft-dev"},
    {"cufile*", "libcufile-dev"},
    {"cudnn*", "cudnn"},
    {"nccl*", "nccl"},
    {"nvrtc*", "cuda-nvrtc-dev"},
    {"nvToolsExt* nvtx3/*", "cuda-nvtx-dev"},
    {"cuda_profiler_api.h cudaProfiler.h", "cuda-profiler-api"},
    {"thrust/* cub/* nv/* cuda/*", "cuda-cccl"},
    {"crt/*", "cuda-nvcc"},
    {"cudart_static cudadevrt", "cuda-cudart-static"},
    {"cuda.h cuda_* cudart", "cuda-cudart-dev"},
};

template <typename Sources>
const Source* source_of(const Sources& sources, std::string_view name) {
  for (const auto& source : sources) {
    if (is_listed(name, source.names)) return &source;
  }
  return nullptr;
}

std::string advise_on_cuda_part(const LogFacts& facts, const Diagnostic& diagnostic,
                                const Source& source) {
  const auto& name = diagnostic.subject;
  const auto install = formatted(
      "If there is none, install it (conda-forge: {} with cuda-version={}), or set CUDA_HOME to a "
      "whole toolkit",
      source.package, facts.toolkit ? facts.toolkit->text() : "<that of nvcc>");
  if (diagnostic.code == Code::library_not_found) {
    return formatted(
        "add the folder that holds lib{0}.so to LIBRARY_PATH; torch looks in $CUDA_HOME/lib64, and "
        "conda has it in $CONDA_PREFIX/lib. If there is only lib{0}.so.N, link that as lib{0}.so "
        "in a folder of your own, and add that one. {1}",
        name, install);
  }
  return formatted(
      "add the include folder that holds {} to CPATH: conda has it in "
      "$CONDA_PREFIX/targets/*/include, and pip under site-packages/nvidia. {}",
      name, install);
}

std::string advise_on_other(const LogFacts& facts, const Diagnostic& diagnostic) {
  const auto& name = diagnostic.subject;
  if (starts_with(name, "numpy/")) return "add numpy.get_include() to the extension's include_dirs";
  if (starts_with(name, "hip/") && facts.mentions_any({"USE_ROCM", "__HIP_PLATFORM"})) {
    return "set ROCM_HOME to the folder that holds include/hip: /opt/rocm, or for ROCm from wheels "
           "what `rocm-sdk path --root` prints. If there is none, install ROCm's development "
           "packages";
  }
  const auto* source = source_of(kAptPackages, name);
  if (source != nullptr && facts.may_be_linux()) {
    return formatted(
        "{}install its development package (apt: {}){}",
        diagnostic.help.empty() ? ""
                                : "if the project keeps it as a submodule, run `git submodule "
                                  "update --init --recursive`; otherwise ",
        source->package,
        source->folder.empty() ? "" : formatted(", and add {} to CPATH", source->folder));
  }
  if (diagnostic.code != Code::header_missing || !diagnostic.help.empty()) return diagnostic.help;
  return "if it is the project's own, build from a full checkout, after `git submodule update "
         "--init --recursive`, and give include_dirs as absolute paths; otherwise install the "
         "library's development package, or add the folder that holds the header to the include "
         "paths";
}

}  // namespace

void advise_on_missing_file(const LogFacts& facts, Clue& clue) {
  auto& diagnostic = clue.diagnostic;
  const auto code = diagnostic.code;
  if (!facts.is_pasted || (code != Code::header_missing && code != Code::cuda_header_missing &&
                           code != Code::library_not_found)) {
    return;
  }
  const auto* source = source_of(kCondaPackages, diagnostic.subject);
  const bool is_of_cuda = code != Code::header_missing || starts_with(diagnostic.subject, "nccl");
  if (source == nullptr || !is_of_cuda) {
    diagnostic.help = advise_on_other(facts, diagnostic);
  } else if (diagnostic.help.empty()) {
    clue.advise_for_linux(advise_on_cuda_part(facts, diagnostic, *source));
  }
}

}  // namespace torchmend::logs
