#include "frontends/cmake/stale_choices.hpp"

#include "model/cmake.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

bool is_choice(std::string_view name) {
  return is_toolkit_entry(name) || starts_with(name, "TORCHMEND_") ||
         is_one_of(name,
                   {"CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_CUDA_HOST_COMPILER",
                    "CMAKE_CUDA_ARCHITECTURES", "TORCH_CUDA_ARCH_LIST", "Torch_DIR", "Caffe2_DIR"});
}

}  // namespace

bool is_toolkit_entry(std::string_view name) {
  return starts_with(name, "CUDAToolkit_") || name == "CMAKE_CUDA_COMPILER" ||
         (starts_with(name, "CUDA_") && contains_any(name, {"TOOLKIT", "_LIB", "NVCC_EXECUTABLE",
                                                            "CUDART", "_VERSION", "NVRTC"}));
}

void forget_choices(System& system, const std::string& build_folder,
                    const std::string& earlier_cache,
                    const std::function<bool(const std::string& name)>& keeps) {
  const auto file = path::join(build_folder, "CMakeCache.txt");
  const auto cache = system.read(file);
  if (!cache) return;
  std::string kept;
  std::string comments;  // CMake refuses a comment that no entry follows
  for (const auto& line : split(*cache, "\n")) {
    const auto name = before(cmake_entry_name(line), "-ADVANCED");
    comments += line + "\n";
    if (name.empty()) continue;
    if (!is_choice(name) && !ends_with(line, "-NOTFOUND")) kept += comments;
    comments.clear();
  }
  for (const auto& line : split(earlier_cache, "\n")) {
    const std::string name(cmake_entry_name(line));
    if (is_choice(name) && !ends_with(line, "-NOTFOUND") && keeps(name)) kept += line + "\n";
  }
  system.write(file, kept);
  // These files repeat the choice of each compiler, and CMake writes them anew.
  for (const auto& folder : system.children(path::join(build_folder, "CMakeFiles"))) {
    for (const auto* language : {"C", "CXX", "CUDA"}) {
      system.remove_tree(path::join(folder, formatted("CMake{}Compiler.cmake", language)));
    }
  }
}

}  // namespace torchmend
