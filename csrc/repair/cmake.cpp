// Chooses fixes for the causes that only CMake's configure step has.

#include "repair/choosers.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

Choice name_torch(const Case& problem) {
  auto& system = problem.machine.system;
  const auto& context = problem.machine.context;
  const auto folder = path::join(context.torch.root, "share/cmake/Torch");
  if (context.torch.root.empty() || !system.exists(path::join(folder, "TorchConfig.cmake"))) {
    return {std::nullopt, "install torch in this environment first"};
  }
  DefineForCMake fix{{{"Torch_DIR", folder}}};
  // conda's torch looks for further packages of its environment, such as protobuf.
  if (system.exists(path::join(context.python.prefix, "conda-meta"))) {
    auto prefixes = split(context.variable("CMAKE_PREFIX_PATH"), ":");
    add_once(prefixes, context.python.prefix);
    fix.variables["CMAKE_PREFIX_PATH"] = join(prefixes, ":");
  }
  return {Fix{fix}};
}

// NVTX has been headers alone since version 3, and torch's library brings what it needs itself.
Choice stand_in_for_nvtx() {
  DefineForCMake fix{{{"TORCHMEND_EMPTY_NVTX", "ON"}}};
  fix.description = "gave torch's CMake files an empty CUDA::nvToolsExt";
  fix.permanent_fix =
      "write before find_package(Torch): add_library(CUDA::nvToolsExt INTERFACE "
      "IMPORTED), and set(LIBNVTOOLSEXT CUDA::nvToolsExt)";
  return {Fix{fix}};
}

// A toolkit may be little more than nvcc, while torch's wheels hold the libraries.
Choice supply_cuda_libraries(const Case& problem) {
  auto& machine = problem.machine;
  const auto& entries = *problem.tools.cmake_entries;
  const auto cuda = problem.cuda();
  CMakeEntries values;
  for (const auto& name : Strings{"cudart", "cublas", "cublasLt", "cufft", "curand", "nvrtc",
                                  "cuda_driver", problem.diagnostic().subject}) {
    const auto entry = formatted("CUDA_{}_LIBRARY", name);
    if (entries.count(entry) == 0 || !found_value(entries, entry).empty()) continue;
    const auto search = find_library(machine, problem.plan, name == "cuda_driver" ? "cuda" : name,
                                     cuda ? cuda->major_part() : 0);
    const auto is_fit = [](const Library& library) { return library.problem.empty(); };
    const auto library = std::find_if(search.candidates.begin(), search.candidates.end(), is_fit);
    if (library != search.candidates.end()) {
      values[entry] = library->path;
    } else if (name == "cuda_driver" && entries.count("CUDA_CUDA_LIB") > 0) {
      values["CUDA_CUDA_LIB"] = "";  // older torches link every extension with the driver
    }
  }
  return {Fix{DefineForCMake{values}}};
}

}  // namespace

Choice supply_cmake_package(const Case& problem) {
  const auto& package = problem.diagnostic().subject;
  if (!problem.tools.cmake_entries) return {};
  if (package == "Torch") return name_torch(problem);
  if (package == "nvToolsExt") return stand_in_for_nvtx();
  const bool is_of_cuda = is_cuda_library(package) || starts_with(package, "cuda");
  return is_of_cuda ? supply_cuda_libraries(problem) : Choice{};
}

Choice allow_old_cmake_policies(const Case& problem) {
  if (problem.diagnostic().subject != "cmake_minimum_required") return {};
  return {Fix{DefineForCMake{{{"CMAKE_POLICY_VERSION_MINIMUM", "3.5"}}}}};
}

}  // namespace torchmend
