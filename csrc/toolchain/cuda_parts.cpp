#include "toolchain/cuda_parts.hpp"

#include "toolchain/private_toolchains.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The first prefix that matches counts.
constexpr CudaPart kParts[] = {
    {"cublas", "cublas", "libcublas-dev", "libcublas-dev"},
    {"curand", "curand", "libcurand-dev", "libcurand-dev"},
    {"cufft", "cufft", "libcufft-dev", "libcufft-dev"},
    {"cusparseLt", "cusparselt", "cusparselt", ""},
    {"cusparse", "cusparse", "libcusparse-dev", "libcusparse-dev"},
    {"cusolver", "cusolver", "libcusolver-dev", "libcusolver-dev"},
    {"cufile", "cufile", "libcufile-dev", "libcufile-dev"},
    {"npp", "npp", "libnpp-dev", "libnpp-dev"},
    {"nvjpeg", "nvjpeg", "libnvjpeg-dev", "libnvjpeg-dev"},
    {"nvJitLink", "nvjitlink", "libnvjitlink-dev", "libnvjitlink-dev"},
    {"nvrtc", "cuda-nvrtc", "cuda-nvrtc-dev", "cuda-nvrtc-dev"},
    {"cupti", "cuda-cupti", "cuda-cupti-dev", "cuda-cupti-dev"},
    {"nvtx", "nvtx", "cuda-nvtx-dev", "cuda-nvtx-dev"},
    {"nvml", "nvml-dev", "cuda-nvml-dev", "cuda-nvml-dev"},
    {"cuda_profiler_api", "cuda-profiler-api", "cuda-profiler-api", "cuda-profiler-api"},
    {"cudaProfiler.h", "cuda-profiler-api", "cuda-profiler-api", "cuda-profiler-api"},
    {"thrust/", "cuda-cccl", "cuda-cccl", "cuda-cccl_{}"},
    {"cub/", "cuda-cccl", "cuda-cccl", "cuda-cccl_{}"},
    {"cuda/", "cuda-cccl", "cuda-cccl", "cuda-cccl_{}"},
    {"nv/", "cuda-cccl", "cuda-cccl", "cuda-cccl_{}"},
    {"crt/", "cuda-crt", "cuda-nvcc-impl", "cuda-crt-dev_{}"},
    {"cudnn", "cudnn", "cudnn", ""},
    {"nccl", "nccl", "nccl", ""},
    {"nvshmem", "nvshmem", "libnvshmem-dev", ""},
    {"cuda", "cuda-runtime", "cuda-cudart-dev", "cuda-cudart-dev_{}"},
};

}  // namespace

const CudaPart* cuda_part_of(std::string_view name) {
  const auto* found = std::find_if(std::begin(kParts), std::end(kParts), [&](const auto& each) {
    return starts_with(name, each.prefix);
  });
  return found == std::end(kParts) ? nullptr : found;
}

Strings cuda_include_folders(Machine& machine, const Toolkit& in_use) {
  Strings roots;
  if (!in_use.root.empty()) roots.push_back(in_use.root);
  append(roots, machine.nvidia_wheels());
  append(roots, machine.environment_prefixes());
  for (const auto& toolkit : find_toolkits(machine)) roots.push_back(toolkit.root);
  append(roots, private_folders(machine, Tool::cuda_headers));
  Strings folders;
  for (const auto& root : roots) {
    for (const auto& folder : include_folders(machine.system, root)) {
      if (folder == "/usr/include") continue;
      add_once(folders, folder);
      add_once(folders, path::join(folder, "cccl"));
    }
  }
  return folders;
}

std::vector<WheelHeader> find_in_nvidia_wheels(Machine& machine, const std::string& header) {
  auto& system = machine.system;
  std::vector<WheelHeader> found;
  for (const auto& site : machine.site_folders()) {
    for (const auto& record : system.children(site, "nvidia_")) {
      const std::string name(before(path::name(record), "-"));
      const auto major = leading_number(after(name.substr(name.rfind('_')), "_cu")).value_or(0);
      for (const auto& row : split(system.read(record + "/RECORD").value_or(""), "\n")) {
        const auto file = path::join(site, before(row, ","));
        if (!ends_with(file, "/include/" + header) || !system.is_file(file)) continue;
        found.push_back({file.substr(0, file.size() - header.size() - 1), static_cast<int>(major)});
      }
    }
  }
  return found;
}

}  // namespace torchmend
