// Lists the causes that torchmend can name, each with one exception class. The names are public and
// never change. The table in code.cpp must follow the order of the enum.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace torchmend {

enum class Code {
  toolkit_not_found,
  toolkit_mismatch,
  toolkit_too_old,
  cuda_header_missing,
  torch_without_cuda,
  compiler_not_found,
  compiler_too_new,
  compiler_too_old,
  toolchain_clash,
  compiler_crash,
  python_header_missing,
  ninja_not_found,
  ninja_call_edited,
  build_isolation,
  build_dependency,
  wheel_download,
  cmake_package_missing,
  msvc_environment,
  output_undecodable,
  flag_malformed,
  flag_unsupported,
  cxx_standard,
  instruction_set,
  name_invalid,
  source_not_found,
  source_unsupported,
  duplicate_object,
  path_unsupported,
  arch_unset,
  arch_unsupported,
  arch_too_old,
  no_kernel_image,
  driver_too_old,
  driver_not_found,
  gpu_not_visible,
  source_error,
  header_missing,
  include_omitted,
  half_operators_disabled,
  torch_api_removed,
  cuda_api_removed,
  dependency_version,
  kernel_resources,
  library_not_found,
  library_corrupt,
  linker_incompatible,
  undefined_symbol,
  torch_abi_mismatch,
  package_conflict,
  libstdcxx_too_old,
  glibc_too_old,
  runtime_library_not_found,
  module_init_missing,
  module_not_registered,
  artifact_missing,
  out_of_memory,
  disk_full,
  limit_reached,
  permission_denied,
  stale_lock,
  cache_miss,
  unknown,
};

// Selects the Python exception class.
enum class Family { toolchain, flag, compile, link, load, resource, none };

std::string_view name_of(Code code);
Family family_of(Code code);
std::optional<Code> code_named(std::string_view name);
std::vector<Code> all_codes();

// "ToolchainError" and so on; "BuildError" for Code::unknown.
std::string_view exception_name(Code code);

}  // namespace torchmend
