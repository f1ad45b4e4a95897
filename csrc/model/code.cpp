#include "model/code.hpp"

#include <cstddef>
#include <iterator>

namespace torchmend {
namespace {

struct Row {
  Code code;
  std::string_view name;
  Family family;
};

constexpr Row kRows[] = {
    {Code::toolkit_not_found, "toolkit-not-found", Family::toolchain},
    {Code::toolkit_mismatch, "toolkit-mismatch", Family::toolchain},
    {Code::toolkit_too_old, "toolkit-too-old", Family::toolchain},
    {Code::cuda_header_missing, "cuda-header-missing", Family::toolchain},
    {Code::torch_without_cuda, "torch-without-cuda", Family::toolchain},
    {Code::compiler_not_found, "compiler-not-found", Family::toolchain},
    {Code::compiler_too_new, "compiler-too-new", Family::toolchain},
    {Code::compiler_too_old, "compiler-too-old", Family::toolchain},
    {Code::toolchain_clash, "toolchain-clash", Family::toolchain},
    {Code::compiler_crash, "compiler-crash", Family::toolchain},
    {Code::python_header_missing, "python-header-missing", Family::toolchain},
    {Code::ninja_not_found, "ninja-not-found", Family::toolchain},
    {Code::ninja_call_edited, "ninja-call-edited", Family::toolchain},
    {Code::build_isolation, "build-isolation", Family::toolchain},
    {Code::build_dependency, "build-dependency", Family::toolchain},
    {Code::wheel_download, "wheel-download", Family::toolchain},
    {Code::cmake_package_missing, "cmake-package-missing", Family::toolchain},
    {Code::msvc_environment, "msvc-environment", Family::toolchain},
    {Code::output_undecodable, "output-undecodable", Family::toolchain},
    {Code::flag_malformed, "flag-malformed", Family::flag},
    {Code::flag_unsupported, "flag-unsupported", Family::flag},
    {Code::cxx_standard, "cxx-standard", Family::flag},
    {Code::instruction_set, "instruction-set", Family::flag},
    {Code::name_invalid, "name-invalid", Family::flag},
    {Code::source_not_found, "source-not-found", Family::flag},
    {Code::source_unsupported, "source-unsupported", Family::flag},
    {Code::duplicate_object, "duplicate-object", Family::flag},
    {Code::path_unsupported, "path-unsupported", Family::flag},
    {Code::arch_unset, "arch-unset", Family::flag},
    {Code::arch_unsupported, "arch-unsupported", Family::flag},
    {Code::arch_too_old, "arch-too-old", Family::flag},
    {Code::no_kernel_image, "no-kernel-image", Family::flag},
    {Code::driver_too_old, "driver-too-old", Family::toolchain},
    {Code::driver_not_found, "driver-not-found", Family::toolchain},
    {Code::gpu_not_visible, "gpu-not-visible", Family::toolchain},
    {Code::source_error, "source-error", Family::compile},
    {Code::header_missing, "header-missing", Family::compile},
    {Code::include_omitted, "include-omitted", Family::compile},
    {Code::half_operators_disabled, "half-operators-disabled", Family::compile},
    {Code::torch_api_removed, "torch-api-removed", Family::compile},
    {Code::cuda_api_removed, "cuda-api-removed", Family::compile},
    {Code::dependency_version, "dependency-version", Family::compile},
    {Code::kernel_resources, "kernel-resources", Family::compile},
    {Code::library_not_found, "library-not-found", Family::link},
    {Code::library_corrupt, "library-corrupt", Family::link},
    {Code::linker_incompatible, "linker-incompatible", Family::link},
    {Code::undefined_symbol, "undefined-symbol", Family::load},
    {Code::torch_abi_mismatch, "torch-abi-mismatch", Family::load},
    {Code::package_conflict, "package-conflict", Family::load},
    {Code::libstdcxx_too_old, "libstdcxx-too-old", Family::load},
    {Code::glibc_too_old, "glibc-too-old", Family::load},
    {Code::runtime_library_not_found, "runtime-library-not-found", Family::load},
    {Code::module_init_missing, "module-init-missing", Family::load},
    {Code::module_not_registered, "module-not-registered", Family::load},
    {Code::artifact_missing, "artifact-missing", Family::load},
    {Code::out_of_memory, "out-of-memory", Family::resource},
    {Code::disk_full, "disk-full", Family::resource},
    {Code::limit_reached, "limit-reached", Family::resource},
    {Code::permission_denied, "permission-denied", Family::resource},
    {Code::stale_lock, "stale-lock", Family::resource},
    {Code::cache_miss, "cache-miss", Family::resource},
    {Code::unknown, "unknown", Family::none},
};

constexpr bool rows_follow_the_enum() {
  for (std::size_t i = 0; i < std::size(kRows); ++i) {
    if (static_cast<std::size_t>(kRows[i].code) != i) return false;
  }
  return kRows[std::size(kRows) - 1].code == Code::unknown;
}
static_assert(rows_follow_the_enum());

}  // namespace

std::string_view name_of(Code code) {
  return kRows[static_cast<std::size_t>(code)].name;
}

Family family_of(Code code) {
  return kRows[static_cast<std::size_t>(code)].family;
}

std::optional<Code> code_named(std::string_view name) {
  for (const auto& row : kRows) {
    if (row.name == name) return row.code;
  }
  return std::nullopt;
}

std::vector<Code> all_codes() {
  std::vector<Code> codes;
  for (const auto& row : kRows) codes.push_back(row.code);
  return codes;
}

std::string_view exception_name(Code code) {
  constexpr std::string_view kByFamily[] = {"ToolchainError", "FlagError", "CompileError",
                                            "LinkError",      "LoadError", "ResourceError",
                                            "BuildError"};
  return kByFamily[static_cast<std::size_t>(family_of(code))];
}

}  // namespace torchmend
