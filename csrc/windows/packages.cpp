#include "windows/packages.hpp"

#include "diagnose/advice/reinstall.hpp"
#include "sys/windows/files.hpp"
#include "util/format.hpp"

namespace torchmend::windows {
namespace {

bool needs_cuda_build(std::string_view dll) {
  return is_one_of(dll, {"c10_cuda.dll", "torch_cuda.dll", "torch_cuda_cu.dll",
                         "torch_cuda_cpp.dll", "caffe2_nvrtc.dll"});
}

bool is_torchs(std::string_view dll) {
  return needs_cuda_build(dll) ||
         is_one_of(dll, {"c10.dll", "torch.dll", "torch_cpu.dll", "torch_python.dll"});
}

}  // namespace

std::optional<Diagnostic> TorchLibraries::check(const Package& package) {
  std::optional<Diagnostic> first;
  bool has_fitting = false;
  for (const auto& library : package.libraries) {
    const auto imports = pe::imports_of(library).value_or(pe::Imports{});
    const auto is_of_torch = [](const auto& each) { return is_torchs(each.first); };
    if (std::none_of(imports.begin(), imports.end(), is_of_torch)) continue;
    auto cause = obstacle_to(imports, package);
    has_fitting = has_fitting || !cause;
    if (cause && !first) {
      cause->file = library;
      first = cause;
    }
  }
  if (!first) return std::nullopt;
  first->message = formatted("{} {} is installed, but cannot load: {}", package.name,
                             package.version, first->message);
  if (has_fitting) first->severity = Severity::warning;
  return first;
}

std::optional<Diagnostic> TorchLibraries::obstacle_to(const pe::Imports& imports,
                                                      const Package& package) {
  std::optional<Diagnostic> cause;
  for (const auto& [dll, names] : imports) {
    if (!is_torchs(dll)) continue;
    const auto file = formatted(R"({}\lib\{})", root_, dll);
    if (!files::exists(file)) {
      cause = {Code::torch_abi_mismatch,
               formatted("it needs {}, which torch {} lacks", dll, version_), dll};
      if (needs_cuda_build(dll) && !files::exists(root_ + R"(\lib\c10_cuda.dll)")) {
        cause->code = Code::torch_without_cuda;
        cause->help = logs::advise_cuda_torch(std::string(before(version_, "+")), "");
        return cause;
      }
      continue;
    }
    if (exports_.count(dll) == 0) exports_[dll] = pe::exports_of(file);
    const auto& exports = exports_[dll];
    for (const auto& name : names) {
      if (cause || !exports || exports->count(name) != 0) continue;
      cause = {Code::torch_abi_mismatch,
               formatted("it was built for another torch than {}", version_), name};
      cause->notes.push_back(formatted("{} has no {}", dll, name));
    }
  }
  if (cause) cause->help = advise(package);
  return cause;
}

std::string TorchLibraries::advise(const Package& package) const {
  if (package.is_from_index) {
    const auto name = logs::distribution_of(lowercase(package.name));
    auto known = logs::advise_known_package(name, version_, logs::Platform::windows);
    if (!known.empty()) return known;
  }
  return formatted(
      "install its wheel for torch {}, or build it again: `pip install --force-reinstall --no-deps "
      "--no-cache-dir --no-build-isolation {}",
      version_,
      package.is_from_index
          ? formatted("--no-binary {0} {0}`", package.name)
          : "SOURCES`, with its project's folder or URL for SOURCES, less any old `build` folder");
}

}  // namespace torchmend::windows
