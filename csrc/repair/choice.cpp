#include "repair/choice.hpp"

#include "repair/choosers.hpp"
#include "util/path.hpp"

namespace torchmend {

std::vector<Chooser> choosers_for(Code code) {
  switch (code) {
    case Code::toolkit_not_found:
    case Code::toolkit_mismatch:
      return {use_nvcc_of_toolkit, use_fitting_toolkit, skip_torch_version_check};
    case Code::toolkit_too_old:
      return {use_newer_toolkit};
    case Code::cuda_header_missing:
      return {tidy_flags, add_cuda_headers};
    case Code::compiler_not_found:
      return {separate_launcher, correct_variables, use_other_compiler};
    case Code::compiler_too_new:
      return {skip_torch_version_check, use_other_compiler, use_toolkit_for_compiler,
              allow_unsupported_compiler};
    case Code::compiler_too_old:
      return {skip_torch_version_check, use_other_compiler};
    case Code::toolchain_clash:
      return {use_other_compiler, use_toolkit_for_compiler};
    case Code::python_header_missing:
      return {add_python_headers};
    case Code::header_shadowed:
      return {search_folders_later};
    case Code::variable_invalid:
      return {correct_variables};
    case Code::ninja_not_found:
      return {use_installed_ninja};
    case Code::flag_malformed:
    case Code::flag_unsupported:
      return {point_at_flag_variable, tidy_flags, use_compiler_with_openmp, drop_x86_flags,
              route_flags};
    case Code::source_not_found:
    case Code::header_missing:
      return {tidy_flags,
              anchor_relative_paths,
              add_folder_given_as_string,
              use_compiler_with_openmp,
              use_other_cutlass,
              add_headers_of_wheel,
              advise_on_submodule};
    case Code::flag_missing:
      return {make_relocatable, add_wanted_flags};
    case Code::source_unsupported:
      return {skip_other_files};
    case Code::cxx_standard:
      return {point_at_flag_variable, raise_standard, use_other_compiler, use_toolkit_for_compiler};
    case Code::duplicate_object:
      return {rename_objects};
    case Code::path_unsupported:
      return {protect_paths};
    case Code::arch_unset:
      return {supply_architectures};
    case Code::arch_unsupported:
      return {supply_architectures, fit_architectures_to_nvcc, use_newer_ptxas};
    case Code::arch_too_old:
      return {restore_architectures, drop_old_architectures};
    case Code::include_omitted:
      return {add_omitted_includes};
    case Code::half_operators_disabled:
      return {lift_half_macros};
    case Code::torch_api_removed:
      return {port_old_sources, supply_python_name};
    case Code::cuda_api_removed:
      return {name_driver_types, port_old_sources, replace_bundled_libraries, use_older_toolkit};
    case Code::dependency_version:
      return {replace_bundled_libraries, use_other_cutlass, supply_python_name,
              allow_old_cmake_policies};
    case Code::undefined_symbol:
      return {leave_pythons_symbols_open, link_device_code,        make_relocatable,
              link_defining_library,      compile_definition_as_c, use_full_headers,
              share_kernel_templates};
    case Code::torch_abi_mismatch:
      return {use_full_headers, rebuild_package};
    case Code::library_not_found:
      return {tidy_flags, anchor_relative_paths, use_compiler_with_openmp, respell_library,
              expose_library};
    case Code::library_corrupt:
      return {link_optimised_objects, expose_library};
    case Code::linker_incompatible:
      return {compile_for_shared_library, use_system_linker};
    case Code::libstdcxx_too_old:
      return {use_older_libstdcxx};
    case Code::runtime_library_not_found:
      return {add_runtime_path};
    case Code::out_of_memory:
      return {use_less_memory};
    case Code::disk_full:
    case Code::permission_denied:
      return {move_temporary_folder};
    case Code::cmake_package_missing:
      return {supply_cmake_package};
    case Code::driver_not_found:
      return {use_installed_driver};
    case Code::build_isolation:
    case Code::build_dependency:
      return {supply_module};
    case Code::gpu_not_visible:
      return {assume_gpu};
    case Code::wheel_download:
      return {build_from_source};
    default:
      return {};
  }
}

std::optional<Version> Case::cuda() const {
  const auto& of_torch = machine.context.torch.cuda;
  const auto of_toolkit = tools.toolkit.value_or(Toolkit{}).version;
  const bool uses_toolkit = !tools.nvcc.empty() || !plan.choices.toolkit.empty();
  return of_toolkit && (uses_toolkit || !of_torch) ? of_toolkit : of_torch;
}

bool mentions(const Case& problem, const Step& step, std::string_view name) {
  const auto file = path::join(problem.plan.directory, step.source());
  const auto text = problem.machine.system.read(file).value_or("");
  for (auto at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    const bool starts = at == 0 || !is_identifier_char(text[at - 1]);
    if (starts && !is_identifier_char(text[at + name.size()])) return true;
  }
  return false;
}

Choice editing(const Plan& before, const Plan& after, std::string description,
               std::string permanent_fix, Traits traits) {
  EditSteps edit{{}, std::move(description), std::move(permanent_fix), traits.is_patchable};
  for (std::size_t i = 0; i < after.steps.size(); ++i) {
    if (!(after.steps[i] == before.steps[i])) edit.steps[i] = after.steps[i];
  }
  if (edit.steps.empty()) return {};
  return {Fix{edit, traits.grade, traits.may_break}};
}

}  // namespace torchmend
