// What CMake, and torch's CMake files, say when the configure step fails.
#include "diagnose/rules/rule.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

std::string advice_on_package(std::string_view package) {
  if (package == "Torch" || package == "Caffe2") {
    return "configure with -DCMAKE_PREFIX_PATH set to the absolute path that `python -c \"import "
           "torch; print(torch.utils.cmake_prefix_path)\"` prints, or to libtorch's folder";
  }
  if (package == "pybind11" || package == "nanobind") {
    return formatted(
        "run `pip install {0}`, and configure with -D{0}_DIR set to what `python -m "
        "{0} {1}` prints",
        package, package == "pybind11" ? "--cmakedir" : "--cmake_dir");
  }
  if (package == "nvToolsExt") {
    return "this torch's CMake files want the old NVTX library, which newer toolkits dropped: "
           "use a toolkit that still has nvToolsExt (12.8 or older), or a newer torch in a new "
           "environment";
  }
  if (starts_with(package, "Python")) {
    return "install this Python's development files, and NumPy if it is named, and configure with "
           "-DPython_EXECUTABLE and -DPython3_EXECUTABLE set to it";
  }
  if (starts_with_any(package, {"cu", "nv"})) {
    return formatted(
        "install the CUDA toolkit's development package for {0}, or configure with "
        "-DCUDA_{0}_LIBRARY set to its file",
        package);
  }
  return formatted(
      "install the development package of {0}, and add its prefix to "
      "CMAKE_PREFIX_PATH, or set {0}_DIR",
      package);
}

bool name_package(std::string_view package, Clue& clue) {
  if (package == "CUDA" || package == "CUDAToolkit") {
    return clue.name(Code::toolkit_not_found, "nvcc", "CMake did not find the CUDA toolkit");
  }
  clue.diagnostic.help = advice_on_package(package);
  return clue.name(Code::cmake_package_missing, package,
                   formatted("CMake did not find {}", package));
}

// CMake prints the same words for an optional package, under "--" or a warning.
bool is_under_error(const Record& record) {
  const auto lead = std::string(record.preceding) + std::string(record.line());
  const auto error = lead.rfind("CMake Error");
  const auto since =
      error == std::string::npos ? std::string_view(lead) : std::string_view(lead).substr(error);
  return !contains_any(since, {"CMake Warning", "-- Could"}) &&
         (error != std::string::npos || !contains(lead, "-- "));
}

bool name_required(const Record& record, const Match& match, Clue& clue) {
  return is_under_error(record) && name_package(match.holes[0], clue);
}

bool name_target(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto target = match.holes[0];
  if (!contains(target, "::")) return false;
  if (ends_with(target, "::NumPy")) {
    return clue.name(Code::build_dependency, "numpy", "CMake did not find NumPy in this Python");
  }
  return name_package(starts_with(target, "CUDA::") ? after(target, "::") : before(target, "::"),
                      clue);
}

bool name_unset_variable(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto variable = match.holes[0];
  if (variable == "LIBNVTOOLSEXT") return name_package("nvToolsExt", clue);
  if (is_one_of(variable, {"CUDA_CUDA_LIB", "CUDA_CUDA_LIBRARY"})) {
    return name_package("cuda_driver", clue);
  }
  const auto name =
      before(starts_with(variable, "CUDA_") ? after(variable, "_") : variable, "_LIB");
  return name_package(name == "NVRTC" ? "nvrtc" : name, clue);
}

bool name_cmake_compiler(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto what = match.holes[0];
  if (is_one_of(what, {"CUDA", "CUDACXX"})) {
    return clue.name(Code::toolkit_not_found, "nvcc", "CMake did not find nvcc");
  }
  const auto* program = is_one_of(what, {"C", "CC"}) ? "cc" : "c++";
  return clue.name(Code::compiler_not_found, program,
                   formatted("CMake found no working compiler for {}", what));
}

constexpr std::string_view kOneToolkit =
    "configure in a new build folder, with one toolkit in all of -DCMAKE_CUDA_COMPILER, "
    "-DCUDAToolkit_ROOT and -DCUDA_TOOLKIT_ROOT_DIR";
constexpr std::string_view kArchitectures =
    "configure with your GPU's architecture, as in -DCMAKE_CUDA_ARCHITECTURES=86 "
    "-DTORCH_CUDA_ARCH_LIST=8.6";
constexpr std::string_view kWorkingNvcc =
    "set CUDACXX to an nvcc that accepts this host compiler, or CUDAHOSTCXX to an older compiler, "
    "and configure in a new build folder";
