#include "repair/repair.hpp"

#include "repair/repairs.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

using Repairer = MaybeRemedy (*)(const Case&);

// The least invasive first.
std::vector<Repairer> repairs_for(Code code) {
  switch (code) {
    case Code::toolkit_not_found:
    case Code::toolkit_mismatch:
      return {use_fitting_toolkit, skip_torch_version_check};
    case Code::toolkit_too_old:
      return {use_newer_toolkit};
    case Code::cuda_header_missing:
      return {tidy_flags, add_cuda_headers};
    case Code::compiler_not_found:
      return {separate_launcher, use_c_compiler, use_other_compiler};
    case Code::compiler_too_new:
      return {skip_torch_version_check, use_other_compiler, use_newer_toolkit,
              allow_unsupported_compiler};
    case Code::compiler_too_old:
      return {skip_torch_version_check, use_other_compiler};
    case Code::toolchain_clash:
      return {use_other_compiler, use_newer_toolkit};
    case Code::python_header_missing:
      return {add_python_headers};
    case Code::ninja_not_found:
      return {use_installed_ninja};
    case Code::flag_malformed:
    case Code::flag_unsupported:
      return {tidy_flags, use_compiler_with_openmp, route_flags};
    case Code::source_not_found:
    case Code::header_missing:
      return {tidy_flags, use_compiler_with_openmp, advise_on_submodule};
    case Code::cxx_standard:
      return {raise_standard, use_other_compiler, use_newer_toolkit};
    case Code::duplicate_object:
      return {rename_objects};
    case Code::path_unsupported:
      return {protect_paths};
    case Code::arch_unset:
      return {supply_architectures};
    case Code::arch_unsupported:
      return {supply_architectures, fit_architectures_to_nvcc};
    case Code::arch_too_old:
      return {restore_architectures, drop_old_architectures};
    case Code::include_omitted:
      return {add_omitted_includes};
    case Code::half_operators_disabled:
      return {lift_half_macros};
    case Code::torch_api_removed:
      return {port_old_sources};
    case Code::cuda_api_removed:
      return {port_old_sources, replace_bundled_libraries, use_older_toolkit};
    case Code::dependency_version:
      return {replace_bundled_libraries};
    case Code::undefined_symbol:
      return {share_kernel_templates};
    case Code::library_not_found:
    case Code::library_corrupt:
      return {tidy_flags, use_compiler_with_openmp, expose_library};
    case Code::linker_incompatible:
      return {use_system_linker};
    case Code::libstdcxx_too_old:
      return {use_older_libstdcxx};
    case Code::runtime_library_not_found:
      return {add_runtime_path};
    case Code::out_of_memory:
      return {use_less_memory};
    case Code::disk_full:
    case Code::permission_denied:
      return {move_temporary_folder};
    default:
      return {};
  }
}

}  // namespace

std::optional<Remedy> find_remedy(const Case& problem) {
  MaybeRemedy risky;
  std::string first_help;
  for (const auto repairer : repairs_for(problem.diagnostic().code)) {
    const auto help = problem.diagnostic().help;
    auto remedy = repairer(problem);
    // The repairs come in order of preference, and so does their advice.
    if (first_help.empty() && problem.diagnostic().help != help) {
      first_help = problem.diagnostic().help;
    }
    if (remedy && remedy->repair.grade == Grade::safe) return remedy;
    if (!risky) risky = std::move(remedy);
  }
  if (!first_help.empty()) problem.diagnostic().help = first_help;
  return risky;
}

std::string prepending(const std::string& variable, const std::string& folder) {
  return formatted("export {0}={1}${{{0}:+:${0}}}", variable, shell_quote(folder));
}

Remedy remedy_for(const Case& problem, Plan plan, std::string description,
                  std::string permanent_fix, Grade grade) {
  const auto& diagnostic = problem.diagnostic();
  return {std::move(plan),
          {diagnostic.code, grade, diagnostic.message, std::move(description),
           std::move(permanent_fix)}};
}

}  // namespace torchmend