constexpr std::string_view kToolset =
    "configure with -G Ninja from the x64 Native Tools Command Prompt; or copy the toolkit's "
    "extras\\visual_studio_integration\\MSBuildExtensions into Visual Studio's "
    "MSBuild\\Microsoft\\VC\\v170\\BuildCustomizations";
constexpr std::string_view kPolicy =
    "set the variable CMAKE_POLICY_VERSION_MINIMUM to 3.5, or run `pip install \"cmake<4\"`";
constexpr std::string_view kNewerCMake = "run `pip install -U cmake`";
constexpr std::string_view kNewFolder = "delete the build folder, and configure again";

}  // namespace

Rules cmake_rules() {
  return {
      {Code::cmake_package_missing,
       "package configuration file provided by {w}|Could NOT find {w} (missing|"
       "Could NOT find {w}: Found unsuitable|Could not find a configuration file for package {w}",
       "", "", name_required},
      {Code::cmake_package_missing, "Failed to find nvToolsExt", "", "",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         return name_package("nvToolsExt", clue);
       }},
      {Code::cmake_package_missing,
       "contains: {w} but the target|links to: {w} but the target|"
       "links to target {w} but the target",
       "", "", name_target},
      {Code::cmake_package_missing, "tested correctly in the CMake files: {w}", "", "",
       name_unset_variable},
      {Code::cmake_package_missing, "Caffe2 version uses cuDNN but I cannot find", "", "",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         return name_package("cudnn", clue);
       }},
      {Code::compiler_not_found,
       "No CMAKE_{w}_COMPILER could be found|The CMAKE_{w}_COMPILER: {} is not a full path|"
       "compiler set in environment variable {w}|compiler specified in environment variable {w}|"
       "Could not find the compiler specified in the environment variable {w}",
       "", "", name_cmake_compiler},
      {Code::toolkit_not_found,
       "Caffe2 version uses CUDA but I cannot find|Specify CUDA_TOOLKIT_ROOT_DIR|"
       "Compiler requires the CUDA toolkit|Could not find `nvcc` executable in",
       "nvcc", "CMake did not find the CUDA toolkit"},
      {Code::toolkit_mismatch, "Found two conflicting CUDA|FindCUDA says CUDA version is",
       "FindCUDA", "CMake has found parts of two CUDA toolkits", advise<kOneToolkit>},
      {Code::toolkit_not_found,
       "Failed to detect a default CUDA architecture|CUDA compiler identification is unknown|"
       "CUDA compiler identification source file",
       "nvcc", "CMake could not compile a file with nvcc", advise<kWorkingNvcc>,
       Weight::consequence},
      {Code::arch_unset,
       "CUDA_ARCHITECTURES is empty for target|CMAKE_CUDA_ARCHITECTURES must be non-empty|"
       "CUDA_ARCHITECTURES is set to `native`, but no",
       "", "CMake has no GPU architecture to build for", advise<kArchitectures>},
      {Code::arch_unsupported, "Unknown CUDA Architecture Name {w}", "{0}",
       "torch's CMake files do not know the architecture {0}"},
      {Code::msvc_environment, "No CUDA toolset found", "CUDA toolset",
       "Visual Studio lacks CUDA's build customisations", advise<kToolset>},
      {Code::compiler_not_found,
       "could not find any instance of Visual Studio|Running `nmake` `-?`", "cl",
       "CMake did not find Microsoft Visual C++"},
      {Code::dependency_version, "Compatibility with CMake < 3.5 has been removed",
       "cmake_minimum_required", "CMake 4 refuses a project that was written for CMake before 3.5",
       advise<kPolicy>},
      {Code::build_dependency, "or higher is required. You are running version {w}", "cmake",
       "the project needs a newer CMake than {0}", advise<kNewerCMake>},
      {Code::build_dependency,
       "CMake must be installed|Cannot find CMake executable|Problem with the CMake installation|"
       "No such file or directory: `cmake`|cmake: not found|cmake: command not found|"
       "Could not find `cmake` executable",
       "cmake", "the build needs CMake", advise<kNewerCMake>},
      {Code::artifact_missing,
       "is different than the directory {w} where CMakeCache.txt was created|"
       "Does not match the generator used previously",
       "CMakeCache.txt", "the build folder was configured for another place or generator",
       advise<kNewFolder>},
      {Code::source_not_found,
       "{w} does not contain a CMakeLists.txt file|add_subdirectory given source {w} which is not",
       "{0}", "the folder {0} is missing or empty, as a submodule is that was not checked out"},
  };
}

}  // namespace torchmend::logs
